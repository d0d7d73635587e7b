// Whether each tensor has the data that its shape needs. Only the indices of sparse tensors are read.
#include "check/checks.h"
#include "format/tensor_data.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// `indices` has one number for each value, or one for each axis of each value.
std::string fault_in_indices(const SparseTensor& sparse) {
  const Ints limits = sparse.indices.rank() == 1 ? Ints{*element_count(sparse.dims)} : sparse.dims;
  const Ints indices = sparse.indices.to_ints();
  int64_t previous = -1;
  for (int64_t entry = 0; entry < sparse.values.size(); ++entry) {
    int64_t flat = 0;
    for (size_t axis = 0; axis < limits.size(); ++axis) {
      const int64_t index = indices[entry * limits.size() + axis];
      if (index < 0 || index >= limits[axis])
        return cat("has the index ", index, " in entry ", entry, ", out of range");
      flat = flat * limits[axis] + index;
    }
    if (flat <= previous) return cat("has indices that do not ascend at entry ", entry);
    previous = flat;
  }
  return {};
}

}  // namespace

// A data file that is missing or short spoils many tensors, and is worth one message.
std::string TensorChecker::new_fault(const Tensor& tensor) {
  std::string fault = data_fault(tensor);
  if (fault.empty()) return fault;
  const std::string file = external_location(tensor);
  return file.empty() || bad_files_.insert(file).second ? fault : std::string();
}

std::string TensorChecker::new_fault(const SparseTensor& tensor) {
  const Tensor &values = tensor.values, &indices = tensor.indices;
  if (!values || values.rank() != 1) return "is sparse, so its values must be a list";
  if (!element_count(tensor.dims))
    return cat("has the shape [", join(tensor.dims, ","), "], which is negative or too large");
  for (const Tensor& part : {values, indices}) {
    if (!data_fault(part).empty()) return new_fault(part);
  }
  if (!indices) return values.size() == 0 ? "" : "has values, but no indices";
  if (indices.type() != ElemType::int64 ||
      (indices.dims() != Ints{values.size()} && indices.dims() != Ints{values.size(), std::ssize(tensor.dims)})) {
    return cat("has the indices ", to_string(indices.type()), '[', join(indices.dims(), ","), "], but needs int64[",
               values.size(), "] or int64[", values.size(), ',', tensor.dims.size(), ']');
  }
  return fault_in_indices(tensor);
}

void TensorChecker::check_initializers(const Graph& graph) {
  for (const Value* value : graph.initializers()) {
    const SparseTensor* sparse = value->sparse_initializer();
    const std::string fault = sparse ? new_fault(*sparse) : new_fault(value->initializer());
    if (!fault.empty()) findings_.add(Gravity::fatal, graph, cat("tensor ", quote(value->name), ' ', fault));
  }
}

void TensorChecker::check_attributes(const Node& node) {
  for (const Attribute& attribute : node.attributes()) {
    const auto check = [&](const auto& tensor) {
      const std::string fault = new_fault(tensor);
      if (!fault.empty()) findings_.add(Gravity::fatal, node, cat("the tensor in ", quote(attribute.name), ' ', fault));
    };
    if (attribute.tensor()) check(attribute.tensor());
    for (const Tensor& tensor : attribute.tensors()) check(tensor);
    for (const SparseTensor& tensor : attribute.sparse_tensors()) check(tensor);
  }
}

}  // namespace onnxc::core
