// Checks handles and tensors as they come in from outside.
#include "api/document.h"

#include <algorithm>

#include "api/model_access.h"
#include "edit/edit.h"
#include "ir/elements.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void require_same_document(const Document* own, const Document* other, std::string_view what) {
  if (own == other) return;
  throw UsageError(cat("this ", what, " is from another view or editor; handles must stem from the same one"));
}

}  // namespace

Document::Document(const onnxc::Model& model) : shared_(model), model_(ModelAccess::read(model)), types_(model_) {}

Document::Document(std::shared_ptr<Model> model)
    : edited_(std::move(model)),
      model_(*edited_),
      surgery_(*edited_),
      types_(model_),
      pinned_at_start_(pinned_names_in_use(model_)) {}

Value& Document::target(const ValueView& value) const {
  require_same_document(this, value.handle_.document.get(), "value");
  Value& found = *value.handle_.target;
  if (has_been_erased(found)) throw UsageError(cat("the value ", quote(found.name), " has been erased"));
  return found;
}

Node& Document::target(const NodeView& node) const {
  require_same_document(this, node.handle_.document.get(), "node");
  Node& found = *node.handle_.target;
  if (found.is_erased()) throw UsageError(cat("this ", found.op_type(), " node has been erased"));
  return found;
}

Graph& Document::target(const GraphView& graph) const {
  require_same_document(this, graph.handle_.document.get(), "graph");
  if (has_been_erased(*graph.handle_.target)) throw UsageError("the node that held this body has been erased");
  return *graph.handle_.target;
}

// Erasing a node erases all in its bodies, so the nearest owner tells.
bool has_been_erased(const Graph& graph) { return graph.owner() && graph.owner()->is_erased(); }

bool has_been_erased(const Value& value) {
  if (value.producer()) return value.producer()->is_erased();
  if (has_been_erased(value.graph())) return true;
  const Values& inputs = value.graph().inputs();
  return !value.is_initializer() && std::find(inputs.begin(), inputs.end(), &value) == inputs.end();
}

TensorView view_of_tensor(const Tensor& tensor) {
  TensorView view{.element_type = static_cast<int>(tensor.type()), .shape = tensor.dims().to_vector()};
  if (tensor.type() == ElemType::string) {
    view.strings = tensor.strings();
    return view;
  }
  const auto held = std::make_shared<const std::pair<Tensor, Bytes>>(tensor, tensor.bytes());
  view.bytes = held->second.view;
  view.owner = held;
  return view;
}

Tensor tensor_from_view(const TensorView& view) {
  const auto type = static_cast<ElemType>(view.element_type);
  if (view.element_type <= 0 || view.element_type >= kElemTypeCount)
    throw UsageError(cat("there is no element type ", view.element_type));
  const std::optional<int64_t> count = element_count(view.shape);
  const bool fits = type == ElemType::string ? count == std::ssize(view.strings)
                                             : count && raw_byte_size(type, *count) == std::ssize(view.bytes);
  if (!fits)
    throw UsageError(cat("the data does not fill a tensor of ", to_string(type), '[', join(view.shape, ","), ']'));
  if (type == ElemType::string) return Tensor::from_strings(view.shape, view.strings);
  return Tensor::from_bytes(type, view.shape, std::vector<std::byte>(view.bytes.begin(), view.bytes.end()));
}

}  // namespace onnxc::core
