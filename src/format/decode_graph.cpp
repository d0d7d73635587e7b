// Decoding models, functions, graphs, nodes and attributes.
#include <algorithm>
#include <cstring>
#include <utility>

#include "format/decode.h"
#include "format/fields.h"
#include "format/pinned_names.h"
#include "ir/locate.h"
#include "support/limits.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The IR spells the standard domain "". The extras keep the file's spelling.
std::string_view take_domain(const Field& field, Extras& extras) {
  if (field.payload != "ai.onnx") return take_text(field, extras);
  extras.edit() += field.whole;
  return {};
}

// The kind of attribute whose value `field` holds, if any.
AttrKind kind_held_by(const Field& field) {
  const auto& numbers = proto::attribute::by_kind;
  const auto* found = std::find(std::begin(numbers), std::end(numbers), field.number());
  if (found == std::end(numbers)) return AttrKind::undefined;
  const auto kind = static_cast<AttrKind>(found - numbers);
  const bool is_real = kind == AttrKind::real || kind == AttrKind::reals;
  const bool is_whole = kind == AttrKind::integer || kind == AttrKind::integers;
  const bool fits = field.type() == WireType::bytes ? kind != AttrKind::real && kind != AttrKind::integer
                                                    : (is_real && field.type() == WireType::fixed32) ||
                                                          (is_whole && field.type() == WireType::varint);
  return fits ? kind : AttrKind::undefined;
}

void decode_attribute_kind(Attribute& attribute, std::string_view message) {
  AttrKind held = AttrKind::undefined;
  for (const Field& field : Fields(message)) {
    if (field.tag == varint_tag(proto::attribute::type)) {
      attribute.kind = static_cast<AttrKind>(field.value);
    } else {
      held = std::max(held, kind_held_by(field));  // Not the first: saving sorts the fields.
    }
  }
  attribute.kind_omitted = attribute.kind == AttrKind::undefined;
  if (attribute.kind_omitted) attribute.kind = held;
}

template <class T, class List = std::vector<T>>
List& list_in(Attribute& attribute) {
  auto* list = std::get_if<List>(&attribute.value);
  return list ? *list : attribute.value.emplace<List>();
}

void append_floats(std::vector<float>& floats, std::string_view bytes) {
  if (bytes.size() % sizeof(float) != 0) throw WireError("a list of floats is cut short", bytes.data(), nullptr, 0);
  const size_t earlier = floats.size();
  floats.resize(earlier + bytes.size() / sizeof(float));
  if (!bytes.empty()) std::memcpy(&floats[earlier], bytes.data(), bytes.size());
}

bool is_one_message(AttrKind kind) {
  return kind == AttrKind::tensor || kind == AttrKind::graph || kind == AttrKind::sparse_tensor ||
         kind == AttrKind::type;
}

}  // namespace

bool Decoder::model(std::string_view message) {
  Singular main;
  Messages imports, functions;
  for (const Field& field : Fields(message)) {
    switch (field.tag) {
      case varint_tag(proto::model::ir_version):
        model_.ir_version = take_integer(field, model_.extras);
        break;
      case bytes_tag(proto::model::graph):
        main.add(field.payload, parts_.source());
        break;
      case bytes_tag(proto::model::opset_import):
        imports.push_back(field.payload);
        break;
      case bytes_tag(proto::model::functions):
        functions.push_back(field.payload);
        break;
      default:
        model_.extras.edit() += field.whole;
    }
  }
  if (!main) return false;
  for (const std::string_view entry : imports) model_.imports.push_back(PartDecoder::opset_import(entry));
  root_graph(model_.graph(), *main);
  for (const std::string_view definition : functions) function(definition);
  pin_names_in_model(model_);
  return true;
}

void Decoder::function(std::string_view message) {
  Function header;
  Messages inputs, outputs, nodes, declarations;
  SourcePosition position;
  for (const Field& field : Fields(message)) {
    using namespace proto::function;
    switch (field.tag) {
      // clang-format off
      case bytes_tag(name): header.name.name = take_text(field, header.extras); break;
      case bytes_tag(domain): header.name.domain = take_domain(field, header.extras); break;
      case bytes_tag(overload): header.name.overload = take_text(field, header.extras); break;
      case bytes_tag(opset_import): header.imports.push_back(PartDecoder::opset_import(field.payload)); break;
      case bytes_tag(proto::function::attribute): header.attribute_names.emplace_back(field.payload); break;
      case bytes_tag(attribute_proto): header.attribute_defaults.push_back(this->attribute(field.payload)); break;
      case bytes_tag(input): inputs.push_back(field.payload); break;
      case bytes_tag(proto::function::output): outputs.push_back(field.payload); break;
      case bytes_tag(proto::function::node): nodes.push_back(field.payload); break;
      case bytes_tag(value_info): declarations.push_back(field.payload); break;
      default: if (!parts_.takes_position(field, position)) header.extras.edit() += field.whole;
        // clang-format on
    }
  }
  Function& function = model_.add_function(header.name);
  header.body = function.body;
  function = std::move(header);

  Graph& graph = *function.body;
  Scopes scopes(graph, result_);
  scopes_ = &scopes;
  scopes.enter();
  for (const std::string_view name : inputs) scopes.define(*graph.add_input(std::string(name)), position);
  for (const std::string_view definition : nodes) node(graph, definition);
  for (const std::string_view name : outputs) output(graph, {name, position, nullptr});
  value_infos(graph, declarations);
  scopes.leave();
  scopes.finish();
  scopes_ = nullptr;
}

