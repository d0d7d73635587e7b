// Binds onnxc/builder.h and onnxc/steps.h. Python's own objects become arguments in python/onnxc/builder.
#include <nanobind/stl/tuple.h>

#include "api/builder/access.h"
#include "author/indexing.h"
#include "author/node_check.h"
#include "bindings/bindings.h"
#include "format/read.h"
#include "support/text.h"

namespace onnxc::bindings {
namespace {

using builder::Access;
using builder::Arg;
using builder::Args;
using PlainDim = std::pair<std::optional<int64_t>, std::string>;
using PlainIndex = std::vector<std::tuple<int, Arg, Arg, Arg>>;  // A kind of core::IndexItem, start, stop and step.

builder::Type tensor_type(int dtype, const std::vector<PlainDim>& dims) {
  std::vector<builder::Dim> shape;
  shape.reserve(dims.size());
  for (const auto& [size, name] : dims) shape.push_back({size, name});
  return {static_cast<builder::DType>(dtype), shape};
}

std::optional<std::vector<PlainDim>> plain_shape(const builder::Type& type) {
  const auto shape = type.shape();
  if (!shape) return std::nullopt;
  std::vector<PlainDim> dims;
  for (const builder::Dim& dim : *shape) dims.emplace_back(dim.size, dim.name);
  return dims;
}

Arg raw_tensor(int dtype, const std::vector<int64_t>& shape, const nb::bytes& bytes) {
  const std::span view(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return builder::Tensor::from_bytes(static_cast<builder::DType>(dtype), shape, view);
}

Arg python_body(const nb::callable& write, std::optional<std::vector<std::string>> inputs) {
  const auto call = [write](const builder::Values& values) { return nb::cast<Arg>(write(values)); };
  return Access::wrap({.body = builder::BodyArg{call, std::move(inputs)}});
}

builder::Value indexed(const builder::Value& data, const PlainIndex& items, const Arg& replacement) {
  const builder::WorkspacePtr& workspace = Access::workspace(data);
  core::Index index;
  for (const auto& [kind, start, stop, step] : items) {
    index.push_back({static_cast<core::IndexItem::Kind>(kind), to_operand(workspace, start),
                     to_operand(workspace, stop), to_operand(workspace, step)});
  }
  core::Value* value = Access::read(workspace, data);
  if (Access::is_omitted(replacement)) return Access::wrap(workspace, core::subscript(*workspace, value, index).value);
  return Access::wrap(workspace, core::updated(*workspace, value, index, to_operand(workspace, replacement)));
}

// How to call the operator at that opset, and whether it returns a tuple.
std::pair<std::string, bool> describe_operator(const std::string& name, const std::string& domain, int opset) {
  const core::Schema& schema = core::require_schema(core::require_operator(domain, name), opset);
  std::vector<std::string> parameters, results;
  for (const core::Parameter& input : schema.inputs) {
    parameters.push_back(core::cat(input.arity == core::Arity::variadic ? "*" : "", input.name,
                                   input.arity == core::Arity::optional ? "=None" : ""));
  }
  for (const core::AttributeSchema& attribute : schema.attributes)
    parameters.push_back(
        core::cat(attribute.name, ": ", to_string(attribute.kind), attribute.required ? "" : " = ..."));
  for (const core::Parameter& output : schema.outputs)
    results.push_back(core::cat(output.name, output.arity == core::Arity::optional ? " (optional)" : ""));
  return {core::cat(name, '(', core::join(parameters), ") -> ", core::join(results)),
          schema.min_outputs > 1 || schema.outputs.back().arity == core::Arity::variadic};
}

void bind_arguments(nb::module_& module) {
  using builder::DType;
  using builder::Tensor;
  nb::class_<builder::Type>(module, "Type")
      .def(nb::init<const std::string&>())
      .def_static("tensor", tensor_type)
      .def_static("from_proto",
                  [](const nb::bytes& bytes) {
                    return Access::wrap(core::read_type({bytes.c_str(), bytes.size()}));
                  })
      .def("dtype", [](const builder::Type& type) { return static_cast<int>(type.dtype()); })
      .def("shape", plain_shape)
      .def("to_string", &builder::Type::to_string);
  nb::class_<Arg>(module, "Arg")
      .def(nb::init<>())
      .def(nb::init<const builder::Value&>())
      .def(nb::init<const builder::Type&>())
      .def(nb::init<const std::string&>())
      .def_static("boolean", [](bool value) { return Arg(value); })
      .def_static("integer", [](int64_t value) { return Arg(value); })
      .def_static("real", [](double value) { return Arg(value); })
      .def_static("reals", [](const std::vector<double>& values) { return Arg(values); })
      .def_static("items", [](Args items) { return Arg(std::move(items)); })
      .def_static("body", python_body, nb::arg("write"), nb::arg("inputs").none())
      .def_static("raw_tensor", raw_tensor)
      .def_static("real_tensor",
                  [](int dtype, const std::vector<int64_t>& shape, std::vector<double> elements) {
                    return Arg(Tensor::from_reals(static_cast<DType>(dtype), shape, std::move(elements)));
                  })
      .def_static("string_tensor",
                  [](const std::vector<int64_t>& shape, std::vector<std::string> elements) {
                    return Arg(Tensor::from_strings(shape, std::move(elements)));
                  })
      .def_static("proto_tensor",
                  [](const nb::bytes& bytes) {
                    return Arg(Access::wrap(core::read_tensor({bytes.c_str(), bytes.size()})));
                  })
      .def("named", &Arg::named);
}

void bind_values(nb::module_& module) {
  using builder::Value;
  nb::class_<Value>(module, "Value")
      .def("name", &Value::name)
      .def("type", &Value::type)
      .def("builder", &Value::builder)
      .def("op_type", &Value::op_type)
      .def("operands", &Value::operands)
      .def(
          "identity",
          [](const Value& value) { return reinterpret_cast<uintptr_t>(Access::read(Access::workspace(value), value)); })
      .def("rename", &Value::rename)
      .def("declare", &Value::declare)
      .def("indexed", indexed)
      .def("unary", [](const Value& value, const std::string& symbol) {
        return builder::apply_unary(core::parse_unary(symbol).value(), value);
      });
}

void bind_builders(nb::module_& module) {
  using builder::Builder;
  nb::class_<Builder>(module, "Builder")
      .def(nb::init<int, const std::string&>())
      .def(nb::init<const Model&>())
      .def("opset", [](const Builder& builder, const std::string& domain) { return builder.opset(domain); })
      .def("default_opset", [](const Builder& builder,
                               const std::string& domain) { return Access::workspace(builder)->default_opset(domain); })
      .def("inputs", &Builder::inputs)
      .def("outputs", &Builder::outputs)
      .def("results", &Builder::results)
      .def("find", &Builder::operator[])
      .def("input", &Builder::input)
      .def("constant", [](const Builder& builder, const Arg& value,
                          int dtype) { return builder.constant(value, static_cast<builder::DType>(dtype)); })
      .def("call",
           [](const Builder& builder, const std::string& name, const std::string& domain, int version,
              const Args& arguments, int outputs) {
             return builder.call({name, domain, version}, arguments, outputs);
           })
      .def("output", &Builder::output, nb::arg("name"), nb::arg("value"), nb::arg("type").none())
      .def("remove_output", &Builder::remove_output)
      .def("replace", &Builder::replace)
      .def("build", &Builder::build);
  module.def("binary", [](const std::string& symbol, const Arg& a, const Arg& b) {
    return builder::apply_binary(core::parse_binary(symbol).value(), a, b);
  });
  module.def("describe_operator", describe_operator);
  module.def("newest_opset", [](const std::string& domain) { return core::newest_opset(domain); });
  module.def("domain_of", [](const std::string& name) {
    return std::string(core::domain_of(core::find_op(core::kMlDomain, name)));
  });
  module.def("call_function", [](const std::string& domain, const std::string& name, const Arg& body,
                                 const Args& inputs) { return builder::Function(domain, name, body).call(inputs); });
}

// Python composes steps itself, and asks for each one only as it applies it.
void bind_flows(nb::module_& module) {
  using builder::Flow;
  using Outputs = std::vector<std::pair<std::string, std::optional<builder::Type>>>;
  nb::class_<Flow>(module, "Flow")
      .def(nb::init<int, const std::string&>())
      .def(nb::init<const Model&>())
      .def("values", &Flow::values, nb::rv_policy::copy)
      .def("with_values", &Flow::with_values)
      .def("find", &Flow::operator[])
      .def("fresh_name", &Flow::fresh_name)
      .def("build", &Flow::build)
      .def("input", [](const Flow& flow, const std::string& name,
                       const builder::Type& type) { return flow | builder::step::input(name, type); })
      .def("output", [](const Flow& flow, Outputs outputs) { return flow | builder::output_step(std::move(outputs)); })
      .def("select",
           [](const Flow& flow, const std::vector<int>& positions) { return flow | builder::step::select(positions); })
      .def("apply", [](const Flow& flow, const Arg& function) { return flow | builder::step::apply(function); })
      .def("call",
           [](const Flow& flow, const std::string& name, const std::string& domain, Args arguments, int outputs) {
             return flow | builder::OperatorStep{{name, domain}}.with(std::move(arguments), outputs);
           })
      .def_static("merge", &builder::merge);
}

}  // namespace

void bind_builder(nb::module_& module) {
  nb::module_ inner = module.def_submodule("builder");
  bind_arguments(inner);
  bind_values(inner);
  bind_builders(inner);
  bind_flows(inner);
}

}  // namespace onnxc::bindings
