// Printing models, functions, graphs, nodes and attributes.
#include "format/print.h"

#include <algorithm>
#include <utility>

#include "format/encode.h"
#include "format/fields.h"
#include "format/lexer.h"
#include "format/printer.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr size_t kLongestListOnOneLine = 16;

// The official parser takes a body only if its name is an identifier that starts neither a type nor a float.
std::string spelling_of_body_name(std::string name) {
  for (char& c : name) {
    if (!is_identifier(cat('_', c))) c = '_';
  }
  const size_t letters = std::min(name.find_first_of("_0123456789"), name.size());
  const bool starts_float = is_float_word(name.substr(0, letters)) && (letters == name.size() || name[letters] == '_');
  return is_identifier(name) && !is_type_word(name) && !starts_float ? name : cat('_', name);
}

bool is_list_of_messages(AttrKind kind) {
  return kind == AttrKind::tensors || kind == AttrKind::graphs || kind == AttrKind::types;
}

// Whether the printed value tells the parser the attribute's kind.
bool shows_its_kind(const Attribute& attribute) {
  if (!attribute.reference.empty()) return attribute.kind == AttrKind::undefined;
  switch (attribute.kind) {
    // clang-format off
    case AttrKind::integers: return !attribute.integers().empty();
    case AttrKind::reals: return !attribute.reals().empty();
    case AttrKind::strings: return !attribute.strings().empty();
    default: return !is_list_of_messages(attribute.kind);
      // clang-format on
  }
}

}  // namespace

void Printer::new_line() {
  if (style_.one_line) return;
  spill();
  out_ += '\n';
  out_.append(size_t{2} * indent_, ' ');
}

void Printer::imports(const OpsetImports& imports) {
  out_ += "opset_import: [";
  for (const OpsetImport& entry : imports) {
    if (&entry != imports.data()) out_ += ", ";
    lose_extras(entry.extras);
    string(entry.domain);
    out_ += cat(" : ", entry.version);
  }
  out_ += ']';
}

void Printer::model(const Model& model) {
  constexpr std::pair<ModelField, std::string_view> kTextFields[] = {{ModelField::producer_name, "producer_name"},
                                                                     {ModelField::producer_version, "producer_version"},
                                                                     {ModelField::domain, "domain"},
                                                                     {ModelField::doc_string, "doc_string"}};
  source_path_ = model.source_path;
  lose_extras(model.extras, Holder::model);
  out_ += cat("<ir_version: ", model.ir_version, ", ");
  imports(model.imports);
  for (const auto& [field, key] : kTextFields) {
    const std::string text = model_field(model, field);
    if (text.empty()) continue;
    out_ += cat(",\n ", key, ": ");
    string(text);
  }
  if (model_version(model) != 0) out_ += cat(",\n model_version: ", model_version(model));
  if (const Properties properties = metadata_props(model.extras, Holder::model); !properties.empty()) {
    out_ += ",\n metadata_props: ";
    entries(properties);
  }
  out_ += ">\n";
  graph(model.graph(), false);
  out_ += '\n';
  for (const Function* each : model.functions()) {
    out_ += '\n';
    function(*each);
  }
}

void Printer::function(const Function& function) {
  lose_extras(function.extras, Holder::function);
  out_ += "<domain: ";
  string(function.name.domain);
  if (!function.name.overload.empty()) {
    out_ += ", overload: ";
    string(function.name.overload);
  }
  out_ += ", ";
  imports(function.imports);
  if (const std::string doc = doc_string(function.extras, Holder::function); !doc.empty()) {
    out_ += ",\n doc_string: ";
    string(doc);
  }
  out_ += ">\n";
  name(function.name.name);
  // Loaders do not look for external data in defaults.
  DataLayout* const layout = std::exchange(style_.layout, nullptr);
  attributes(function.attribute_defaults, function.attribute_names);
  style_.layout = layout;
  out_ += " (";
  operands(function.body->inputs());
  out_ += ") => (";
  operands(function.body->outputs());
  out_ += ')';
  locals(*function.body);
  nodes(*function.body);
  out_ += '\n';
}