void Decoder::root_graph(Graph& root, std::string_view message) {
  Scopes scopes(root, result_);
  Scopes* const outer = std::exchange(scopes_, &scopes);
  graph(root, message);
  scopes.finish();
  scopes_ = outer;
}

Graph* Decoder::body(std::string_view message, Node* owner) {
  if (++depth_ > kMaxNesting) throw Error(diagnose(model_, cat("graphs are nested more than ", kMaxNesting, " deep")));
  Graph& body = model_.new_graph(owner);
  owner ? graph(body, message) : root_graph(body, message);
  --depth_;
  return &body;
}

void Decoder::graph(Graph& graph, std::string_view message) {
  Messages inputs, dense, sparse, nodes, outputs, declarations;
  for (const Field& field : Fields(message)) {
    switch (field.tag) {
      // clang-format off
      case bytes_tag(proto::graph::node): nodes.push_back(field.payload); break;
      case bytes_tag(proto::graph::name): graph.name = take_text(field, graph.extras); break;
      case bytes_tag(proto::graph::initializer): dense.push_back(field.payload); break;
      case bytes_tag(proto::graph::sparse_initializer): sparse.push_back(field.payload); break;
      case bytes_tag(proto::graph::input): inputs.push_back(field.payload); break;
      case bytes_tag(proto::graph::output): outputs.push_back(field.payload); break;
      case bytes_tag(proto::graph::value_info): declarations.push_back(field.payload); break;
      default: graph.extras.edit() += field.whole;
        // clang-format on
    }
    // Stepping over a weight maps the pages around its ends.
    if (field.number() == proto::graph::initializer) parts_.source().file->release(std::ssize(field.whole));
  }
  scopes_->enter();
  scopes_->expect(inputs.size() + dense.size() + nodes.size());
  for (const std::string_view input : inputs) {
    Named<DeclarationPtr> named = parts_.value_info(input);
    scopes_->define(*graph.add_input(std::string(named.name), std::move(named.content)), named.position);
  }
  for (const std::string_view tensor : dense) initializer(graph, parts_.tensor(tensor, true));
  for (const std::string_view tensor : sparse) initializer(graph, parts_.sparse_tensor(tensor, true));
  for (const std::string_view definition : nodes) node(graph, definition);
  for (const std::string_view port : outputs) output(graph, parts_.value_info(port));
  value_infos(graph, declarations);
  scopes_->leave();
  pin_names_in_graph(graph);
}

template <class Data>
void Decoder::initializer(Graph& graph, Named<Data> named) {
  Value* value = scopes_->find(named.name);
  if (value && &value->graph() == &graph && !value->is_initializer()) {
    return graph.set_initializer(value, std::move(named.content));
  }
  if constexpr (std::is_same_v<Data, Tensor>) {
    value = graph.add_initializer(std::string(named.name), std::move(named.content));
  } else {
    value = graph.add_sparse_initializer(std::string(named.name), std::move(named.content));
  }
  scopes_->define(*value, named.position);
}

void Decoder::node(Graph& graph, std::string_view message) {
  checkpoint();
  Node& node = graph.append(Op::Other, {}, 0);
  std::string_view op_type, domain, overload;
  const size_t base = stack_.size();
  // From the first to the last of these fields, so that the later passes over the message are short.
  std::string_view attributes, outputs;
  const auto extend = [](std::string_view& run, const Field& field) {
    const char* start = run.empty() ? field.whole.data() : run.data();
    run = {start, static_cast<size_t>(field.whole.data() - start) + field.whole.size()};
  };
  for (const Field& field : Fields(message)) {
    switch (field.tag) {
      // clang-format off
      case bytes_tag(proto::node::input): stack_.push_back(field.payload); break;
      case bytes_tag(proto::node::output): extend(outputs, field); break;
      case bytes_tag(proto::node::attribute): extend(attributes, field); break;
      case bytes_tag(proto::node::name): node.name = take_text(field, node.extras); break;
      case bytes_tag(proto::node::op_type): op_type = take_text(field, node.extras); break;
      case bytes_tag(proto::node::domain): domain = take_domain(field, node.extras); break;
      case bytes_tag(proto::node::overload): overload = take_text(field, node.extras); break;
      default: if (!parts_.takes_position(field, node.position)) node.extras.edit() += field.whole;
        // clang-format on
    }
  }
  node.set_op(overload.empty() ? find_op(domain, op_type) : Op::Other);
  if (node.is(Op::Other)) node.set_op(OpName{std::string(domain), std::string(op_type), std::string(overload)});
  if (!node.extras.empty()) pin_names_in_node(node);

  connect_inputs(node, base);

  // The outputs come last: the node's own bodies may reuse their names.
  for (const Field& field : Fields(attributes)) {
    if (field.tag == bytes_tag(proto::node::attribute)) node.append_attribute(attribute(field.payload, &node));
  }
  for (const Field& field : Fields(outputs)) {
    if (field.tag != bytes_tag(proto::node::output)) continue;
    if (field.payload.empty()) {
      node.add_omitted_output();
    } else {
      scopes_->define(*node.add_output(std::string(field.payload)), node.position);
    }
  }
}

