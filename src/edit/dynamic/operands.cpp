// Repairs operands that were repeated to match a freed axis of another operand, such as a class token or a mask.
//
// If all slices of such an operand along that axis are provably equal, one of them is enough: it is broadcast, or
// expanded to the size that the axis has at run time.
#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "edit/dynamic/trace.h"
#include "ops/traits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int kMostNarrowedNodes = 64;

// The first slice along `axis`, if the others equal it.
Tensor only_slice(const Tensor& tensor, int axis) {
  if (tensor.size() == 0 || bit_width(tensor.type()) < 8 || bit_width(tensor.type()) % 8 != 0) return {};
  Ints dims = tensor.dims();
  const int64_t copies = std::exchange(dims[axis], 1);
  const int64_t length = *element_count(std::span(dims).subspan(axis)) * bit_width(tensor.type()) / 8;
  const Bytes bytes = tensor.bytes();
  std::vector<std::byte> kept;
  for (const std::byte* block = bytes.view.data(); block < bytes.view.data() + bytes.view.size();
       block += copies * length) {
    if (std::memcmp(block, block + length, (copies - 1) * length) != 0) return {};
    kept.insert(kept.end(), block, block + length);
  }
  return Tensor::from_bytes(tensor.type(), std::move(dims), std::move(kept));
}

// Computes one slice of a value that is the same all along an axis. Axes count from the back, as in broadcasting.
class Narrower {
 public:
  explicit Narrower(Trace& trace) : trace_(trace) {}

  // Null if the slices may differ.
  Value* narrow(Value* value, int back) {
    const std::optional<Shape>& shape = trace_.fact(value).shape;
    if (!shape) return nullptr;
    const int axis = static_cast<int>(shape->size()) - back;
    if (axis < 0 || (*shape)[axis] == 1) return value;
    if (const Tensor tensor = value->constant()) {
      const Tensor slice = only_slice(tensor, axis);
      return slice ? trace_.constant(slice) : nullptr;
    }
    if (!value->producer() || value->producer()->output_count() != 1 || ++visited_ > kMostNarrowedNodes) return nullptr;
    const Node& node = *value->producer();
    Values inputs = node.inputs();
    return narrow_inputs(node, back, axis, inputs) ? trace_.emit(node.op(), inputs, node.attributes()) : nullptr;
  }

 private:
  bool narrow_inputs(const Node& node, int back, int axis, Values& inputs) {
    const auto narrows = [&](Value*& input, int its_back) { return (input = narrow(input, its_back)) != nullptr; };
    if (is_unary_elementwise(node.op()) || is_broadcasting(node.op())) {
      return std::all_of(inputs.begin(), inputs.end(), [&](Value*& input) { return narrows(input, back); });
    }
    const int rank = axis + back, first_rank = trace_.fact(node.input(0)).rank().value_or(-1);
    if (first_rank < 0) return false;
    switch (node.op()) {
      case Op::ConstantOfShape:
        return set_entry_to_one(inputs[0], back);
      case Op::Expand:
      case Op::Tile:
        return inputs.size() == 2 && narrows(inputs[0], back) && set_entry_to_one(inputs[1], back);
      case Op::Transpose: {
        const std::optional<Ints> permutation = op::Transpose(node).permutation(rank);
        return permutation && narrows(inputs[0], rank - static_cast<int>((*permutation)[axis]));
      }
      case Op::Unsqueeze: {
        const Ints added = normalize_axes(op::Squeeze(node).axes().value_or(Ints()), rank).value_or(Ints());
        const auto behind = std::count_if(added.begin(), added.end(), [&](int64_t other) { return other > axis; });
        return !added.empty() && narrows(inputs[0], back - static_cast<int>(behind));
      }
      case Op::Gather: {
        const int indices_back = back - (first_rank - 1);
        return inputs.size() == 2 && int_attribute(node, "axis") == 0 && indices_back > 0 &&
               narrows(inputs[1], indices_back);
      }
      case Op::MatMul:
        return inputs.size() == 2 && back > 1 && trace_.fact(inputs[1]).rank() == 2 && narrows(inputs[0], back);
      default:
        return false;
    }
  }

  bool set_entry_to_one(Value*& list, int back) {
    std::optional<Shape> entries = trace_.fact(list).elements;
    if (!entries) return false;
    if (back <= std::ssize(*entries)) (*entries)[entries->size() - back] = 1;
    list = trace_.list_of(*entries);
    return true;
  }

  Trace& trace_;
  int visited_ = 0;
};

// For an axis such as batch*rows: what `value` holds for one sample, repeated for each. Null if the samples may differ.
Value* repeat_per_sample(Trace& trace, Value* value, int back, const Factors& factors) {
  const std::optional<Blocks> blocks = trace.blocks(factors);
  std::optional<Ints> dims = trace.fact(value).constant_shape();
  if (!blocks || !dims || element_count(*dims).value_or(0) == 0) return nullptr;
  const size_t axis = dims->size() - back;
  const Ints split{*element_count(std::span(*dims).first(axis)) * blocks->outer, blocks->former,
                   blocks->inner * *element_count(std::span(*dims).subspan(axis + 1))};
  const Tensor whole = value->constant(), slice = whole ? only_slice(whole.reshaped(split), 1) : Tensor();
  if (!slice && blocks->former != 1) return nullptr;
  Value* sample = slice ? trace.constant(slice) : trace.reshape(value, split);
  (*dims)[axis] = -1;
  return trace.reshape(trace.emit(Op::Expand, {sample, trace.list_of({blocks->size, 1})}), *dims);
}

