// Reductions and running totals.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The operand rearranged so that the elements of each result are adjacent.
struct Groups {
  Tensor elements;
  int64_t length;
  Ints result_dims;
};

Groups group_for_reduction(Call& call, const Ints& axes, bool keep_dims) {
  const Tensor& x = call.input(0);
  Groups groups{{}, 1, {}};
  Ints kept, reduced;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool reduces = std::count(axes.begin(), axes.end(), axis) != 0;
    (reduces ? reduced : kept).push_back(axis);
    if (reduces) groups.length *= x.dims()[axis];
    if (!reduces || keep_dims) groups.result_dims.push_back(reduces ? 1 : x.dims()[axis]);
  }
  call.reserve(x.type(), groups.result_dims);
  kept.insert(kept.end(), reduced.begin(), reduced.end());
  groups.elements = permute(x, kept);
  return groups;
}

Groups reduction_groups(Call& call) {
  const int rank = call.input(0).rank();
  Ints axes = checked_axes(call.int_list_or_attribute(1, "axes"), rank);
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = counting(rank);
  return group_for_reduction(call, axes, call.flag("keepdims"));
}

double log_sum_exp(std::span<const double> group) {
  double shift = -kInfinity, sum = 0;
  for (const double x : group) shift = std::max(shift, x);
  if (std::isinf(shift)) shift = 0;
  for (const double x : group) sum += std::exp(x - shift);
  return std::log(sum) + shift;
}

// Runtimes wrap, saturate or round an integer total that overflows, so every partial total must be exact.
double reduce_group(Op op, std::span<const double> group, ElemType type) {
  if (op == Op::ReduceLogSumExp) return log_sum_exp(group);
  double total = op == Op::ReduceProd ? 1 : 0, largest = 0;
  for (const double x : group) {
    if (op == Op::ReduceProd) {
      total *= x;
      largest = std::max(largest, std::fabs(total));
    } else {
      const double term = op == Op::ReduceL2 || op == Op::ReduceSumSquare ? x * x : x;
      total += op == Op::ReduceL1 ? std::fabs(term) : term;
      largest += std::fabs(term);
    }
  }
  if (!is_float(type)) require(largest < kMaxExactInteger && fits(type, largest));
  if (op == Op::ReduceL2) return std::sqrt(total);
  if (op == Op::ReduceLogSum) return std::log(total);
  if (op != Op::ReduceMean) return total;
  require(!group.empty());
  return total / static_cast<double>(group.size());
}

Tensor total_groups(Op op, const Groups& groups) {
  const ElemType type = groups.elements.type();
  require(is_float(type) || (is_integer(type) && op != Op::ReduceLogSum && op != Op::ReduceLogSumExp));
  const Doubles values = groups.elements.to_doubles();
  Doubles totals(product(groups.result_dims));
  for (size_t i = 0; i < totals.size(); ++i)
    totals[i] = reduce_group(op, std::span(values).subspan(i * groups.length, groups.length), type);
  return tensor_of(type, groups.result_dims, totals);
}

template <class T>
Tensor extremes_in(Op op, const Groups& groups) {
  const Combiner<T> choose = combiner_for<T>(op, groups.elements.type());
  const std::vector<T> values = numbers_of<T>(groups.elements);
  std::vector<T> extremes;
  for (auto value = values.begin(); value != values.end();) {
    T extreme = *value;
    for (int64_t i = 0; i < groups.length; ++i) {
      require(!std::isnan(*value));  // Whether a NaN wins depends on the runtime and on its position.
      extreme = choose(extreme, *value++);
    }
    extremes.push_back(extreme);
  }
  return tensor_of(groups.elements.type(), groups.result_dims, extremes);
}

