// Finds the axis of a Reshape's result that each freed dimension lands in.
//
// A Reshape keeps the order of the elements, so a factor of the input lies in the axis of the result whose span of
// running products encloses its own. Only a factor that was 1 has no span, and may fit in more than one place.
#include <algorithm>
#include <functional>

#include "edit/dynamic/trace.h"
#include "ops/traits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct FreedFactor {
  Expr size;
  Expr start, end;  // The former product of all that lies outside it, without it and with it.
};

std::vector<FreedFactor> freed_factors(const Trace& trace, const Value* data) {
  std::vector<FreedFactor> found;
  Expr outside = 1;
  for (int axis = 0; axis < *trace.fact(data).rank(); ++axis) {
    for (const Expr factor : trace.factors(data, axis)) {
      const Expr end = outside * trace.former(factor);
      if (trace.is_freed(factor)) found.push_back({factor, outside, end});
      outside = end;
    }
  }
  return found;
}

bool divides(Expr divisor, Expr whole) { return divisor != 0 && exact_div(whole, divisor); }

// The sizes that `target` gives to a tensor of shape `input`.
std::optional<Shape> resolve_target(Shape target, const Shape& input, bool allows_zero) {
  for (size_t i = 0; i < std::min(target.size(), input.size()); ++i) {
    if (target[i] == 0 && !allows_zero) target[i] = input[i];
  }
  const auto wildcard = std::find(target.begin(), target.end(), -1);
  if (wildcard == target.end()) return target;
  *wildcard = 1;
  const Expr others = product(target);
  const std::optional<Expr> rest = others == 0 ? std::nullopt : exact_div(product(input), others);
  if (!rest) return std::nullopt;
  *wildcard = *rest;
  return target;
}

class Regrouping {
 public:
  Regrouping(Shape former, const Shape& written)
      : former_(std::move(former)), written_(written), axes_(former_.size()) {
    starts_.emplace_back(1);
    for (const Expr size : former_) starts_.push_back(starts_.back() * size);
    reached_ = starts_;
  }

  // Takes the factors in order. False if no single axis holds this one.
  bool place(const FreedFactor& factor) {
    std::vector<int> fitting;
    for (int axis = last_; axis < std::ssize(former_); ++axis) {
      if (divides(reached_[axis], factor.start) && divides(factor.end, starts_[axis + 1])) fitting.push_back(axis);
    }
    if (fitting.empty()) return false;
    last_ = *std::max_element(fitting.begin(), fitting.end(),
                              [&](int a, int b) { return appeal(a, factor) < appeal(b, factor); });
    const bool is_plain = former_[last_] == 1 || written_[last_] == -1 || written_[last_] == 0 || factor.start == 1;
    guessed = guessed || (factor.start == factor.end && !is_plain);
    add_factor(last_, factor.start);
    axes_[last_].push_back(factor.size);
    reached_[last_] = factor.end;
    return true;
  }

  std::vector<Factors> finish() {
    for (int axis = 0; axis < std::ssize(former_); ++axis) add_factor(axis, starts_[axis + 1]);
    return axes_;
  }

  bool guessed = false;

 private:
  // Best is an axis whose target holds the factor already. An axis of size 1 that is still free is most likely the
  // factor itself; then one that was left open; then, as in batch*heads, one that it leads. The last axis holds
  // features, which seldom include it.
  int appeal(int axis, const FreedFactor& factor) const {
    if (!written_[axis].is_constant() && exact_div(written_[axis], factor.size)) return 5;
    if (former_[axis] == 1 && axes_[axis].empty()) return 4;
    if (written_[axis] == -1 || written_[axis] == 0) return 3;
    if (axis + 1 == std::ssize(former_)) return 0;
    return starts_[axis] == factor.start ? 2 : 1;
  }

  void add_factor(int axis, Expr up_to) {
    const Expr size = exact_div(up_to, reached_[axis]).value_or(former_[axis]);
    if (size != 1) axes_[axis].push_back(size);
  }

  Shape former_;
  const Shape& written_;
  Shape starts_, reached_;
  std::vector<Factors> axes_;
  int last_ = 0;
};

// Where the size was 1, a Reshape may have stood for a Transpose, as from [1,T,C] to [T,1,C]. So a new axis of size 1
// that cannot be the freed one in its place is taken to be it, moved.
std::optional<int> axis_moved_to(const Shape& input, const Ints& result, const FreedFactor& factor) {
  if (std::count(result.begin(), result.end(), 1) <= std::count(input.begin(), input.end(), 1)) return std::nullopt;
  std::optional<int> found;
  int64_t outside = 1;
  for (int axis = 0; axis < std::ssize(result); outside *= result[axis++]) {
    if (result[axis] == 1 && factor.start == outside) return std::nullopt;
    if (result[axis] == 1 && !found && axis + 1 < std::ssize(result)) found = axis;
  }
  return found;
}

