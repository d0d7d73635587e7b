// Identities of arithmetic. None assumes that a number is finite: x * 0, x - x and x / x stay.
#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/slow_kernels.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// x + 0, x - 0, x * 1, x / 1, x ** 1 -> x
// Sound: the constant is exactly neutral, and an Expand does the widening if there is any. Only -0.0 + 0.0 changes a
// bit, the sign.
bool remove_neutral_operands(Rewriter& rw, Node& node) {
  const bool adds = node.is(Op::Add), commutes = adds || node.is(Op::Mul);
  for (const auto& [x, other] : both_orders(node)) {
    const std::optional<double> number = uniform_value(rw, other);
    if (number == (adds || node.is(Op::Sub) ? 0.0 : 1.0)) {
      const bool keeps_bits =
          is_integer(rw.type(x)) ? !node.is(Op::Pow) : *number != 0 || std::signbit(*number) == adds;
      if (!keeps_bits && !rw.may_round()) return false;
      if (broadcasts_into(rw, other, x) || rw.same_shape(x, node.output())) return rw.replace(node, x);
      const Node* fill = rw.sole_producer(other, Op::ConstantOfShape);
      if (!fill || !rw.has(Op::Expand, rw.type(x))) return rw.decline("the constant may widen the result");
      return rw.replace(node, rw.emit(Op::Expand, {x, fill->input(0)}));
    }
    if (!commutes) break;
  }
  return false;
}

// Max(x, -inf), Min(x, inf) -> x
// Sound: no number is beyond the bound, and NaN is passed on.
bool remove_infinite_bounds(Rewriter& rw, Node& node) {
  const std::optional<ConstantOperand> operands = constant_operand(node);
  return operands && uniform_value(rw, operands->constant) == (node.is(Op::Max) ? -INFINITY : INFINITY) &&
         broadcasts_into(rw, operands->constant, operands->variable) && rw.replace(node, operands->variable);
}

// x k + (b - m k) -> (x - m) k + b, as TensorFlow writes a normalization
// Sound: distributivity, up to rounding. It is done only where x - m is computed anyway, for the variance.
bool recentre_normalizations(Rewriter& rw, Node& add) {
  for (const auto& [scaled, offset] : both_orders(add)) {
    const Node *product = rw.sole_producer(scaled, Op::Mul), *difference = rw.sole_producer(offset, Op::Sub);
    const Node* correction = product && difference ? rw.sole_producer(difference->input(1), Op::Mul) : nullptr;
    if (!correction || !is_computable_float(rw.type(add.output()))) continue;
    for (const auto& [x, factor] : both_orders(*product)) {
      Value* mean = correction->input(correction->input(0) == factor ? 1 : 0);
      if (correction->input(0) != factor && correction->input(1) != factor) continue;
      const Node* averaging = rw.producer(mean);
      if (!averaging || !(averaging->is(Op::ReduceMean) || averaging->is(Op::GlobalAveragePool)) ||
          averaging->input(0) != x)
        continue;
      for (const Node* centring : readers_of(x, Op::Sub, add.graph())) {
        if (centring->input(1) != mean || !centring->comes_before(add)) continue;
        if (!tolerates_rounding(rw, add, Arithmetic::plain)) return false;
        return rw.replace(add,
                          rw.emit(Op::Add, {rw.emit(Op::Mul, {centring->output(), factor}), difference->input(0)}));
      }
    }
  }
  return false;
}

// The first obstacle that `test` finds among the pairs of elements that meet when `a` and `b` are broadcast.
template <class Test>
std::string_view first_obstacle(const Tensor& a, const Tensor& b, const Test& test) {
  const auto spread = [](const Tensor& tensor, const Tensor& other) {
    const Tensor ones = Tensor::from_doubles(other.type(), other.dims(), std::vector<double>(other.size(), 1));
    return combined(Op::Mul, tensor, ones).to_doubles();
  };
  const std::vector<double> left = spread(a, b), right = spread(b, a);
  for (size_t i = 0; i < left.size(); ++i) {
    if (const auto obstacle = test(left[i], right[i]); !obstacle.empty()) return obstacle;
  }
  return {};
}

// The term or the factor that a node applies, given its constant.
double applied_by(const Node& node, double constant) {
  return node.is(Op::Sub) ? -constant : node.is(Op::Div) ? 1 / constant : constant;
}

