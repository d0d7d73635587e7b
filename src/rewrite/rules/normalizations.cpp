// Normalizations and Softmax that were written out, back into their standard operators.
//
// Each is recognised without its scale and shift and given neutral ones; fold-affine then absorbs those that follow.
//
// Nothing becomes a GroupNormalization. The standard defines its variance as E[x^2] - E[x]^2, which cancels on a flat
// image, where the InstanceNormalization that exporters write is accurate.
#include <algorithm>
#include <cmath>

#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/slow_kernels.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

struct Reduced {
  Value* data;
  Ints axes;
};

// The operand of a reduction that keeps its axes, so that its result broadcasts back to the right places.
std::optional<Reduced> reduced_by(const Rewriter& rw, const Value* value, Op op) {
  const Node* node = rw.producer(value);
  const bool fits = node && (node->is(op) || (op == Op::ReduceMean && node->is(Op::GlobalAveragePool)));
  const auto axes = fits && op::Reduce(*node).keep_dims() ? axes_reduced_by(rw, *node) : std::nullopt;
  return axes && !axes->empty() ? std::optional(Reduced{node->input(0), *axes}) : std::nullopt;
}

// The x of x - reduce(x) over `axes`.
Value* centred_operand(const Rewriter& rw, const Value* value, Op reduction, const Ints& axes) {
  const Node* sub = rw.producer(value, Op::Sub);
  const std::optional<Reduced> centre = sub ? reduced_by(rw, sub->input(1), reduction) : std::nullopt;
  return centre && centre->data == sub->input(0) && centre->axes == axes ? centre->data : nullptr;
}

// data / Sqrt(ReduceMean(data ** 2) + epsilon), data * (...) ** -0.5, or data * (scale / Sqrt(...)).
struct RootMeanSquare : Reduced {
  double epsilon;
  Value* scale;  // What the result is multiplied by, if anything.
};

std::optional<RootMeanSquare> divided_by_rms(const Rewriter& rw, const Node& root) {
  for (const auto& [data, other] : both_orders(root)) {
    const Node* quotient = root.is(Op::Mul) ? rw.sole_producer(other, Op::Div) : nullptr;
    const Node* power = rw.producer(quotient ? quotient->input(1) : other);
    const double exponent = !power                ? 0
                            : power->is(Op::Sqrt) ? 0.5
                            : power->is(Op::Pow)  ? scalar_beside(rw, power->input(1), power->input(0)).value_or(0)
                                                  : 0;
    if (exponent == (root.is(Op::Div) || quotient ? 0.5 : -0.5)) {
      const auto [mean, epsilon] = as_offset(rw, power->input(0)).value_or(std::pair(power->input(0), 0.0));
      const std::optional<Reduced> squares = reduced_by(rw, mean, Op::ReduceMean);
      if (squares && epsilon >= 0 && squared_operand(rw, squares->data) == data)
        return RootMeanSquare{{data, squares->axes}, epsilon, quotient ? quotient->input(0) : nullptr};
    }
    if (root.is(Op::Div)) break;
  }
  return std::nullopt;
}

Value* filled(Rewriter& rw, ElemType type, const Ints& dims, double number) {
  return rw.constant(Tensor::from_doubles(type, dims, std::vector<double>(*element_count(dims), number)));
}

bool replace_scaled(Rewriter& rw, Node& root, Value* normalized, const RootMeanSquare& rms) {
  return rw.replace(root, rms.scale ? rw.emit(Op::Mul, {normalized, rms.scale}) : normalized);
}