// The elements of `data`, which used to fill `dims`, with a factor that was 1 moved to the front of `axis`. The samples
// stay apart wherever it goes. Null if the factor cannot be brought there.
Value* with_factor_moved(Trace& trace, Value* data, const Ints& dims, const FreedFactor& factor, int axis) {
  const int64_t from = factor.start.offset(), to = *element_count(std::span(dims).first(axis));
  const int64_t outer = std::min(from, to), passed = std::max(from, to) / outer;
  const int64_t inner = element_count(dims).value_or(0) / (outer * passed);
  if (outer * passed != std::max(from, to) || inner == 0) return nullptr;
  const Shape blocks = from < to ? Shape{outer, factor.size, passed, inner} : Shape{outer, passed, factor.size, inner};
  Shape sizes(dims.begin(), dims.end());
  sizes[axis] = factor.size * dims[axis];
  Value* moved = trace.reshape_to(trace.transpose(trace.reshape_to(data, blocks), {0, 2, 1, 3}), sizes);
  trace.set_factors(moved, sizes[axis], {factor.size, dims[axis]});
  if (!trace.first_guess) trace.first_guess = &trace.position();
  return moved;
}

bool move_unit_factor(Trace& trace, Node& reshape, const Ints& dims, const FreedFactor& factor, int axis) {
  Value* moved = with_factor_moved(trace, reshape.input(0), dims, factor, axis);
  if (!moved) return false;
  reshape.set_op(Op::Identity);
  reshape.remove_attribute("allowzero");
  reshape.set_inputs({moved});
  return true;
}

bool is_lone_batch(const Trace& trace, const std::vector<FreedFactor>& factors) {
  return factors.size() == 1 && factors[0].start.is_constant() && factors[0].start == factors[0].end &&
         factors[0].start != 0 && trace.is_batch(factors[0].size);
}

void note_flattened(Trace& trace, Node& node, const Shape& input) {
  const int rank = static_cast<int>(input.size());
  // The leading 1 of the result is then the batch, not an axis of its own.
  if (int_attribute(node, "axis") == 0 && trace.is_batch(input[0]) && trace.former(input[0]) == 1)
    node.set_attribute({"axis", 1});
  const int64_t written = int_attribute(node, "axis"), split = written < 0 ? written + rank : written;
  Factors sides[2];
  for (int axis = 0; axis < rank; ++axis) {
    for (const Expr factor : trace.factors(node.input(0), axis)) sides[axis < split ? 0 : 1].push_back(factor);
  }
  for (const Factors& side : sides) {
    if (trace.has_freed(side)) trace.set_factors(node.output(), product(side), side);
  }
}

// A target that is computed from every freed size of the data was written for any size.
void require_computed_target(const Trace& trace, const Shape& input, const Shape& written, const std::string& problem) {
  if (trace.has_batch(input) || !trace.has_all_dimensions_of(written, input)) trace.refuse(problem);
}

Shape former_shape(const Trace& trace, Shape shape) {
  for (Expr& size : shape) size = trace.former(size);
  return shape;
}

// A Reshape that dropped a batch of 1 left no sign of whether it belongs to the rows or the columns of a matrix. If it
// was put among those that a Gemm sums over, it moves to the others.
void move_batch_to_rows(Trace& trace, Node& gemm) {
  const Shape shape = trace.sizes_in(gemm.input(0));
  const int summed = op::Gemm(gemm).trans_a() ? 0 : 1;
  if (shape.size() != 2 || trace.factors(gemm.input(0), summed).size() < 2) return;
  const std::vector<FreedFactor> factors = freed_factors(trace, gemm.input(0));
  const std::optional<Ints> dims = constants_of(former_shape(trace, shape));
  if (!dims || !is_lone_batch(trace, factors) || element_count(*dims).value_or(0) == 0) return;
  if (Value* moved = with_factor_moved(trace, gemm.input(0), *dims, factors.front(), 1 - summed))
    gemm.set_input(0, moved);
}

