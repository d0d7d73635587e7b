// The grammar of models, functions, graphs, nodes and attributes.
#include "format/parse.h"

#include <optional>

#include "format/encode.h"
#include "format/fields.h"
#include "format/parse_parts.h"
#include "support/limits.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The first in which a function may declare the types of its values.
constexpr int kFunctionListIrVersion = 10;

enum class HeaderValue : uint8_t { integer, string, imports, entries };

struct HeaderKey {
  std::string_view word;
  uint32_t field;
  HeaderValue value;
};

constexpr HeaderKey kModelKeys[] = {
    {"ir_version", proto::model::ir_version, HeaderValue::integer},
    {"opset_import", proto::model::opset_import, HeaderValue::imports},
    {"producer_name", proto::model::producer_name, HeaderValue::string},
    {"producer_version", proto::model::producer_version, HeaderValue::string},
    {"domain", proto::model::domain, HeaderValue::string},
    {"model_version", proto::model::model_version, HeaderValue::integer},
    {"doc_string", proto::model::doc_string, HeaderValue::string},
    {"metadata_props", proto::model::metadata_props, HeaderValue::entries},
};
constexpr HeaderKey kFunctionKeys[] = {
    {"opset_import", proto::function::opset_import, HeaderValue::imports},
    {"domain", proto::function::domain, HeaderValue::string},
    {"overload", proto::function::overload, HeaderValue::string},
    {"doc_string", proto::function::doc_string, HeaderValue::string},
};

constexpr std::pair<AttrKind, AttrKind> kItemAndListKinds[] = {
    {AttrKind::real, AttrKind::reals},     {AttrKind::integer, AttrKind::integers},
    {AttrKind::string, AttrKind::strings}, {AttrKind::tensor, AttrKind::tensors},
    {AttrKind::graph, AttrKind::graphs},   {AttrKind::sparse_tensor, AttrKind::sparse_tensors},
    {AttrKind::type, AttrKind::types},
};

AttrKind list_kind_of(AttrKind kind) {
  for (const auto& [item, list] : kItemAndListKinds) {
    if (kind == item) return list;
  }
  return kind;
}

// `[type] name`
struct TypedName {
  size_t offset;
  SourcePosition position;
  std::optional<Type> type;
  std::string name;
};

class TextParser {
 public:
  TextParser(std::string_view text, const std::string& path) : in_(text, path) {}

  void model(Message& out) {
    header(out, kModelKeys);
    out.child(proto::model::graph, [&](Message& message) { graph(message); });
    while (!in_.at_end()) {
      if (in_.peek() != '<' && !in_.at_name()) in_.fail_expecting("a function or the end of the text");
      out.child(proto::model::functions, [&](Message& message) { function(message); });
    }
  }

  void function_list(Message& out) {
    out.integer(proto::model::ir_version, kFunctionListIrVersion);
    out.child(proto::model::graph, [](Message&) {});
    while (!in_.at_end()) out.child(proto::model::functions, [&](Message& message) { function(message); });
  }

  void part(Message& out, TextPart part) {
    if (part == TextPart::model) model(out);
    if (part == TextPart::graph) graph(out);
    if (part == TextPart::function) function(out);
    if (part == TextPart::node) node(out);
    if (!in_.at_end()) in_.fail_expecting("the end of the text");
  }

 private:
  static void put_position(Message& out, SourcePosition position) {
    out.integer(proto::source_position, int64_t{position.line} << 32 | position.column);
  }

  void header(Message& out, std::span<const HeaderKey> keys) {
    if (!in_.accept('<')) return;
    parse_list(in_, '>', [&] {
      const HeaderKey& key = header_key(keys);
      in_.expect(':', cat("after ", key.word));
      switch (key.value) {
        // clang-format off
        case HeaderValue::integer: return out.integer(key.field, in_.number<int64_t>());
        case HeaderValue::string: return out.text(key.field, in_.string());
        case HeaderValue::imports: return imports(out, key.field);
        case HeaderValue::entries: return parse_entries(in_, out, key.field);
          // clang-format on
      }
    });
  }

  const HeaderKey& header_key(std::span<const HeaderKey> keys) {
    std::vector<std::string_view> words;
    for (const HeaderKey& key : keys) {
      words.push_back(key.word);
      if (key.word != in_.peek_word()) continue;
      in_.word("a key");
      return key;
    }
    in_.fail_expecting(cat("one of ", join(words)));
  }

  void imports(Message& out, uint32_t field) {
    in_.expect('[', "to open the imports");
    parse_list(in_, ']', [&] {
      out.child(field, [&](Message& entry) {
        entry.text(proto::opset::domain, in_.string());
        in_.expect(':', "after the domain");
        entry.integer(proto::opset::version, in_.number<int64_t>());
      });
    });
  }