void Printer::graph(const Graph& graph, bool is_body) {
  lose_extras(graph.extras, Holder::graph);
  const std::string spelling = is_body ? spelling_of_body_name(graph.name) : graph.name;
  if (spelling != graph.name) lose(Loss::body_name);
  name(spelling);
  if (style_.one_line) {
    out_ += " {...}";
    return;
  }
  out_ += " (";
  for (const Value* input : graph.inputs()) {
    if (input != graph.inputs().front()) out_ += ", ";
    typed_name(input->name, input->declared.get());
  }
  out_ += ") => (";
  for (int i = 0; i < graph.output_count(); ++i) {
    if (i > 0) out_ += ", ";
    typed_name(name_or_empty(graph.output(i)), graph.port(i).declared.get());
  }
  out_ += ')';
  locals(graph);
  nodes(graph);
}

// An input's default goes here too, which keeps the order of the initializers and the input's own type.
void Printer::locals(const Graph& graph) {
  const std::vector<ValueInfo> infos = value_infos_of(graph);
  if (graph.initializers().empty() && infos.empty()) {
    out_ += ' ';
    return;
  }
  bool is_first = true;
  const auto start_entry = [&] {
    if (!is_first) out_ += ',';
    new_line();
    out_ += std::exchange(is_first, false) ? "  <" : "   ";
  };
  for (const Value* value : graph.initializers()) {
    start_entry();
    const SparseTensor* sparse = value->sparse_initializer();
    sparse ? sparse_tensor(*sparse, value->name, true) : tensor(value->initializer(), value->name, true);
  }
  for (const ValueInfo& info : infos) {
    start_entry();
    typed_name(info.name, info.declared);
  }
  out_ += '>';
  new_line();
}

void Printer::nodes(const Graph& graph) {
  out_ += '{';
  ++indent_;
  for (const Node& each : graph.nodes()) {
    new_line();
    node(each);
  }
  --indent_;
  new_line();
  out_ += '}';
}

void Printer::operands(const Values& values) {
  const size_t shown = style_.one_line ? std::min(values.size(), kLongestListOnOneLine) : values.size();
  for (size_t i = 0; i < shown; ++i) {
    if (i > 0) out_ += ", ";
    name(name_or_empty(values[i]));
  }
  if (shown < values.size()) out_ += ", ...";
}

void Printer::operator_name(const Node& node) {
  const std::string_view domain =
      node.domain().empty() ? find_bytes(node.extras.wire(), proto::node::domain) : node.domain();
  if (!domain.empty()) {
    const std::vector<std::string> parts = split(domain, '.');
    const bool is_plain = join(parts, ".") == domain && std::all_of(parts.begin(), parts.end(), is_identifier);
    is_plain ? append(out_, domain) : string(domain);
    out_ += '.';
  }
  name(node.op_type());
  if (const std::string overload = node.is(Op::Other) ? node.op_name().overload : ""; !overload.empty()) {
    out_ += ':';
    name(overload);
  }
}

void Printer::node(const Node& node) {
  checkpoint();
  lose_extras(node.extras, Holder::node);
  if (!node.name.empty()) {
    out_ += '[';
    name(node.name);
    out_ += "] ";
  }
  operands(node.outputs());
  out_ += node.outputs().empty() ? "= " : " = ";
  operator_name(node);
  const Attribute* sparse =
      node.is(Op::Constant) && node.attributes().size() == 1 ? node.attribute("sparse_value") : nullptr;
  if (sparse && sparse->sparse_tensors().size() == 1) {
    out_ += " <value = ";
    sparse_tensor(sparse->sparse_tensors()[0], "", false);
    out_ += '>';
  } else if (!node.has_subgraphs()) {
    attributes(node.attributes());
  }
  out_ += " (";
  operands(node.inputs());
  out_ += ')';
  if (node.has_subgraphs()) attributes(node.attributes());
}