// At a size of 1, the operands of an elementwise node match wherever each has its batch, as [1,T,C] matches [T,C]. So
// they all get it where the first of the highest rank does.
void align_batches(Trace& trace, Node& node) {
  const auto by_rank = [&](const Value* a, const Value* b) {
    return std::pair{trace.has_batch(trace.sizes_in(a)), trace.sizes_in(a).size()} <
           std::pair{trace.has_batch(trace.sizes_in(b)), trace.sizes_in(b).size()};
  };
  const Value* leader = *std::max_element(node.inputs().begin(), node.inputs().end(), by_rank);
  const Shape shape = trace.sizes_in(leader);
  if (!trace.has_batch(shape) || !is_lone_batch(trace, freed_factors(trace, leader))) return;
  const int axis = static_cast<int>(
      std::find_if(shape.begin(), shape.end(), [&](Expr size) { return trace.is_batch(size); }) - shape.begin());
  const Factors wanted = trace.factors(leader, axis);
  for (int i = 0; i < node.input_count(); ++i) {
    const Shape own = trace.sizes_in(node.input(i));
    std::optional<Ints> dims = trace.has_batch(own) ? constants_of(former_shape(trace, own)) : std::nullopt;
    const int own_axis = axis - static_cast<int>(shape.size() - own.size());
    if (!dims || (own_axis >= 0 && trace.factors(node.input(i), own_axis) == wanted)) continue;
    dims->insert(dims->begin(), shape.size() - own.size(), 1);
    const std::vector<FreedFactor> factors = freed_factors(trace, node.input(i));
    if (!is_lone_batch(trace, factors) || factors.front().size != wanted.front() ||
        trace.former(shape[axis]) != (*dims)[axis] || element_count(*dims).value_or(0) == 0)
      continue;
    if (Value* moved = with_factor_moved(trace, node.input(i), *dims, factors.front(), axis)) node.set_input(i, moved);
  }
}

}  // namespace

void repair_reshape(Trace& trace, Node& node) {
  if (is_broadcasting(node.op())) return align_batches(trace, node);
  if (node.is(Op::Gemm)) return move_batch_to_rows(trace, node);
  if (!node.is(Op::Reshape) && !node.is(Op::Flatten)) return;
  if (!trace.has_freed(trace.fact(node.input(0)).shape)) return;
  const Shape input = *trace.fact(node.input(0)).shape;
  if (node.is(Op::Flatten)) return note_flattened(trace, node, input);
  const std::optional<Shape> written = trace.fact(node.input(1)).elements;
  if (!written) trace.refuse("its target shape is not known before it runs");

  const bool allows_zero = flag_attribute(node, "allowzero");
  const std::optional<Shape> former =
      resolve_target(former_shape(trace, *written), former_shape(trace, input), allows_zero);
  if (!former || product(*former) == 0)
    return require_computed_target(trace, input, *written, "its target shape cannot be matched with its input's");
  const bool follows_already = trace.has_freed(written);
  const std::vector<FreedFactor> factors = freed_factors(trace, node.input(0));
  const std::optional<Ints> dims = constants_of(*former);
  const bool may_move = !follows_already && dims && is_lone_batch(trace, factors);
  const std::optional<int> moved = may_move ? axis_moved_to(input, *dims, factors.front()) : std::nullopt;
  if (moved && move_unit_factor(trace, node, *dims, factors.front(), *moved)) return;
  Regrouping regrouping(*former, *written);
  for (const FreedFactor& factor : factors) {
    if (!regrouping.place(factor))
      return require_computed_target(trace, input, *written,
                                     cat("it spreads ", to_string(factor.size), " over several axes"));
  }
  const std::vector<Factors> axes = regrouping.finish();
  // The last axis holds features, which the next layer would mix.
  const bool is_among_features = axes.size() > 1 && axes.back().size() > 1 && trace.has_freed(axes.back());
  if (may_move && is_among_features && move_unit_factor(trace, node, *dims, factors.front(), 0)) return;
  Shape sizes;
  for (const Factors& axis : axes) {
    if (trace.is_freed(sizes.emplace_back(product(axis)))) trace.set_factors(node.output(), sizes.back(), axis);
  }
  const auto is_stale = [&](Expr entry, Expr size) {
    return entry.is_constant() && entry.offset() > 0 && entry != size;
  };
  const bool has_stale_entry = !std::equal(written->begin(), written->end(), sizes.begin(), std::not_fn(is_stale));
  if (follows_already && !has_stale_entry && !trace.has_batch(input)) return;
  if (resolve_target(*written, input, allows_zero) == sizes) return;
  if (regrouping.guessed && !trace.first_guess) trace.first_guess = &node;
  trace.set_target(node, sizes);
}

}  // namespace onnxc::core
