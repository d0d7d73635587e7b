// Converts Python's numbers, strings and lists to literals, and binds the holders of tensors and types.
#include "bindings/script_values.h"

#include "api/document.h"
#include "api/model_access.h"
#include "format/read.h"
#include "format/write.h"

namespace onnxc::bindings {
namespace {

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Appends in place, as an attribute may have a million items.
void append_script_item(core::Literal& list, nb::handle item) {
  using core::Category;
  int64_t whole = 0;
  const bool is_whole = nb::isinstance<nb::int_>(item) && nb::try_cast(nb::int_(item), whole);
  const Category category = nb::isinstance<nb::bool_>(item) ? Category::boolean
                            : nb::isinstance<nb::str>(item) ? Category::string
                            : is_whole                      ? Category::integer
                                                            : Category::real;
  if (list.size() > 0 && (category == Category::string) != (list.category == Category::string))
    throw Error("strings and numbers cannot be mixed");
  if (category == Category::real && list.category < category) list = core::Literal::list(list.as_reals());
  list.category = list.size() == 0 ? category : std::max(list.category, category);
  if (category == Category::string) return list.strings.push_back(nb::cast<std::string>(item));
  if (list.category == Category::real) return list.reals.push_back(static_cast<double>(nb::float_(item)));
  list.ints.push_back(category == Category::boolean ? nb::cast<bool>(item) : whole);
}

nb::object script_item(const core::Literal& literal, int64_t i) {
  if (literal.category == core::Category::boolean) return nb::bool_(literal.ints[i] != 0);
  if (literal.category == core::Category::integer) return nb::int_(literal.ints[i]);
  return literal.category == core::Category::real ? nb::cast(literal.reals[i]) : nb::cast(literal.strings[i]);
}

ScriptType script_tensor_type(int elem, const std::optional<nb::tuple>& shape) {
  core::Type type = core::Type::tensor(static_cast<core::ElemType>(elem));
  if (!shape) return {type};
  type.dims.emplace();
  for (const nb::handle dim : *shape) {
    type.dims->push_back(dim.is_none()                  ? core::Dim{}
                         : nb::isinstance<nb::str>(dim) ? core::Dim::named(nb::cast<std::string>(dim))
                                                        : core::Dim::of(nb::cast<int64_t>(dim)));
  }
  return {type};
}

ScriptType script_container_type(const std::string& kind, const ScriptType& inner, int key) {
  using enum core::TypeKind;
  core::Type type = core::Type::container(kind == "sequence"   ? sequence
                                          : kind == "optional" ? optional
                                                               : map,
                                          inner.type);
  type.elem = static_cast<core::ElemType>(key);
  return {type};
}

std::optional<std::vector<std::optional<int64_t>>> script_type_sizes(const ScriptType& held) {
  if (!held.type.dims) return std::nullopt;
  std::vector<std::optional<int64_t>> sizes;
  for (const core::Dim& dim : *held.type.dims) sizes.push_back(dim.size);
  return sizes;
}

ScriptAttribute read_script_attribute(const nb::bytes& message) {
  core::Model scratch;
  core::Attribute attribute = core::read_attribute(scratch, string_of(message));
  if (!attribute.graphs().empty()) throw Error("write a graph attribute as a nested function marked @graph()");
  return {std::move(attribute)};
}

std::map<std::string, ScriptTensor> script_weights(const Model& model) {
  std::map<std::string, ScriptTensor> weights;
  for (const core::Value* value : core::ModelAccess::read(model).graph().initializers()) {
    if (value->initializer()) weights[value->name] = {value->initializer()};
  }
  return weights;
}

}  // namespace

core::Operand script_operand(nb::handle constant) {
  if (constant.is_none()) return {};
  if (nb::isinstance<ScriptTensor>(constant)) return nb::cast<const ScriptTensor&>(constant).tensor;
  if (nb::isinstance<ScriptAttribute>(constant))
    return core::Operand::of(nb::cast<const ScriptAttribute&>(constant).attribute);
  if (nb::isinstance<ScriptType>(constant))
    return core::Operand::of(core::type_attribute("type", nb::cast<const ScriptType&>(constant).type));
  core::Literal literal;
  const bool is_list = nb::isinstance<nb::list>(constant);
  if (is_list) {
    for (const nb::handle item : constant) append_script_item(literal, item);
  } else {
    append_script_item(literal, constant);
  }
  literal.is_list = is_list;
  return literal;
}

nb::object script_constant(const core::Operand& operand) {
  if (operand.tensor) return nb::cast(ScriptTensor{operand.tensor});
  if (!operand.literal->is_list) return script_item(*operand.literal, 0);
  nb::list items;
  for (int64_t i = 0; i < operand.literal->size(); ++i) items.append(script_item(*operand.literal, i));
  return items;
}

void bind_script_values(nb::module_& module) {
  nb::class_<ScriptTensor>(module, "ScriptTensor")
      .def_static("from_view", [](const TensorView& view) { return ScriptTensor{core::tensor_from_view(view)}; })
      .def_static("from_message",
                  [](const nb::bytes& message) { return ScriptTensor{core::read_tensor(string_of(message))}; })
      .def("elem", [](const ScriptTensor& held) { return static_cast<int>(held.tensor.type()); })
      .def("dims", [](const ScriptTensor& held) { return held.tensor.dims().to_vector(); })
      .def("view", [](const ScriptTensor& held) { return core::view_of_tensor(held.tensor); })
      .def("message",
           [](const ScriptTensor& held) { return make_bytes([&] { return core::serialize(held.tensor); }); });
  nb::class_<ScriptType>(module, "ScriptType")
      .def_static("tensor", script_tensor_type, nb::arg("elem"), nb::arg("shape").none())
      .def_static("container", script_container_type)
      .def_static("from_message",
                  [](const nb::bytes& message) { return ScriptType{core::read_type(string_of(message))}; })
      .def("elem", [](const ScriptType& held) { return static_cast<int>(held.type.elem); })
      .def("sizes", script_type_sizes)
      .def("inner",
           [](const ScriptType& held) {
             return held.type.inner ? std::optional(ScriptType{*held.type.inner}) : std::nullopt;
           })
      .def("message", [](const ScriptType& held) { return make_bytes([&] { return core::serialize(held.type); }); });
  nb::class_<ScriptAttribute>(module, "ScriptAttribute").def_static("from_message", read_script_attribute);
  module.def("script_weights", script_weights);
}

}  // namespace onnxc::bindings