  TypedName typed_name() {
    TypedName typed{in_.offset(), in_.position(), {}, {}};
    if (const std::string_view word = in_.peek_word(); !word.empty()) {
      // What follows tells a misspelt type from a name, and a name like "seq" from a type.
      const bool is_name = std::string_view(",)>=").find(in_.peek_past_word()) != std::string_view::npos;
      if (!is_name && (is_type_word(word) || in_.peek_past_word() == '[')) typed.type = parse_type(in_);
    }
    typed.name = in_.name("the name of a value");
    if (!typed.type && in_.at_name()) {
      in_.fail_at(typed.offset, cat(quote(typed.name), " is not a type, or a ',' is missing after it"));
    }
    return typed;
  }

  static void put_value_info(Message& out, uint32_t field, const TypedName& typed) {
    out.child(field, [&](Message& info) {
      put_position(info, typed.position);
      info.text(proto::value_info::name, typed.name);
      if (typed.type) info.child(proto::value_info::type, [&](Message& type) { encode(type, *typed.type); });
    });
  }

  void initializer(Message& out, const TypedName& typed) {
    out.child(proto::graph::initializer, [&](Message& tensor) {
      put_position(tensor, typed.position);
      parse_tensor(in_, tensor, typed.type.value_or(Type()), typed.offset, typed.name);
    });
  }

  void arrow() {
    if (!in_.accept('=') || !in_.accept('>')) in_.fail_expecting("'=>' before the outputs");
    in_.expect('(', "to open the outputs");
  }

  void graph(Message& out) {
    if (depth_++ > kMaxNesting) in_.fail(cat("graphs are nested more than ", kMaxNesting, " deep"));
    out.text(proto::graph::name, in_.name("the name of a graph"));
    if (in_.accept('(')) {
      parse_list(in_, ')', [&] {
        const TypedName input = typed_name();
        put_value_info(out, proto::graph::input, input);
        if (in_.accept('=')) initializer(out, input);
      });
    }
    arrow();
    parse_list(in_, ')', [&] { put_value_info(out, proto::graph::output, typed_name()); });
    if (in_.accept('<')) {
      parse_list(in_, '>', [&] {
        const TypedName typed = typed_name();
        in_.accept('=') ? initializer(out, typed) : put_value_info(out, proto::graph::value_info, typed);
      });
    }
    nodes(out, proto::graph::node);
    --depth_;
  }

  void function(Message& out) {
    header(out, kFunctionKeys);
    put_position(out, in_.position());
    out.text(proto::function::name, in_.name("the name of a function"));
    if (in_.accept('<')) {
      parse_list(in_, '>', [&] {
        const std::string name = in_.name("the name of an attribute");
        if (in_.peek() != ':' && in_.peek() != '=') return out.text(proto::function::attribute, name);
        out.child(proto::function::attribute_proto, [&](Message& message) { attribute(message, name); });
      });
    }
    in_.expect('(', "to open the inputs");
    parameters(out, proto::function::input);
    arrow();
    parameters(out, proto::function::output);
    if (in_.accept('<')) parse_list(in_, '>', [&] { put_value_info(out, proto::function::value_info, typed_name()); });
    ++depth_;
    nodes(out, proto::function::node);
    --depth_;
  }

  void parameters(Message& out, uint32_t field) {
    parse_list(in_, ')', [&] {
      const TypedName typed = typed_name();
      out.text(field, typed.name);
      if (typed.type) put_value_info(out, proto::function::value_info, typed);
    });
  }

  void nodes(Message& out, uint32_t field) {
    in_.expect('{', "to open the nodes");
    while (!in_.accept('}')) {
      const char next = in_.peek();
      if (next != '[' && next != '=' && next != ',' && !in_.at_name()) in_.fail_expecting("a node or '}'");
      out.child(field, [&](Message& message) { node(message); });
    }
  }

  // An omitted name is "" or nothing before a comma. A comma at the end adds no name.
  void operands(Message& out, uint32_t field) {
    while (in_.at_name() || in_.peek() == ',') {
      out.text(field, in_.peek() == ',' ? std::string() : in_.name("a name"));
      if (!in_.accept(',')) return;
    }
  }

  void node(Message& out) {
    checkpoint();
    if (in_.accept('[')) {
      out.text(proto::node::name, in_.at_name() ? in_.name("a name") : std::string());
      in_.expect(']', "after the node's name");
    }
    operands(out, proto::node::output);
    in_.expect('=', "after the node's outputs");
    put_position(out, in_.position());
    std::string domain;
    std::string op_type = in_.name("an operator");
    while (in_.accept('.')) {
      domain += cat(domain.empty() ? "" : ".", op_type);
      op_type = in_.name("an operator");
    }
    out.text(proto::node::op_type, op_type);
    out.text(proto::node::domain, domain);
    if (in_.accept(':')) out.text(proto::node::overload, in_.name("an overload"));
    const bool has_attributes = attributes(out);
    in_.expect('(', "to open the node's inputs");
    operands(out, proto::node::input);
    if (in_.at_number())
      in_.fail("an input must be the name of a value; a number needs a Constant node or an initializer");
    in_.expect(')', "or ','");
    if (!has_attributes) attributes(out);
  }