// (x + a) + b -> x + (a + b), and (x * a) * b -> x * (a * b), with Sub and Div too
// Sound: for integers exactly, as they wrap, but not for Div; for floats up to rounding.
bool combine_constants(Rewriter& rw, Node& outer) {
  const std::optional<ConstantOperand> second = constant_operand(outer);
  const Node* inner = second ? rw.sole_producer(second->variable) : nullptr;
  const auto is_sum = [](const Node& node) { return node.is(Op::Add) || node.is(Op::Sub); };
  const auto is_product = [](const Node& node) { return node.is(Op::Mul) || node.is(Op::Div); };
  if (!inner || !(is_sum(outer) ? is_sum(*inner) : is_product(*inner))) return false;
  const std::optional<ConstantOperand> first = constant_operand(*inner);
  const ElemType type = rw.type(outer.output());
  const bool is_exact = is_integer(type) && !outer.is(Op::Div) && !inner->is(Op::Div);
  if (!first || !(is_exact || (is_computable_float(type) && rw.may_round()))) return false;

  const Tensor a = first->constant->constant(), b = second->constant->constant();
  if (std::max(a.byte_size(), b.byte_size()) > rw.growth_limit()) return false;
  const bool same_direction = inner->op() == outer.op();
  const Op combine = is_sum(outer) ? (same_direction ? Op::Add : Op::Sub) : (same_direction ? Op::Mul : Op::Div);
  const Tensor both = combined(combine, a, b);
  if (!both || both.size() > std::max(a.size(), b.size())) return false;
  if (!is_exact) {
    const auto test = is_sum(outer) ? obstacle_to_merging_terms : obstacle_to_merging_factors;
    const auto obstacle = first_obstacle(
        a, b, [&](double p, double q) { return test(applied_by(*inner, p), applied_by(outer, q), type); });
    if (!obstacle.empty()) return rw.decline(obstacle);
    if (!tolerates_rounding(rw, outer, Arithmetic::plain)) return false;
  }
  return rw.replace(outer, rw.emit(inner->op(), {first->variable, rw.constant(both)}));
}

// The d of 1 / d.
Value* divisor_of_reciprocal(const Rewriter& rw, const Value* value) {
  const Node* node = rw.sole_producer(value);
  if (!node) return nullptr;
  if (node->is(Op::Reciprocal)) return node->input(0);
  return node->is(Op::Div) && scalar_beside(rw, node->input(0), node->input(1)) == 1.0 ? node->input(1) : nullptr;
}

// x * (1 / d) -> x / d
// Sound: for floats, up to rounding. An integer reciprocal is nearly always 0.
bool divide_by_reciprocals(Rewriter& rw, Node& mul) {
  if (!is_computable_float(rw.type(mul.output()))) return false;
  for (const auto& [x, other] : both_orders(mul)) {
    Value* divisor = divisor_of_reciprocal(rw, other);
    if (!divisor) continue;
    if (rw.type(divisor) == ElemType::float16 && !rw.producer(divisor, Op::Sqrt))
      return rw.decline("the reciprocal may be out of float16's range");
    return tolerates_rounding(rw, mul, Arithmetic::plain) && rw.replace(mul, rw.emit(Op::Div, {x, divisor}));
  }
  return false;
}

// x + -y -> x - y, x - -y -> x + y, and -x * c -> x * -c
// Sound: negation is exact.
bool absorb_negations(Rewriter& rw, Node& node) {
  const ElemType type = rw.type(node.output());
  if (!is_computable_float(type) && type != ElemType::int32 && type != ElemType::int64) return false;
  for (const auto& [x, other] : both_orders(node)) {
    if (const Node* negation = rw.sole_producer(other, Op::Neg)) {
      Value* y = negation->input(0);
      if (!node.is(Op::Mul)) return rw.replace(node, rw.emit(node.is(Op::Add) ? Op::Sub : Op::Add, {x, y}));
      const Tensor factor = x->constant();
      const Tensor negated = factor && factor.byte_size() <= rw.growth_limit()
                                 ? combined(Op::Mul, factor, Tensor::scalar(type, -1))
                                 : Tensor();
      if (negated) return rw.replace(node, rw.emit(Op::Mul, {y, rw.constant(negated)}));
    }
    if (node.is(Op::Sub)) break;
  }
  return false;
}

// -(-x) -> x, Not(Not(x)) -> x, and f(f(x)) -> f(x) for Relu, Abs, Sign and rounding
// Sound: the first two are their own inverses; the others change nothing the second time.
bool collapse_repeated_unaries(Rewriter& rw, Node& outer) {
  const Node* inner = rw.producer(outer.input(0), outer.op());
  return inner && rw.replace(outer, outer.is(Op::Neg) || outer.is(Op::Not) ? inner->input(0) : inner->output());
}

