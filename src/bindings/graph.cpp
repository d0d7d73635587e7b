// Binds onnxc/graph_view.h and onnxc/graph_editor.h. Handles share a cache, so all of this keeps the GIL.
#include <nanobind/ndarray.h>
#include <nanobind/stl/variant.h>

#include "bindings/bindings.h"
#include "onnxc/graph_editor.h"

namespace onnxc::bindings {
namespace {

TensorView tensor_of_bytes(int element_type, std::vector<int64_t> shape, const nb::bytes& bytes,
                           std::vector<std::string> strings) {
  const auto copy = std::make_shared<const std::string>(bytes.c_str(), bytes.size());
  return {element_type, std::move(shape), std::as_bytes(std::span(*copy)), copy, std::move(strings)};
}

// A read-only array that keeps `tensor`, and so the storage, alive.
nb::ndarray<nb::numpy, const uint8_t> bytes_of_tensor(nb::handle tensor) {
  const std::span<const std::byte> bytes = nb::cast<const TensorView&>(tensor).bytes;
  return {reinterpret_cast<const uint8_t*>(bytes.data()), {bytes.size()}, tensor};
}

NodeView insert_node(GraphEditor& editor, const std::string& op_type,
                     const std::vector<std::optional<ValueView>>& inputs,
                     const std::map<std::string, AttributeValue>& attributes, int outputs, const std::string& domain,
                     const std::string& name, const std::optional<NodeView>& before) {
  return editor.insert({op_type, inputs, attributes, outputs, domain, name, before});
}

void bind_tensors_and_values(nb::module_& module) {
  nb::class_<TensorView>(module, "TensorView")
      .def_ro("element_type", &TensorView::element_type)
      .def_ro("shape", &TensorView::shape)
      .def_ro("strings", &TensorView::strings);
  module.def("tensor_of_bytes", tensor_of_bytes);
  module.def("bytes_of_tensor", bytes_of_tensor);
  nb::class_<ValueView>(module, "ValueView")
      .def("name", &ValueView::name)
      .def("type", &ValueView::type)
      .def("element_type", &ValueView::element_type)
      .def("shape", &ValueView::shape)
      .def("graph", &ValueView::graph)
      .def("producer", &ValueView::producer)
      .def("readers", &ValueView::readers)
      .def("is_input", &ValueView::is_input)
      .def("is_output", &ValueView::is_output)
      .def("is_constant", &ValueView::is_constant)
      .def("tensor", &ValueView::tensor)
      .def("is_erased", &ValueView::is_erased)
      .def("hash", &ValueView::hash)
      .def("equals", &ValueView::operator==);
}

void bind_nodes_and_graphs(nb::module_& module) {
  nb::class_<NodeView>(module, "NodeView")
      .def("name", &NodeView::name)
      .def("op_type", &NodeView::op_type)
      .def("domain", &NodeView::domain)
      .def("inputs", &NodeView::inputs)
      .def("outputs", &NodeView::outputs)
      .def("attribute_names", &NodeView::attribute_names)
      .def("attribute", &NodeView::attribute)
      .def("bodies", &NodeView::bodies)
      .def("graph", &NodeView::graph)
      .def("is_erased", &NodeView::is_erased)
      .def("hash", &NodeView::hash)
      .def("equals", &NodeView::operator==);
  nb::class_<GraphView>(module, "GraphView")
      .def(nb::init<const Model&>())
      .def("body", &GraphView::body)
      .def("subset", &GraphView::subset)
      .def("value", &GraphView::value)
      .def("name", &GraphView::name)
      .def("owner", &GraphView::owner)
      .def("nodes", &GraphView::nodes)
      .def("inputs", &GraphView::inputs)
      .def("outputs", &GraphView::outputs)
      .def("initializers", &GraphView::initializers)
      .def("outer_values", &GraphView::outer_values)
      .def("to_graph",
           [](const GraphView& view, bool initializers, bool outer_scope) {
             const std::string bytes = view.to_graph(initializers, outer_scope);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("to_model", &GraphView::to_model);
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_tensors_and_values(module);
  bind_nodes_and_graphs(module);
  nb::class_<GraphEditor>(module, "GraphEditor")
      .def(nb::init<Model>())
      .def("graph", &GraphEditor::graph)
      .def("to_model", &GraphEditor::to_model)
      .def("insert", insert_node, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("erase", &GraphEditor::erase)
      .def("erase_unused", &GraphEditor::erase_unused)
      .def("replace_uses", &GraphEditor::replace_uses)
      .def("set_input", &GraphEditor::set_input, nb::arg(), nb::arg(), nb::arg().none())
      .def("set_attribute", &GraphEditor::set_attribute, nb::arg(), nb::arg(), nb::arg().none())
      .def("rename", &GraphEditor::rename)
      .def("add_constant", &GraphEditor::add_constant)
      .def("set_tensor", &GraphEditor::set_tensor)
      .def("import_domain", &GraphEditor::import_domain)
      .def("add_input", &GraphEditor::add_input)
      .def("remove_input", &GraphEditor::remove_input)
      .def("add_output", &GraphEditor::add_output)
      .def("remove_output", &GraphEditor::remove_output);
}

}  // namespace onnxc::bindings