  bool attributes(Message& out) {
    if (!in_.accept('<')) return false;
    parse_list(in_, '>', [&] {
      out.child(proto::node::attribute,
                [&](Message& message) { attribute(message, in_.name("the name of an attribute")); });
    });
    return true;
  }

  AttrKind attribute_kind() {
    for (int i = 1; i < proto::attribute::kind_count; ++i) {
      if (in_.peek_word() != to_string(static_cast<AttrKind>(i))) continue;
      in_.word("a kind");
      return static_cast<AttrKind>(i);
    }
    in_.fail_expecting("a kind of attribute, such as int, floats or tensor");
  }

  void attribute(Message& out, const std::string& name) {
    out.text(proto::attribute::name, name);
    AttrKind kind = in_.accept(':') ? attribute_kind() : AttrKind::undefined;
    in_.expect('=', "after the attribute's name");
    const size_t offset = in_.offset();
    if (in_.accept('@')) {
      out.text(proto::attribute::ref_attr_name, in_.name("the name of the function's attribute"));
    } else if (in_.accept('[')) {
      if (in_.peek() == ']' && (kind == AttrKind::undefined || kind != list_kind_of(kind))) {
        in_.fail_at(offset, cat("an empty list needs a kind of list, as in '", name, ": ints = []'"));
      }
      kind = list_kind_of(kind);
      parse_list(in_, ']', [&] { kind = attribute_value(out, kind, true); });
    } else {
      kind = attribute_value(out, kind, false);
    }
    out.integer_unless_zero(proto::attribute::type, static_cast<int64_t>(kind));
  }

  // One value, or one item of a list. Gives the attribute's kind, which must be `expected` if that is known.
  AttrKind attribute_value(Message& out, AttrKind expected, bool in_list) {
    const size_t offset = in_.offset();
    std::optional<Type> type;
    const AttrKind item = upcoming_kind(expected, type);
    const AttrKind kind = in_list ? list_kind_of(item) : item;
    if (expected != AttrKind::undefined && expected != kind) {
      const bool needs_point = expected == AttrKind::integers && kind == AttrKind::reals;
      in_.fail_at(offset,
                  cat("the attribute is of kind ", to_string(expected), ", but this value is of kind ", to_string(item),
                      needs_point ? "; a list of floats starts like 1.0, or is marked ': floats'" : ""));
    }
    const uint32_t field = proto::attribute::by_kind[static_cast<int>(kind)];
    if (type && item == AttrKind::type) {
      out.child(field, [&](Message& message) { encode(message, *type); });
    } else if (type) {
      const std::string label = in_.at_name() ? in_.name("a name") : std::string();
      in_.accept('=');
      out.child(field, [&](Message& message) { parse_tensor(in_, message, *type, offset, label); });
    } else if (item == AttrKind::graph) {
      out.child(field, [&](Message& message) { graph(message); });
    } else if (item == AttrKind::string) {
      out.text(field, in_.string());
    } else {
      item == AttrKind::real ? out.real(field, in_.number<float>()) : out.integer(field, in_.number<int64_t>());
    }
    return kind;
  }

  // Reads nothing but the type of a tensor or type attribute.
  AttrKind upcoming_kind(AttrKind expected, std::optional<Type>& type) {
    if (in_.at_number()) {
      return in_.at_integer() && list_kind_of(expected) != AttrKind::reals ? AttrKind::integer : AttrKind::real;
    }
    if (in_.peek() == '"') return list_kind_of(expected) == AttrKind::graphs ? AttrKind::graph : AttrKind::string;
    const std::string_view word = in_.peek_word();
    const char following = in_.peek_past_word();
    if (!is_type_word(word) && following != '[') {
      if (!word.empty() && (following == '(' || following == '=')) return AttrKind::graph;
      in_.fail_expecting("a number, a string in double quotes, a list, a tensor or a graph");
    }
    type = parse_type(in_);
    return in_.peek() == '{' || in_.peek() == '=' || in_.at_name() ? AttrKind::tensor : AttrKind::type;
  }

  Lexer in_;
  int depth_ = 0;
};

}  // namespace

std::string model_text_to_wire(std::string_view text, const std::string& path) {
  Encoder encoder;
  Message::root(encoder, {}, [&](Message& message) { TextParser(text, path).model(message); });
  return std::move(encoder).to_string();
}

std::string text_part_to_wire(std::string_view text, TextPart part) {
  const std::string no_path;
  Encoder encoder;
  Message::root(encoder, {}, [&](Message& message) { TextParser(text, no_path).part(message, part); });
  return std::move(encoder).to_string();
}

std::string function_list_to_wire(std::string_view text, const std::string& path) {
  Encoder encoder;
  Message::root(encoder, {}, [&](Message& message) { TextParser(text, path).function_list(message); });
  return std::move(encoder).to_string();
}

}  // namespace onnxc::core
