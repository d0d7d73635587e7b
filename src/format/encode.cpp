// Every message's fields, in the order of their numbers.
#include "format/encode.h"

#include <algorithm>

#include "format/fields.h"
#include "format/stored_tensor.h"
#include "support/progress.h"

namespace onnxc::core {
namespace {

void put_type(Message& out, uint32_t number, const Type& type) {
  out.child(number, type.extras, [&](Message& message) { encode(message, type); });
}

void put_tensor(Message& out, uint32_t number, const Tensor& tensor, std::string_view name, DataLayout* layout) {
  if (tensor) out.child(number, tensor.extras(), [&](Message& message) { encode(message, tensor, name, layout); });
}

// Loaders do not look for external data inside sparse tensors.
void put_sparse(Message& out, uint32_t number, const SparseTensor& sparse, std::string_view name) {
  out.child(number, sparse.extras, [&](Message& message) {
    put_tensor(message, proto::sparse::values, sparse.values, name, nullptr);
    if (sparse.indices) put_tensor(message, proto::sparse::indices, sparse.indices, sparse.indices.label(), nullptr);
    for (const int64_t size : sparse.dims) message.integer(proto::sparse::dims, size);
  });
}

void put_graph(Message& out, uint32_t number, const Graph& graph, DataLayout* layout) {
  out.child(number, graph.extras, [&](Message& message) { encode(message, graph, layout); });
}

void put_attribute(Message& out, uint32_t number, const Attribute& attribute, DataLayout* layout) {
  out.child(number, attribute.extras, [&](Message& message) { encode(message, attribute, layout); });
}

void put_value_info(Message& out, uint32_t number, std::string_view name, const Declaration* declared) {
  static const Declaration kNothing;
  if (!declared) declared = &kNothing;
  out.child(number, declared->extras, [&](Message& message) {
    message.text_unless_empty(proto::value_info::name, name);
    if (declared->type) put_type(message, proto::value_info::type, *declared->type);
  });
}

void put_value_infos(Message& out, uint32_t number, const Graph& graph) {
  for (const ValueInfo& info : value_infos_of(graph)) put_value_info(out, number, info.name, info.declared);
}

void put_imports(Message& out, uint32_t number, const OpsetImports& imports) {
  for (const OpsetImport& entry : imports) {
    out.child(number, entry.extras, [&](Message& message) {
      message.text_unless_empty(proto::opset::domain, entry.domain);
      message.integer_unless_zero(proto::opset::version, entry.version);
    });
  }
}

void put_nodes(Message& out, uint32_t number, const Graph& graph, DataLayout* layout) {
  for (const Node& node : graph.nodes()) {
    checkpoint();
    out.child(number, node.extras, [&](Message& message) {
      for (const Value* input : node.inputs()) message.text(proto::node::input, name_or_empty(input));
      for (const Value* output : node.outputs()) message.text(proto::node::output, name_or_empty(output));
      message.text_unless_empty(proto::node::name, node.name);
      message.text_unless_empty(proto::node::op_type, node.op_type());
      for (const Attribute& attribute : node.attributes())
        put_attribute(message, proto::node::attribute, attribute, layout);
      message.text_unless_empty(proto::node::domain, node.domain());
      if (node.is(Op::Other)) message.text_unless_empty(proto::node::overload, node.op_name().overload);
    });
  }
}

void put_shape(Message& out, const std::vector<Dim>& dims) {
  for (const Dim& dim : dims) {
    out.child(proto::shape::dim, dim.extras, [&](Message& message) {
      if (dim.size) {
        message.integer(proto::dim::value, *dim.size);
      } else if (dim.name) {
        message.text(proto::dim::param, *dim.name);
      }
    });
  }
}

// Copies the tensor's data fields with numbers from `first` to `last` as they came, a run of them at a time.
void put_stored_fields(Message& out, const Tensor& tensor, const StoredTensor& stored, uint32_t first, uint32_t last) {
  std::string_view run;
  uint32_t number = 0;
  const auto flush = [&] {
    if (!run.empty()) out.encoded(number, {tensor, std::ssize(run), &stored.model_file(), run});
  };
  for (const Field& field : Fields(stored.message())) {
    if (field.number() < first || field.number() > last || !is_data_field(field)) continue;
    if (field.number() == number && run.data() + run.size() == field.whole.data()) {
      run = {run.data(), run.size() + field.whole.size()};
      continue;
    }
    flush();
    run = field.whole;
    number = field.number();
  }
  flush();
  stored.model_file().release(std::ssize(stored.message()));
}

void put_external_entries(Message& out, const Properties& entries) {
  for (const auto& entry : entries) {
    out.child(proto::tensor::external_data, [&](Message& message) {
      message.text(proto::entry::key, entry.first);
      message.text(proto::entry::value, entry.second);
    });
  }
  out.integer(proto::tensor::data_location, 1);
}

// A lone sparse tensor or type is a list of one in the IR, so the kind picks the field.
void put_attribute_value(Message& out, const Attribute& attribute, DataLayout* layout) {
  using namespace proto::attribute;
  const auto& value = attribute.value;
  if (const auto* real = std::get_if<float>(&value)) return out.real(f, *real);
  if (const auto* whole = std::get_if<int64_t>(&value)) return out.integer(i, *whole);
  if (const auto* text = std::get_if<std::string>(&value)) return out.text(s, *text);
  if (const Tensor& tensor = attribute.tensor()) return put_tensor(out, t, tensor, tensor.label(), layout);
  for (const int64_t whole : attribute.integers()) out.integer(ints, whole);
  for (const float real : attribute.reals()) out.real(floats, real);
  for (const std::string& text : attribute.strings()) out.text(strings, text);
  for (const Tensor& tensor : attribute.tensors()) put_tensor(out, tensors, tensor, tensor.label(), layout);
  for (const Graph* body : attribute.graphs())
    put_graph(out, attribute.kind == AttrKind::graph ? g : graphs, *body, layout);
  for (const Type& each : attribute.types()) put_type(out, attribute.kind == AttrKind::type ? tp : type_protos, each);
}

}  // namespace

std::vector<ValueInfo> value_infos_of(const Graph& graph) {
  std::vector<ValueInfo> infos;
  const auto add = [&](const Value* value) {
    if (value && value->declared) infos.push_back({value->name, value->declared.get(), value->declared_order});
  };
  if (graph.function() && !graph.owner()) std::for_each(graph.inputs().begin(), graph.inputs().end(), add);
  for (const Value* value : graph.initializers()) {
    if (!value->is_input()) add(value);
  }
  for (const Node& node : graph.nodes()) std::for_each(node.outputs().begin(), node.outputs().end(), add);
  for (const StrayDeclaration& stray : graph.stray_declarations) {
    infos.push_back({stray.name, stray.declared.get(), stray.order});
  }
  std::stable_sort(infos.begin(), infos.end(),
                   [](const ValueInfo& a, const ValueInfo& b) { return a.order < b.order; });
  return infos;
}

void encode(Message& out, const Type& type) {
  if (type.kind == TypeKind::unknown) return;
  out.child(proto::type::by_kind[static_cast<int>(type.kind)], type.kind_extras, [&](Message& message) {
    const bool is_tensor = type.kind == TypeKind::tensor || type.kind == TypeKind::sparse_tensor;
    const bool is_map = type.kind == TypeKind::map;
    if (is_tensor || is_map) message.integer_unless_zero(proto::type::elem_type, static_cast<int64_t>(type.elem));
    if (is_tensor && type.dims) {
      message.child(proto::type::shape, type.shape_extras, [&](Message& shape) { put_shape(shape, *type.dims); });
    }
    if (!is_tensor && type.inner)
      put_type(message, is_map ? proto::type::map_value : proto::type::element, *type.inner);
  });
}

void encode(Message& out, const Tensor& tensor, std::string_view name, DataLayout* layout) {
  namespace field = proto::tensor;
  for (const int64_t size : tensor.dims()) out.integer(field::dims, size);
  out.integer_unless_zero(field::data_type, static_cast<int64_t>(tensor.type()));
  const StoredTensor* stored = StoredTensor::of(tensor);
  if (const Properties entries = layout ? layout->place(tensor) : Properties(); !entries.empty()) {
    out.text_unless_empty(field::name, name);
    put_external_entries(out, entries);
  } else if (stored && !stored->data_file()) {
    put_stored_fields(out, tensor, *stored, field::float_data, field::int64_data);
    out.text_unless_empty(field::name, name);
    put_stored_fields(out, tensor, *stored, field::raw_data, field::data_location);
  } else if (!stored && tensor.type() == ElemType::string) {
    for (const std::string& text : tensor.strings()) out.text(field::string_data, text);
    out.text_unless_empty(field::name, name);
  } else {
    out.text_unless_empty(field::name, name);
    out.payload(field::raw_data, Payload::raw_data(tensor));
  }
}

void encode(Message& out, const Attribute& attribute, DataLayout* layout) {
  namespace field = proto::attribute;
  out.text_unless_empty(field::name, attribute.name);
  put_attribute_value(out, attribute, layout);
  if (!attribute.kind_omitted) out.integer_unless_zero(field::type, static_cast<int64_t>(attribute.kind));
  out.text_unless_empty(field::ref_attr_name, attribute.reference);
  for (const SparseTensor& sparse : attribute.sparse_tensors()) {
    const uint32_t number = attribute.kind == AttrKind::sparse_tensor ? field::sparse_tensor : field::sparse_tensors;
    put_sparse(out, number, sparse, sparse.values.label());
  }
}

void encode(Message& out, const Graph& graph, DataLayout* layout) {
  namespace field = proto::graph;
  put_nodes(out, field::node, graph, layout);
  out.text_unless_empty(field::name, graph.name);
  for (const Value* value : graph.initializers())
    put_tensor(out, field::initializer, value->initializer(), value->name, layout);
  for (const Value* input : graph.inputs()) put_value_info(out, field::input, input->name, input->declared.get());
  for (int i = 0; i < graph.output_count(); ++i) {
    put_value_info(out, field::output, name_or_empty(graph.output(i)), graph.port(i).declared.get());
  }
  put_value_infos(out, field::value_info, graph);
  for (const Value* value : graph.initializers()) {
    if (value->sparse_initializer())
      put_sparse(out, field::sparse_initializer, *value->sparse_initializer(), value->name);
  }
}

void encode(Message& out, const Function& function, DataLayout* layout) {
  namespace field = proto::function;
  const Graph& body = *function.body;
  out.text_unless_empty(field::name, function.name.name);
  for (const Value* input : body.inputs()) out.text(field::input, input->name);
  for (const Value* output : body.outputs()) out.text(field::output, name_or_empty(output));
  for (const std::string& name : function.attribute_names) out.text(field::attribute, name);
  put_nodes(out, field::node, body, layout);
  put_imports(out, field::opset_import, function.imports);
  out.text_unless_empty(field::domain, function.name.domain);
  // Loaders do not look for external data in defaults.
  for (const Attribute& attribute : function.attribute_defaults)
    put_attribute(out, field::attribute_proto, attribute, nullptr);
  put_value_infos(out, field::value_info, body);
  out.text_unless_empty(field::overload, function.name.overload);
}

void encode(Message& out, const Model& model, DataLayout* layout) {
  out.integer_unless_zero(proto::model::ir_version, model.ir_version);
  put_graph(out, proto::model::graph, model.graph(), layout);
  put_imports(out, proto::model::opset_import, model.imports);
  for (const Function* function : model.functions()) {
    out.child(proto::model::functions, function->extras, [&](Message& message) { encode(message, *function, layout); });
  }
}

}  // namespace onnxc::core