// The Min or Max of no elements.
Tensor neutral_extreme(Op op, ElemType type) {
  if (is_float(type)) return Tensor::scalar(type, op == Op::Min ? kInfinity : -kInfinity);
  if (type == ElemType::boolean) return Tensor::scalar(type, op == Op::Min);
  require(is_integer(type));
  const uint64_t highest = UINT64_MAX >> (64 - bit_width(type) + (is_signed_integer(type) ? 1 : 0));
  return tensor_of(type, {}, Ints{static_cast<int64_t>(op == Op::Min ? highest : ~highest)});
}

Tensor extremes_of(Op op, const Groups& groups) {
  const ElemType type = groups.elements.type();
  if (groups.length == 0) return broadcast_to(neutral_extreme(op, type), groups.result_dims);
  return is_float(type) ? extremes_in<double>(op, groups) : extremes_in<int64_t>(op, groups);
}

Tensors total_kernel(Call& call) { return {total_groups(call.node.op(), reduction_groups(call))}; }

Tensors extreme_kernel(Call& call) {
  return {extremes_of(call.node.is(Op::ReduceMin) ? Op::Min : Op::Max, reduction_groups(call))};
}

Tensors global_pool_kernel(Call& call) {
  const Tensor& x = call.real_input(0);
  require(x.rank() >= 3 && x.size() > 0);
  const Groups groups = group_for_reduction(call, counting(x.rank() - 2, 2), true);
  return {call.node.is(Op::GlobalMaxPool) ? extremes_of(Op::Max, groups) : total_groups(Op::ReduceMean, groups)};
}

template <class T>
Tensor accumulate_along(const Call& call, int axis, Combiner<T> combiner, T neutral) {
  const Tensor& x = call.input(0);
  const Lanes lanes(x.dims(), axis);
  const bool exclusive = call.flag("exclusive"), reverse = call.flag("reverse");
  std::vector<T> values = numbers_of<T>(x);
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    T total = neutral;
    const int64_t start = lanes.start(lane);
    for (int64_t i = 0; i < lanes.length; ++i) {
      T& value = values[start + (reverse ? lanes.length - 1 - i : i) * lanes.inner];
      const T before = std::exchange(total, combiner(total, value));
      value = exclusive ? before : total;
    }
  }
  return tensor_of(x.type(), x.dims(), values);
}

Tensors running_total_kernel(Call& call) {
  const Tensor& x = call.input(0);
  call.reserve(x.type(), x.dims());
  const int axis = checked_axis(call.int_scalar(1), x.rank());
  const Op op = call.node.is(Op::CumSum) ? Op::Add : Op::Mul;
  if (is_float(x.type()))
    return {accumulate_along<double>(call, axis, combiner_for<double>(op, x.type()), op == Op::Mul)};
  return {accumulate_along<int64_t>(call, axis, combiner_for<int64_t>(op, x.type()), op == Op::Mul)};
}

Tensors log_cum_sum_exp_kernel(Call& call) {
  const Tensor& x = call.real_input(0);
  call.reserve(x.type(), x.dims());
  const Combiner<double> log_add = [](double a, double b) {
    const double pair[] = {a, b};
    return log_sum_exp(pair);
  };
  return {accumulate_along(call, call.axis(x.rank()), log_add, -kInfinity)};
}

}  // namespace

KernelTable reduction_kernels() {
  KernelTable table{
      {Op::ReduceMin, extreme_kernel},
      {Op::ReduceMax, extreme_kernel},
      {Op::GlobalMaxPool, global_pool_kernel},
      {Op::GlobalAveragePool, global_pool_kernel, Exact::never},
      {Op::CumSum, running_total_kernel, Exact::except_floats},
      {Op::CumProd, running_total_kernel, Exact::except_floats},
      {Op::LogCumSumExp, log_cum_sum_exp_kernel, Exact::never},
  };
  for (const Op op : {Op::ReduceSum, Op::ReduceMean, Op::ReduceProd, Op::ReduceL1, Op::ReduceL2, Op::ReduceSumSquare,
                      Op::ReduceLogSum, Op::ReduceLogSumExp})
    table.push_back({op, total_kernel, Exact::except_floats});
  return table;
}

}  // namespace onnxc::core::eval