// LayerNormalization and RMSNormalization take a run of last axes, and a scale of that shape.
bool replace_by_normalization(Rewriter& rw, Node& root, Op op, Value* x, const RootMeanSquare& rms) {
  constexpr int64_t kMaxScaleSize = 1 << 16;
  const Shape& shape = *rw.shape(rms.data);
  const int64_t count = std::ssize(rms.axes);
  if (rms.axes != iota(count, std::ssize(shape) - count)) return rw.decline("the reduced axes are not the last ones");
  const std::optional<Ints> dims = constants_of(Shape(shape.end() - count, shape.end()));
  const int64_t size = dims ? element_count(*dims).value_or(0) : 0;
  const bool has_scale = rms.scale && rw.shape(rms.scale) == Shape(shape.end() - count, shape.end()) &&
                         std::all_of(shape.end() - count, shape.end(), is_positive);
  if (!has_scale && (size < 1 || size > kMaxScaleSize))
    return rw.decline("the reduced axes have no known, moderate size");
  // Their statistics are computed in float, whatever the type.
  if (!is_common_float(rw.type(x))) return false;
  if (!rw.can_use(op)) return rw.decline(op == Op::LayerNormalization ? "it needs opset 17" : "it needs opset 23");
  if (!tolerates_rounding(rw, root)) return false;
  const Attributes attributes{{"axis", -count}, {"epsilon", static_cast<float>(rms.epsilon)}};
  if (has_scale) return rw.replace(root, rw.emit(op, {x, rms.scale}, attributes));
  return replace_scaled(rw, root, rw.emit(op, {x, filled(rw, rw.type(x), *dims, 1)}, attributes), rms);
}

// A fused kernel may find no variance in numbers that differ in their last bits, and would then divide by zero.
bool has_epsilon(Rewriter& rw, const RootMeanSquare& rms) {
  return static_cast<float>(rms.epsilon) > 0 || rw.decline("without an epsilon, the fused kernel may divide by zero");
}

// d / Sqrt(ReduceMean(d ** 2) + epsilon) with d = x - ReduceMean(x) -> LayerNormalization(x)
// Sound: the operator's definition.
bool fuse_layer_norm(Rewriter& rw, Node& root) {
  const std::optional<RootMeanSquare> rms = divided_by_rms(rw, root);
  Value* x = rms ? centred_operand(rw, rms->data, Op::ReduceMean, rms->axes) : nullptr;
  return x && has_epsilon(rw, *rms) && replace_by_normalization(rw, root, Op::LayerNormalization, x, *rms);
}

// the same over all axes after the channels -> InstanceNormalization(x)
// Sound: the operator's definition.
bool fuse_instance_norm(Rewriter& rw, Node& root) {
  const std::optional<RootMeanSquare> rms = divided_by_rms(rw, root);
  Value* x = rms ? centred_operand(rw, rms->data, Op::ReduceMean, rms->axes) : nullptr;
  if (!x || rms->axes.front() != 2 || rms->axes != iota(*rw.rank(x) - 2, 2) || !is_common_float(rw.type(x)))
    return false;
  if (!has_epsilon(rw, *rms)) return false;
  if (std::ranges::count(*rw.shape(x), 0) > 0) return rw.decline("a runtime's kernel may crash on an empty image");
  const int64_t channels = constant_dim(rw, x, 1).value_or(0);
  if (channels < 1 || 8 * channels > rw.growth_limit()) return false;
  if (rms->axes.size() == 1 && constant_dim(rw, x, 2) && rw.target().avoids("instance-norm-of-last-axis")) return false;
  if (rw.type(x) == ElemType::float16 && !std::all_of(rw.shape(x)->begin(), rw.shape(x)->end(), is_positive) &&
      rw.target().avoids("empty-float16-instance-norm")) {
    return rw.decline("the target's float16 kernel crashes on an empty tensor");
  }
  if (!tolerates_rounding(rw, root)) return false;
  const Values inputs{x, filled(rw, rw.type(x), {channels}, 1), filled(rw, rw.type(x), {channels}, 0)};
  return replace_scaled(
      rw, root, rw.emit(Op::InstanceNormalization, inputs, {{"epsilon", static_cast<float>(rms->epsilon)}}), *rms);
}

// x / Sqrt(ReduceMean(x ** 2) + epsilon) -> RMSNormalization(x)
// Sound: the operator's definition.
bool fuse_rms_norm(Rewriter& rw, Node& root) {
  const std::optional<RootMeanSquare> rms = divided_by_rms(rw, root);
  return rms && replace_by_normalization(rw, root, Op::RMSNormalization, rms->data, *rms);
}

