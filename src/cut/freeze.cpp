// Fits a given value to an input's declaration.
#include "cut/freeze.h"

#include <algorithm>
#include <cmath>

#include "ir/elements.h"
#include "ir/locate.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMostFilledElements = int64_t{1} << 28;

[[noreturn]] void fail_to_freeze(const Value& input, const std::string& why) {
  throw Error(diagnose(input.graph().model(), cat("cannot freeze ", quote(input.name), ", which is ",
                                                  to_string(*input.declared_type()), ": ", why)));
}

// Floats may round, as they do when written in decimal; integers must stay as they are.
Tensor with_type_of(const Value& input, const Tensor& content) {
  const ElemType type = input.declared_type()->elem;
  if (content.type() == type) return content;
  if (!is_numeric(type) || !is_numeric(content.type()))
    fail_to_freeze(input, cat("the value is ", to_string(content.type())));
  const std::vector<double> given = content.to_doubles();
  Tensor converted = is_float(content.type()) ? Tensor::from_doubles(type, content.dims(), given)
                                              : Tensor::from_ints(type, content.dims(), content.to_ints());
  const std::vector<double> held = converted.to_doubles();
  for (size_t i = 0; i < given.size(); ++i) {
    const bool fits = is_float(type) ? std::isfinite(held[i]) == std::isfinite(given[i]) : held[i] == given[i];
    if (!fits) fail_to_freeze(input, cat("that type cannot hold ", given[i]));
  }
  return converted;
}

Tensor filled_with(const Tensor& scalar, const Ints& dims, int64_t count) {
  if (scalar.type() == ElemType::string)
    return Tensor::from_strings(dims, std::vector(count, scalar.strings().front()));
  if (is_float(scalar.type()))
    return Tensor::from_doubles(scalar.type(), dims, std::vector(count, scalar.to_doubles()[0]));
  return Tensor::from_ints(scalar.type(), dims, Ints(count, scalar.to_ints()[0]));
}

Tensor with_shape_of(const Value& input, const Tensor& content) {
  if (!input.declared_type()->dims) return content;
  Ints dims;
  for (const Dim& dim : *input.declared_type()->dims) dims.push_back(std::max<int64_t>(dim.size.value_or(-1), -1));
  const auto admits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
  if (std::equal(dims.begin(), dims.end(), content.dims().begin(), content.dims().end(), admits)) return content;

  const auto open = std::find(dims.begin(), dims.end(), -1);
  const bool is_fixed = open == dims.end();
  if (!is_fixed) *open = 1;
  const int64_t count = element_count(dims).value_or(-1);
  if (is_fixed && content.rank() == 0 && !is_complex(content.type()) && count >= 0 && count <= kMostFilledElements) {
    return filled_with(content, dims, count);
  }
  if (!is_fixed && count > 0) *open = content.size() / count;
  if (content.rank() <= 1 && count >= 0 && element_count(dims) == content.size()) return content.reshaped(dims);
  fail_to_freeze(input, cat("the value has the shape [", join(content.dims(), ","), "]"));
}

}  // namespace

void freeze_input(Value& input, const Tensor& content) {
  Graph& graph = input.graph();
  const Type* type = input.declared_type();
  if (type && type->kind != TypeKind::tensor) fail_to_freeze(input, "only a tensor can be a constant");
  graph.set_initializer(&input, type ? with_shape_of(input, with_type_of(input, content)) : content);
  graph.remove_input(
      static_cast<int>(std::find(graph.inputs().begin(), graph.inputs().end(), &input) - graph.inputs().begin()));
  input.declared = nullptr;
}

void make_defaults_constant(Model& model) {
  Graph& graph = model.graph();
  for (int i = static_cast<int>(graph.inputs().size()) - 1; i >= 0; --i) {
    Value* input = graph.inputs()[i];
    if (!input->is_initializer()) continue;
    graph.remove_input(i);
    input->declared = nullptr;
  }
}

}  // namespace onnxc::core