// (x a + b) c -> x (a c) + b c, where the sum has a product before it to merge with
// Sound: distributivity, up to rounding.
bool distribute_constants(Rewriter& rw, Node& outer) {
  const std::optional<ConstantOperand> last = constant_operand(outer);
  const Node* sum = last ? rw.sole_producer(last->variable) : nullptr;
  const auto middle = sum && (sum->is(Op::Add) || sum->is(Op::Sub)) ? constant_operand(*sum) : std::nullopt;
  const Node* product = middle ? rw.sole_producer(middle->variable) : nullptr;
  const auto first =
      product && (product->is(Op::Mul) || product->is(Op::Div)) ? constant_operand(*product) : std::nullopt;
  const ElemType type = rw.type(outer.output());
  if (!first || (type != ElemType::float32 && type != ElemType::float64)) return false;
  const Tensor a = first->constant->constant(), b = middle->constant->constant(), c = last->constant->constant();
  const int64_t largest = std::max({a.size(), b.size(), c.size()});
  if (largest * bit_width(type) / 8 > rw.growth_limit()) return false;
  const Tensor factor = combined(product->op() == outer.op() ? Op::Mul : Op::Div, a, c),
               term = combined(outer.op(), b, c);
  if (!factor || !term || std::max(factor.size(), term.size()) > largest) return false;
  std::string_view obstacle = first_obstacle(a, c, [&](double p, double q) {
    return obstacle_to_merging_factors(applied_by(*product, p), applied_by(outer, q), type);
  });
  if (obstacle.empty()) {
    obstacle = first_obstacle(
        b, c, [&](double p, double q) { return obstacle_to_distributing(p, applied_by(outer, q), type); });
  }
  if (!obstacle.empty()) return rw.decline(obstacle);
  if (!tolerates_rounding(rw, outer, Arithmetic::plain)) return false;
  return rw.replace(
      outer, rw.emit(sum->op(), {rw.emit(product->op(), {first->variable, rw.constant(factor)}), rw.constant(term)}));
}

// Sum(a, b) -> Add(a, b), which other rules know
// Sound: the same addition. Before opset 8 Sum does not broadcast, so Add accepts more.
bool add_pairs(Rewriter& rw, Node& sum) {
  return sum.input_count() == 2 && !is_wanted_as_sum(rw, sum) && rw.replace(sum, rw.emit(Op::Add, sum.inputs()));
}

// And(x, x), Or(x, x), Min(x, x), Max(x, x) -> x
// Sound: each gives one of its operands.
bool remove_repeated_operands(Rewriter& rw, Node& node) {
  return std::count(node.inputs().begin(), node.inputs().end(), node.input(0)) == node.input_count() &&
         rw.replace(node, node.input(0));
}

// Relu(x), Abs(x) -> x, where x comes from Relu or Abs through steps that only pick elements
// Sound: no element is negative.
bool remove_needless_rectifiers(Rewriter& rw, Node& node) {
  constexpr int kMaxSteps = 4;
  const Node* source = rw.producer(node.input(0));
  const auto picks = [](Op op) {
    return is_reshape_like(op) || op == Op::Transpose || op == Op::Slice || op == Op::Gather;
  };
  for (int step = 0; source && step < kMaxSteps && picks(source->op()); ++step) source = rw.producer(source->input(0));
  return source && (source->is(Op::Relu) || source->is(Op::Abs)) && is_float(rw.type(node.output())) &&
         rw.replace(node, node.input(0));
}

}  // namespace

Rules rules_for_arithmetic() {
  return {
      {"remove-neutral-operands",
       "Removes adding 0, multiplying by 1 and the like",
       Exactness::bitwise,
       {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Pow},
       remove_neutral_operands},
      {"remove-infinite-bounds",
       "Removes Max with minus infinity and Min with infinity",
       Exactness::bitwise,
       {Op::Max, Op::Min},
       remove_infinite_bounds},
      {"recentre-normalizations",
       "Rewrites TensorFlow's form of a normalization as the usual one",
       Exactness::rounding,
       {Op::Add},
       recentre_normalizations},
      {"combine-constants",
       "Merges consecutive additions or multiplications of constants",
       Exactness::bitwise,
       {Op::Add, Op::Sub, Op::Mul, Op::Div},
       combine_constants},
      {"divide-by-reciprocals",
       "Divides instead of multiplying by a reciprocal",
       Exactness::rounding,
       {Op::Mul},
       divide_by_reciprocals},
      {"absorb-negations",
       "Moves a Neg into the Add, Sub or constant that follows",
       Exactness::bitwise,
       {Op::Add, Op::Sub, Op::Mul},
       absorb_negations},
      {"collapse-repeated-unaries",
       "Removes double negation, and a second Relu, Abs or rounding",
       Exactness::bitwise,
       {Op::Neg, Op::Not, Op::Relu, Op::Abs, Op::Sign, Op::Floor, Op::Ceil, Op::Round},
       collapse_repeated_unaries},
      {"distribute-constants",
       "Merges alternating multiplications and additions of constants",
       Exactness::rounding,
       {Op::Mul, Op::Div},
       distribute_constants},
      {"add-pairs", "Writes a Sum of two as Add", Exactness::bitwise, {Op::Sum}, add_pairs},
      {"remove-repeated-operands",
       "Removes And, Or, Min or Max of a value with itself",
       Exactness::bitwise,
       {Op::And, Op::Or, Op::Min, Op::Max},
       remove_repeated_operands},
      {"remove-needless-rectifiers",
       "Removes Relu or Abs of what cannot be negative",
       Exactness::rounding,
       {Op::Relu, Op::Abs},
       remove_needless_rectifiers},
  };
}

}  // namespace onnxc::core
