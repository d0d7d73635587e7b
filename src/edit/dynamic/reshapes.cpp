// Finds the axis of a Reshape's result that each freed dimension lands in.
//
// A Reshape keeps the order of the elements, so a factor of the input lies in the axis of the result whose span of
// running products encloses its own. Only a factor that was 1 has no span, and may fit in more than one place.
#include <algorithm>

#include "edit/dynamic/trace.h"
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
  // An axis of size 1 that is still free is most likely the factor itself; then one that was left open; then, as in
  // batch*heads, one that it leads. The last axis holds features, which seldom include it.
  int appeal(int axis, const FreedFactor& factor) const {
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
  if (factor.start != factor.end ||
      std::count(result.begin(), result.end(), 1) <= std::count(input.begin(), input.end(), 1))
    return std::nullopt;
  std::optional<int> found;
  int64_t outside = 1;
  for (int axis = 0; axis < std::ssize(result); outside *= result[axis++]) {
    if (result[axis] == 1 && factor.start == outside) return std::nullopt;
    if (result[axis] == 1 && !found && axis + 1 < std::ssize(result)) found = axis;
  }
  return found;
}

bool move_unit_factor(Trace& trace, Node& node, const Shape& input, const Shape& former, const FreedFactor& factor) {
  const std::optional<Ints> dims = constants_of(former);
  const std::optional<int> axis =
      dims && factor.start.is_constant() ? axis_moved_to(input, *dims, factor) : std::nullopt;
  if (!axis) return false;
  const int64_t from = factor.start.offset(), to = *element_count(std::span(*dims).first(*axis));
  const int64_t outer = std::min(from, to), passed = std::max(from, to) / outer;
  const int64_t inner = element_count(*dims).value_or(0) / (outer * passed);
  if (outer * passed != std::max(from, to) || inner == 0) return false;
  const Shape blocks = from < to ? Shape{outer, factor.size, passed, inner} : Shape{outer, passed, factor.size, inner};
  node.set_input(0, trace.transpose(trace.reshape_to(node.input(0), blocks), {0, 2, 1, 3}));
  Shape result = former;
  result[*axis] = factor.size;
  trace.set_target(node, result);
  if (!trace.first_guess) trace.first_guess = &node;
  return true;
}

void note_flattened(Trace& trace, const Node& node, const Shape& input) {
  const int rank = static_cast<int>(input.size());
  const int64_t written = node.int_attribute("axis", 1), split = written < 0 ? written + rank : written;
  Factors sides[2];
  for (int axis = 0; axis < rank; ++axis) {
    for (const Expr factor : trace.factors(node.input(0), axis)) sides[axis < split ? 0 : 1].push_back(factor);
  }
  for (const Factors& side : sides) {
    if (trace.has_freed(side)) trace.set_factors(node.output(), product(side), side);
  }
}

void require_open_target(const Trace& trace, const Node& node) {
  const std::optional<Ints> target = trace.fact(node.input(1)).constant_elements();
  if (!target || target->empty() || target->front() <= 0) return;
  trace.refuse(
      cat("its target is the constant [", join(*target, ","), "], and the shape of its input cannot be inferred"));
}

Shape former_shape(const Trace& trace, Shape shape) {
  for (Expr& size : shape) size = trace.former(size);
  return shape;
}

}  // namespace

void repair_reshape(Trace& trace, Node& node) {
  if (!node.is(Op::Reshape) && !node.is(Op::Flatten)) return;
  if (node.is(Op::Reshape) && trace.is_lost(node.input(0))) return require_open_target(trace, node);
  if (!trace.has_freed(trace.fact(node.input(0)).shape)) return;
  const Shape input = *trace.fact(node.input(0)).shape;
  if (node.is(Op::Flatten)) return note_flattened(trace, node, input);
  const std::optional<Shape> written = trace.fact(node.input(1)).elements;
  if (!written) return;

  const bool allows_zero = node.int_attribute("allowzero", 0) != 0;
  const std::optional<Shape> former =
      resolve_target(former_shape(trace, *written), former_shape(trace, input), allows_zero);
  if (!former || product(*former) == 0) return;
  const bool follows_already = trace.has_freed(written);
  const std::vector<FreedFactor> factors = freed_factors(trace, node.input(0));
  if (!follows_already && factors.size() == 1 && move_unit_factor(trace, node, input, *former, factors.front())) return;
  Regrouping regrouping(*former, *written);
  for (const FreedFactor& factor : factors) {
    if (regrouping.place(factor)) continue;
    if (follows_already) return;
    trace.refuse(cat("it spreads ", to_string(factor.size), " over several axes"));
  }
  Shape sizes;
  for (const Factors& axis : regrouping.finish()) {
    if (trace.is_freed(sizes.emplace_back(product(axis)))) trace.set_factors(node.output(), sizes.back(), axis);
  }
  if (follows_already || resolve_target(*written, input, allows_zero) == sizes) return;
  if (regrouping.guessed && !trace.first_guess) trace.first_guess = &node;
  trace.set_target(node, sizes);
}

}  // namespace onnxc::core