// A Resize to the size that a freed axis had, as of a pooled summary or of position embeddings, gets its new size.
Value* resize_again(Trace& trace, Value* value, int back, Expr size) {
  const Node* resize = value->producer_if(Op::Resize);
  std::optional<Shape> sizes = resize ? trace.fact(resize->input(3)).elements : std::nullopt;
  if (!sizes || back > std::ssize(*sizes) || trace.is_batch(size) || resize->attribute("axes") ||
      !op::Resize(*resize).stretches())
    return nullptr;
  (*sizes)[sizes->size() - back] = size;
  Values inputs = resize->inputs();
  inputs[3] = trace.list_of(*sizes);
  return trace.emit(Op::Resize, inputs, resize->attributes());
}

// Makes the axis of operand `i` fit the product of `factors`, if it has the number that this used to be.
void fit_operand(Trace& trace, Node& node, int i, int back, const Factors& factors, bool broadcasts) {
  const Expr size = product(factors);
  const std::optional<Shape>& shape = trace.fact(node.input(i)).shape;
  if (!shape || back > std::ssize(*shape) || !trace.is_freed(size)) return;
  const Expr own = (*shape)[shape->size() - back];
  if (own != trace.former(size) || (broadcasts && own == 1)) return;
  if (node.input(i)->is_input() && !node.input(i)->graph().owner()) {
    trace.refuse(cat("the input ", quote(node.input(i)->name), " still has ", to_string(own),
                     " where another operand has ", to_string(size)));
  }
  Value* const operand = node.input(i);
  Value* fitted = resize_again(trace, operand, back, size);
  if (Value* slice = fitted ? nullptr : Narrower(trace).narrow(operand, back)) {
    Shape target(back, 1);
    target.front() = size;
    fitted = broadcasts ? slice : trace.emit(Op::Expand, {slice, trace.list_of(target)});
  }
  if (!fitted) fitted = repeat_per_sample(trace, operand, back, factors);
  if (!fitted) {
    trace.refuse(cat(quote(operand->name), " has ", to_string(own), " where another operand has ", to_string(size),
                     ", and may differ along that axis"));
  }
  trace.set_factors(fitted, size, factors);
  trace.inherit_factors(operand, fitted);
  node.set_input(i, fitted);
}

// Fits the operands to each other on the axes from `first_back` on, but for `free_back`.
void fit_to_each_other(Trace& trace, Node& node, int first_back, int free_back, bool broadcasts) {
  std::map<int, Factors> freed;
  for (const Value* operand : node.inputs()) {
    const Shape shape = trace.fact(operand).shape.value_or(Shape());
    for (int back = first_back; back <= std::ssize(shape); ++back) {
      const int axis = static_cast<int>(shape.size()) - back;
      if (back != free_back && trace.is_freed(shape[axis])) freed.emplace(back, trace.factors(operand, axis));
    }
  }
  for (const auto& [back, factors] : freed) {
    for (int i = 0; i < node.input_count(); ++i) fit_operand(trace, node, i, back, factors, broadcasts);
  }
}

// The lengths are [batch]; the initial states are [directions, batch, hidden], or have the batch first.
void fit_recurrent_states(Trace& trace, Node& node) {
  const bool batch_first = flag_attribute(node, "layout");
  const Factors batch = trace.factors(node.input(0), batch_first ? 0 : 1);
  fit_operand(trace, node, 4, 1, batch, false);
  for (const int state : {5, 6}) fit_operand(trace, node, state, batch_first ? 3 : 2, batch, false);
}

}  // namespace

bool broadcasts_operands(const Node& node) {
  return node.opset() >= 8 || !(node.is(Op::Sum) || node.is(Op::Mean) || node.is(Op::Max) || node.is(Op::Min));
}

void repair_operands(Trace& trace, Node& node) {
  if (is_broadcasting(node.op())) return fit_to_each_other(trace, node, 1, 0, broadcasts_operands(node));
  if (node.is(Op::MatMul)) return fit_to_each_other(trace, node, 3, 0, true);
  const std::optional<Shape> first = trace.fact(node.input(0)).shape;
  if (!first) return;
  const int rank = static_cast<int>(first->size());
  if (node.is(Op::Concat) || node.is(Op::GatherElements) || node.is(Op::ScatterElements) || node.is(Op::Scatter)) {
    const std::optional<int> axis = normalize_axis(int_attribute(node, "axis"), rank);
    if (axis) fit_to_each_other(trace, node, 1, rank - *axis, false);
  } else if (node.is(Op::Gemm) && rank == 2) {
    fit_operand(trace, node, 2, 2, trace.factors(node.input(0), node.int_attribute("transA", 0) != 0 ? 1 : 0), true);
  } else if (node.is(Op::Attention) && rank > 0) {
    fit_operand(trace, node, 3, 4, trace.factors(node.input(0), 0), true);
  } else if ((node.is(Op::LSTM) || node.is(Op::GRU) || node.is(Op::RNN)) && rank == 3) {
    fit_recurrent_states(trace, node);
  }
}

}  // namespace onnxc::core