bool Printer::can_print(const Attribute& attribute) {
  const AttrKind kind = attribute.kind;
  if (kind < AttrKind::undefined || kind > AttrKind::types) return false;
  if (!attribute.reference.empty()) return true;
  const auto& types = attribute.types();
  if (std::any_of(types.begin(), types.end(), [](const Type& each) { return each.kind == TypeKind::unknown; }))
    return false;
  if (kind == AttrKind::tensor) return static_cast<bool>(attribute.tensor());
  if (kind == AttrKind::graph) return attribute.graph() != nullptr;
  if (kind == AttrKind::type) return !types.empty();
  return kind != AttrKind::undefined && kind != AttrKind::sparse_tensor && kind != AttrKind::sparse_tensors;
}

void Printer::attributes(const Attributes& attributes, const std::vector<std::string>& bare_names) {
  bool is_first = true;
  const auto separate = [&](bool on_own_line) {
    const bool stays = !on_own_line || style_.one_line;
    out_ += std::exchange(is_first, false) ? " <" : stays ? ", " : ",";
    if (!stays) new_line();
  };
  ++indent_;
  for (const std::string& bare : bare_names) {
    separate(false);
    name(bare);
  }
  for (const Attribute& each : attributes) {
    if (!can_print(each)) {
      lose(Loss::attribute);
      continue;
    }
    separate(!each.graphs().empty());
    attribute(each);
  }
  --indent_;
  if (!is_first) out_ += '>';
}

void Printer::attribute(const Attribute& attribute) {
  lose_extras(attribute.extras, Holder::attribute);
  is_identifier(attribute.name) ? append(out_, attribute.name) : string(attribute.name);
  if (!shows_its_kind(attribute)) out_ += cat(": ", to_string(attribute.kind));
  out_ += " = ";
  attribute_value(attribute);
}

void Printer::attribute_value(const Attribute& attribute) {
  const auto list = [&](const auto& items, const auto& print_item) {
    const size_t shown = style_.one_line ? std::min(items.size(), kLongestListOnOneLine) : items.size();
    if (shown > 0 && is_list_of_messages(attribute.kind)) lose(Loss::message_list);
    out_ += '[';
    for (size_t i = 0; i < shown; ++i) {
      if (i > 0) out_ += ", ";
      print_item(items[i]);
    }
    out_ += shown < items.size() ? ", ...]" : "]";
  };
  if (!attribute.reference.empty()) {
    out_ += '@';
    return name(attribute.reference);
  }
  switch (can_print(attribute) ? attribute.kind : AttrKind::undefined) {
    // clang-format off
    case AttrKind::real: return real(attribute.real());
    case AttrKind::integer: return append(out_, attribute.integer());
    case AttrKind::string: return string(attribute.string());
    case AttrKind::tensor: return tensor(attribute.tensor(), attribute.tensor().label(), false);
    case AttrKind::graph: return graph(*attribute.graph(), true);
    case AttrKind::type: return type(attribute.types().front());
    case AttrKind::reals: return list(attribute.reals(), [&](float each) { real(each); });
    case AttrKind::integers: return list(attribute.integers(), [&](int64_t each) { append(out_, each); });
    case AttrKind::strings: return list(attribute.strings(), [&](const std::string& each) { string(each); });
    case AttrKind::tensors: return list(attribute.tensors(), [&](const Tensor& each) { tensor(each, each.label(), false); });
    case AttrKind::graphs: return list(attribute.graphs(), [&](const Graph* each) { graph(*each, true); });
    case AttrKind::types: return list(attribute.types(), [&](const Type& each) { type(each); });
    default: out_ += "...";
      // clang-format on
  }
}

std::string print_model(const Model& model, bool elide) {
  Printer printer({.elides = elide});
  printer.model(model);
  return printer.take_text();
}

std::string print_node(const Node& node) {
  Printer printer({.elides = true, .one_line = true});
  printer.node(node);
  return printer.take_text();
}

}  // namespace onnxc::core
