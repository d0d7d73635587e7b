// Operators whose kernel, on some runtimes, is slower than the same computation written out.
#include "rewrite/rules/slow_kernels.h"

#include <algorithm>
#include <cmath>

#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr std::string_view kSumBeforeNormalization = "sum-before-normalization";
constexpr std::string_view kExpandSoftmax = "expand-softmax";
constexpr std::string_view kExpandPrelu = "expand-prelu";

// By the operator, or by the start of one that is written out.
bool is_only_normalized(const Value* value) {
  const auto is_read_by = [&](Op op) { return !readers_of(value, op, value->graph()).empty(); };
  return value->use_count() == 1 ? is_read_by(Op::LayerNormalization)
                                 : value->use_count() == 2 && is_read_by(Op::ReduceMean) && is_read_by(Op::Sub);
}

// LayerNormalization(Add(a, b)) -> LayerNormalization(Sum(a, b)), which a runtime does not fuse into a slower kernel
// Sound: the same addition.
bool sum_before_normalization(Rewriter& rw, Node& add) {
  return is_wanted_as_sum(rw, add) && rw.replace(add, rw.emit(Op::Sum, add.inputs()));
}

// Softmax(x) along an inner axis -> e / ReduceSum(e), with e = Exp(x - ReduceMax(x)), which need no transposing
// Sound: the operator's definition.
bool expand_softmax(Rewriter& rw, Node& softmax) {
  Value* x = softmax.input(0);
  const std::optional<int> axis = axis_of(rw, softmax);
  if (!axis || !is_softmax_wanted_expanded(rw, x, *axis) || !tolerates_rounding(rw, softmax)) return false;
  Value* powers = rw.emit(Op::Exp, {rw.emit(Op::Sub, {x, rw.reduce(Op::ReduceMax, x, {*axis}, true)})});
  return rw.replace(softmax, rw.emit(Op::Div, {powers, rw.reduce(Op::ReduceSum, powers, {*axis}, true)}));
}

// PRelu(x, a) -> Max(x, a x), or else Relu(x) + Min(x, 0) a
// Sound: with a <= 1, a x is the larger just where x is negative. Of the two terms one is zero, as the slopes are
// finite.
bool expand_prelu(Rewriter& rw, Node& prelu) {
  Value* x = prelu.input(0);
  const Tensor slopes = prelu.input(1)->constant();
  if (!slopes || !broadcasts_into(rw, prelu.input(1), x) || !is_prelu_wanted_expanded(rw, x, slopes)) return false;
  if (Value* maximum = prelu_as_maximum(rw, x, slopes)) return rw.replace(prelu, maximum);
  Value* negative = rw.emit(Op::Min, {x, rw.scalar(ElemType::float32, 0)});
  return rw.replace(prelu, rw.emit(Op::Add, {rw.emit(Op::Relu, {x}), rw.emit(Op::Mul, {negative, prelu.input(1)})}));
}

// PRelu(x, a) with one slope for all channels -> LeakyRelu(x)
// Sound: the operators' definitions.
bool simplify_prelu(Rewriter& rw, Node& prelu) {
  Value* x = prelu.input(0);
  const std::optional<double> slope = prelu.input(1)->is_constant() ? uniform_value(rw, prelu.input(1)) : std::nullopt;
  if (!slope || rw.type(x) != ElemType::float32 || !broadcasts_into(rw, prelu.input(1), x)) return false;
  return rw.replace(prelu, rw.emit(Op::LeakyRelu, {x}, {{"alpha", static_cast<float>(*slope)}}));
}

}  // namespace

bool is_wanted_as_sum(const Rewriter& rw, const Node& addition) {
  const auto is_stream = [&](const Value* value) { return rw.rank(value) == 3 && !value->is_constant(); };
  // Before opset 8 Sum does not broadcast.
  return std::all_of(addition.inputs().begin(), addition.inputs().end(), is_stream) && rw.opset() >= 8 &&
         rw.type(addition.output()) == ElemType::float32 && is_only_normalized(addition.output()) &&
         rw.would_choose(kSumBeforeNormalization, "residual", Gain::likely);
}

bool is_softmax_wanted_expanded(const Rewriter& rw, const Value* data, int axis) {
  const int64_t size = constant_dim(rw, data, axis).value_or(0);
  if (size < 2 || axis + 1 == rw.rank(data) || rw.opset() < 13 || rw.type(data) != ElemType::float32) return false;
  if (rw.producer(data, Op::DequantizeLinear)) return false;  // A runtime may have a quantized Softmax.
  // The written form loops over the axes that follow, and is slow if they hold only a few elements.
  constexpr int64_t kLongRow = 32;
  const Shape& shape = *rw.shape(data);
  const bool has_long_rows = product({shape.begin() + axis + 1, shape.end()}).constant().value_or(kLongRow) >= kLongRow;
  return rw.may_round() && rw.would_choose(kExpandSoftmax, cat("axis ", axis, " of size ", size),
                                           has_long_rows ? Gain::likely : Gain::unlikely);
}

bool is_prelu_wanted_expanded(const Rewriter& rw, const Value* data, const Tensor& slopes) {
  if (rw.type(data) != ElemType::float32 || rw.opset() < 8 || slopes.size() < 2) return false;
  const std::vector<double> numbers = slopes.to_doubles();
  return std::all_of(numbers.begin(), numbers.end(), [](double slope) { return std::isfinite(slope); }) &&
         rw.would_choose(kExpandPrelu, cat(slopes.size(), " slopes"), Gain::likely);
}

Value* prelu_as_maximum(Rewriter& rw, Value* x, const Tensor& slopes) {
  const std::vector<double> numbers = slopes.to_doubles();
  // A slope of 0 would make NaN of a positive infinity.
  const bool suit = std::all_of(numbers.begin(), numbers.end(), [](double slope) { return slope <= 1 && slope != 0; });
  return suit && rw.opset() >= 8 ? rw.emit(Op::Max, {x, rw.emit(Op::Mul, {x, rw.constant(slopes)})}) : nullptr;
}

Rules rules_for_slow_kernels() {
  return {
      {"simplify-prelu",
       "Turns a PRelu with one slope into LeakyRelu",
       Exactness::rounding,
       {Op::PRelu},
       simplify_prelu},
      {kExpandPrelu, "Writes PRelu out", Exactness::rounding, {Op::PRelu}, expand_prelu, Stage::finish},
      {kExpandSoftmax,
       "Writes out a Softmax along another axis than the last",
       Exactness::rounding,
       {Op::Softmax},
       expand_softmax,
       Stage::finish},
      {kSumBeforeNormalization,
       "Writes the Add before a layer normalization as Sum, so that the runtime does not fuse them",
       Exactness::bitwise,
       {Op::Add},
       sum_before_normalization,
       Stage::finish},
  };
}

}  // namespace onnxc::core