// Exp(d) / ReduceSum(Exp(d)) -> Softmax(x), and d - Log(ReduceSum(Exp(d))) -> LogSoftmax(x), with d = x - ReduceMax(x)
// Sound: the operators' definitions. Without the maximum the written form overflows where the operator does not.
bool fuse_softmax(Rewriter& rw, Node& root) {
  const Node* log = root.is(Op::Sub) ? rw.producer(root.input(1), Op::Log) : nullptr;
  if (root.is(Op::Sub) && !log) return false;
  const std::optional<Reduced> sum = reduced_by(rw, log ? log->input(0) : root.input(1), Op::ReduceSum);
  const Node* exp = sum && sum->axes.size() == 1 ? rw.producer(sum->data, Op::Exp) : nullptr;
  if (!exp || root.input(0) != (log ? exp->input(0) : exp->output())) return false;
  Value* x = centred_operand(rw, exp->input(0), Op::ReduceMax, sum->axes);
  if (!x) return rw.decline("the maximum is not subtracted first, so large inputs give NaN here and not in Softmax");
  if (!is_computable_float(rw.type(x))) return false;
  if (log && rw.type(x) == ElemType::float64) return rw.decline("kernels for doubles give numbers beside a NaN");
  if (rw.opset() < 13 && sum->axes[0] + 1 != rw.rank(x))
    return rw.decline("before opset 13 Softmax takes only the last axes");
  if (!log && is_softmax_wanted_expanded(rw, x, static_cast<int>(sum->axes[0]))) return false;
  if (!tolerates_rounding(rw, root)) return false;
  return rw.replace(root, rw.emit(log ? Op::LogSoftmax : Op::Softmax, {x}, {{"axis", sum->axes[0]}}));
}

// LayerNormalization(x, 1) * g -> LayerNormalization(x, g), and the same for a bias, constant or not
// Sound: the operators' definitions, for an operand that has the shape of the normalized axes.
bool absorb_normalization_operands(Rewriter& rw, Node& root) {
  for (const auto& [normalized, operand] : both_orders(root)) {
    const Node* norm = rw.sole_producer(normalized);
    if (!norm || !(norm->is(Op::LayerNormalization) || (norm->is(Op::RMSNormalization) && root.is(Op::Mul)))) continue;
    const std::optional<int> axis = axis_of(rw, *norm);
    if (!axis || norm->input(2) || has_further_results(*norm) ||
        (root.is(Op::Mul) && uniform_value(rw, norm->input(1)) != 1.0))
      continue;
    const Shape& shape = *rw.shape(norm->input(0));
    if (rw.shape(operand) != Shape(shape.begin() + *axis, shape.end()) || rw.type(operand) != rw.type(norm->input(1)))
      continue;
    Values inputs{norm->input(0), norm->input(1), nullptr};
    inputs[root.is(Op::Mul) ? 1 : 2] = operand;
    return rw.replace(root, rw.rebuild(*norm, std::move(inputs)).output());
  }
  return false;
}

}  // namespace

Rules rules_for_normalizations() {
  return {
      {"fuse-instance-norm",
       "Recognises InstanceNormalization",
       Exactness::rounding,
       {Op::Div, Op::Mul},
       fuse_instance_norm},
      {"fuse-layer-norm", "Recognises LayerNormalization", Exactness::rounding, {Op::Div, Op::Mul}, fuse_layer_norm},
      {"fuse-rms-norm", "Recognises RMSNormalization", Exactness::rounding, {Op::Div, Op::Mul}, fuse_rms_norm},
      {"fuse-softmax", "Recognises Softmax and LogSoftmax", Exactness::rounding, {Op::Div, Op::Sub}, fuse_softmax},
      {"absorb-normalization-operands",
       "Makes a factor or term after a normalization its scale or bias",
       Exactness::rounding,
       {Op::Mul, Op::Add},
       absorb_normalization_operands},
  };
}

}  // namespace onnxc::core
