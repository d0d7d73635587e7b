// Checks the sizes that a user gives against the inputs' declarations, then writes them wherever their names stand.
#include "passes/bind_sizes.h"

#include <algorithm>
#include <set>

#include "ir/locate.h"
#include "ir/walk.h"
#include "shape/fact.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct BoundSize {
  int64_t size;
  std::string source;  // For messages: "by the shape of 'x'".
};
using BoundSizes = std::map<std::string, BoundSize>;

void collect_dim_names(const Type* type, std::set<std::string>& names) {
  for (; type; type = type->inner.get()) {
    for (const Dim& dim : type->dims.value_or(std::vector<Dim>())) {
      if (has_name(dim)) names.insert(*dim.name);
    }
  }
}

void require_known_dims(const Model& model, const InputSizes& sizes) {
  std::set<std::string> names;
  for (const Value* input : model.graph().true_inputs()) collect_dim_names(input->declared_type(), names);
  for (const auto& [name, size] : sizes.dims) {
    if (size < 0) throw UsageError(cat("the size of dimension ", quote(name), " cannot be ", size));
    if (names.contains(name)) continue;
    const std::string hint =
        names.empty() ? "; none has a named dimension" : suggest(name, {names.begin(), names.end()});
    throw Error(diagnose(model, cat("no input has a dimension ", quote(name), hint)));
  }
}

Value& input_to_bind(const Model& model, const std::string& name) {
  std::vector<std::string> names;
  for (Value* input : model.graph().true_inputs()) {
    if (input->name == name) return *input;
    names.push_back(input->name);
  }
  throw Error(diagnose(model, cat("the model has no input ", quote(name), suggest(name, names))));
}

// Checks `shape` against what `input` declares, and binds the names that it meets.
void bind_input_names(const Model& model, const Value& input, const Ints& shape, BoundSizes& bound) {
  const Type* type = input.declared_type();
  const auto refuse = [&](const std::string& cause) {
    const std::string declared = type ? cat(", which is ", to_string(*type), ",") : "";
    throw Error(diagnose(
        model, cat("input ", quote(input.name), declared, " cannot have the shape [", join(shape, ","), "]: ", cause)));
  };
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; })) {
    throw UsageError(cat("the shape [", join(shape, ","), "] for input ", quote(input.name), " has a negative size"));
  }
  if (!type || (type->kind != TypeKind::tensor && type->kind != TypeKind::sparse_tensor))
    return refuse("it is not a tensor");
  if (!type->dims) return;
  if (type->dims->size() != shape.size()) refuse(cat("its rank is ", type->dims->size(), ", not ", shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& dim = (*type->dims)[axis];
    if (dim.size && *dim.size >= 0 && *dim.size != shape[axis]) refuse(cat("axis ", axis, " is fixed at ", *dim.size));
    if (!has_name(dim)) continue;
    const BoundSize here{shape[axis], cat("by axis ", axis, " of ", quote(input.name))};
    const BoundSize& first = bound.try_emplace(*dim.name, here).first->second;
    if (first.size != here.size) refuse(cat(quote(*dim.name), " is set to ", first.size, " ", first.source));
  }
}

// Returns whether anything changed.
bool bind_type(Type& type, const BoundSizes& bound) {
  bool changed = false;
  for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
    Dim& dim = (*type.dims)[axis];
    const auto found = dim.name ? bound.find(*dim.name) : bound.end();
    if (found == bound.end()) continue;
    dim = {found->second.size, std::nullopt, dim.extras};
    changed = true;
  }
  if (!type.inner) return changed;
  Type inner = *type.inner;
  if (!bind_type(inner, bound)) return changed;
  type.inner = std::make_shared<const Type>(std::move(inner));
  return true;
}

void bind_declaration(DeclarationPtr& declared, const BoundSizes& bound) {
  if (!declared || !declared->type) return;
  Type type = *declared->type;
  if (bind_type(type, bound)) declared = declare(std::move(type), declared);
}

void bind_graph(Graph& graph, const BoundSizes& bound) {
  for (Value* value : graph.inputs()) bind_declaration(value->declared, bound);
  for (Value* value : graph.initializers()) bind_declaration(value->declared, bound);
  for (const Node& node : graph.nodes()) {
    for (Value* value : node.outputs()) {
      if (value) bind_declaration(value->declared, bound);
    }
  }
  for (int i = 0; i < graph.output_count(); ++i) bind_declaration(graph.port(i).declared, bound);
  for (StrayDeclaration& stray : graph.stray_declarations) bind_declaration(stray.declared, bound);
}

void declare_input_shape(Value& input, const Ints& shape) {
  Type type = *input.declared_type();
  std::vector<Dim> dims = type.dims.value_or(std::vector<Dim>(shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) dims[axis] = {shape[axis], std::nullopt, dims[axis].extras};
  type.dims = std::move(dims);
  input.declared = declare(std::move(type), input.declared);
}

void require_fitting_default(const Model& model, const Value& input) {
  const Type* type = input.declared_type();
  if (!input.initializer() || !type || !type->dims) return;
  const Ints& dims = input.initializer().dims();
  const auto fits = [](const Dim& dim, int64_t size) { return dim.size.value_or(-1) < 0 || dim.size == size; };
  if (std::equal(type->dims->begin(), type->dims->end(), dims.begin(), dims.end(), fits)) return;
  throw Error(diagnose(model, cat("input ", quote(input.name), " cannot be ", to_string(*type),
                                  ": its default value has the shape [", join(dims, ","), "]")));
}

}  // namespace

void bind_sizes(Model& model, const InputSizes& sizes) {
  if (sizes.dims.empty() && sizes.shapes.empty()) return;
  require_known_dims(model, sizes);
  BoundSizes bound;
  for (const auto& [name, size] : sizes.dims) bound[name] = {size, "by name"};
  for (const auto& [name, shape] : sizes.shapes) bind_input_names(model, input_to_bind(model, name), shape, bound);
  for (const auto& [name, shape] : sizes.shapes) declare_input_shape(input_to_bind(model, name), shape);
  // A function's dimension names are its own.
  for_each_graph(model.graph(), [&](Graph& graph) { bind_graph(graph, bound); });
  for (const Value* input : model.graph().true_inputs()) require_fitting_default(model, *input);
}

}  // namespace onnxc::core