// Takes their names off the stack, from `first` on.
void Decoder::connect_inputs(Node& node, size_t first) {
  Values inputs(stack_.size() - first);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string_view name = stack_[first + i];
    if (name.empty()) continue;
    inputs[i] = scopes_->find(name);
    if (!inputs[i]) scopes_->resolve_later(node, static_cast<int>(i), name, node.position);
  }
  stack_.resize(first);
  node.set_inputs(std::move(inputs));
}

void Decoder::output(Graph& graph, Named<DeclarationPtr> named) {
  Value* value = scopes_->find(named.name);
  if (!value) scopes_->resolve_later(graph.return_node(), graph.output_count(), named.name, named.position);
  graph.add_output(value, {std::string(named.name), std::move(named.content)});
}

// A function's inputs have no declaration but this one; a graph's always have their own.
void Decoder::value_infos(Graph& graph, const Messages& messages) {
  uint32_t order = 0;
  for (const std::string_view message : messages) {
    Named<DeclarationPtr> named = parts_.value_info(message);
    Value* value = scopes_->find(named.name);
    if (value && &value->graph() == &graph && !value->declared) {
      value->declared = std::move(named.content);
      value->declared_order = order++;
    } else {
      graph.stray_declarations.push_back({std::string(named.name), std::move(named.content), order++});
    }
  }
}

Attribute Decoder::attribute(std::string_view message, Node* owner) {
  Attribute attribute;
  decode_attribute_kind(attribute, message);
  Singular single;
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(proto::attribute::name)) {
      attribute.name = take_text(field, attribute.extras);
    } else if (field.tag == varint_tag(proto::attribute::type)) {
      take_integer(field, attribute.extras);
    } else if (field.tag == bytes_tag(proto::attribute::ref_attr_name)) {
      attribute.reference = take_text(field, attribute.extras);
    } else if (attribute.kind == AttrKind::undefined || kind_held_by(field) != attribute.kind) {
      attribute.extras.edit() += field.whole;
    } else if (is_one_message(attribute.kind)) {
      single.add(field.payload, parts_.source());
    } else {
      attribute_item(attribute, field, owner);
    }
  }
  if (single) attribute_item(attribute, {.payload = *single}, owner);
  return attribute;
}

void Decoder::attribute_item(Attribute& attribute, const Field& field, Node* owner) {
  const std::string_view payload = field.payload;
  switch (attribute.kind) {
    // clang-format off
    case AttrKind::real: attribute.value = std::bit_cast<float>(static_cast<uint32_t>(field.value)); break;
    case AttrKind::integer: attribute.value = field.integer(); break;
    case AttrKind::string: attribute.value = std::string(payload); break;
    case AttrKind::tensor: attribute.value = parts_.tensor(payload).content; break;
    case AttrKind::graph: attribute.value = body(payload, owner); break;
    case AttrKind::reals: append_floats(list_in<float>(attribute), payload); break;
    case AttrKind::integers: append_integers(list_in<int64_t, Ints>(attribute), field); break;
    case AttrKind::strings: list_in<std::string>(attribute).emplace_back(payload); break;
    case AttrKind::tensors: list_in<Tensor>(attribute).push_back(parts_.tensor(payload).content); break;
    case AttrKind::graphs: list_in<Graph*>(attribute).push_back(body(payload, owner)); break;
    case AttrKind::sparse_tensor:
    case AttrKind::sparse_tensors: list_in<SparseTensor>(attribute).push_back(parts_.sparse_tensor(payload).content); break;
    case AttrKind::type:
    case AttrKind::types: list_in<Type>(attribute).push_back(parts_.type(payload)); break;
    case AttrKind::undefined: break;
      // clang-format on
  }
}

}  // namespace onnxc::core
