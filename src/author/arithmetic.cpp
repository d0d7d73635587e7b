// Which ONNX operators stand for each of Python's, by element type and opset.
#include "author/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "author/call.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr std::string_view kBinarySymbols[] = {"+", "-", "*",  "/",  "//", "%",  "**", "@", "&",
                                               "|", "^", "==", "!=", "<",  "<=", ">",  ">="};
constexpr std::string_view kUnarySymbols[] = {"-", "+", "~", "not", "abs"};

Literal zero() { return Literal::integer(0); }

Value* elementwise(Builder& builder, Op op, const Operand& a, const Operand& b) {
  if (builder.opset() >= 7) return apply(builder, op, {a, b});
  // Before opset 7 only the right operand is broadcast, and only on request.
  const bool same_shape =
      a.value && b.value && builder.fact(a.value).shape && builder.fact(a.value).shape == builder.fact(b.value).shape;
  if (same_shape) return apply(builder, op, {a, b});
  if (builder.rank(b) != 0)
    throw Unresolved("before opset 7 the operands must have one shape, or the right one be a scalar");
  return apply(builder, op, {a, b}, {{"broadcast", Literal::integer(1)}});
}

Value* negation(Builder& builder, Value* flag) { return builder.emit(Op::Not, {flag}); }

Value* as_boolean(Builder& builder, Value* value) {
  if (builder.elem(value) == ElemType::string) throw Error("a string is not a condition; compare it with another");
  return builder.elem(value) == ElemType::boolean ? value : builder.cast(value, ElemType::boolean);
}

// Equal takes strings only from opset 19, but counting the occurrences of one word works from opset 9.
Value* equals_text(Builder& builder, Value* scalar, const std::string& text) {
  Value* count = builder.emit(Op::TfIdfVectorizer, {builder.reshape(scalar, {1})},
                              {{"max_gram_length", 1},
                               {"max_skip_count", 0},
                               {"min_gram_length", 1},
                               {"mode", std::string("TF")},
                               {"ngram_counts", Ints{0}},
                               {"ngram_indexes", Ints{0}},
                               {"pool_strings", std::vector<std::string>{text}}});
  return builder.reshape(builder.cast(count, ElemType::boolean), {});
}

Value* compare(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  if (op == Binary::equal) return elementwise(builder, Op::Equal, a, b);
  if (op == Binary::not_equal) return negation(builder, elementwise(builder, Op::Equal, a, b));
  const bool is_less = op == Binary::less || op == Binary::less_equal;
  const Op strict = is_less ? Op::Less : Op::Greater;
  if (op == Binary::less || op == Binary::greater) return elementwise(builder, strict, a, b);
  if (builder.has(Op::LessOrEqual)) return elementwise(builder, is_less ? Op::LessOrEqual : Op::GreaterOrEqual, a, b);
  Value* strictly = elementwise(builder, strict, a, b);
  const ElemType type = builder.common_like({a, b}).elem;
  if (builder.opset() >= 11 || is_integer(type))
    return elementwise(builder, Op::Or, strictly, elementwise(builder, Op::Equal, a, b));
  // No Equal for floats yet. Not greater is not enough, as that holds for NaN too; a number is above -inf or below inf.
  const auto is_number = [&](const Operand& operand) {
    Value* value = builder.materialize(operand, builder.common_like({a, b}));
    return elementwise(builder, Op::Or, elementwise(builder, Op::Greater, value, zero()),
                       elementwise(builder, Op::Less, value, Literal::integer(1)));
  };
  Value* ordered = elementwise(builder, Op::And, is_number(a), is_number(b));
  return elementwise(builder, Op::And, ordered,
                     negation(builder, elementwise(builder, is_less ? Op::Greater : Op::Less, a, b)));
}

// Whether the truncating remainder `rest` of a division by `b` must be moved by one `b` to get the flooring one.
Value* rounds_up(Builder& builder, Value* rest, const Operand& b) {
  Value* signs_differ = apply(
      builder, Op::Xor, {compare(builder, Binary::less, rest, zero()), compare(builder, Binary::less, b, zero())});
  return apply(builder, Op::And, {compare(builder, Binary::not_equal, rest, zero()), signs_differ});
}

Value* float_remainder(Builder& builder, const Operand& a, const Operand& b) {
  return apply(builder, Op::Mod, {a, b}, {{"fmod", Literal::integer(1)}});
}

// From the remainder, because the floor of a rounded quotient is one too many for 1.0 // 0.1.
Value* floor_divide_floats(Builder& builder, const Operand& a, Value* b) {
  Value* rest = float_remainder(builder, a, b);
  Value* truncated = apply(builder, Op::Round, {apply(builder, Op::Div, {apply(builder, Op::Sub, {a, rest}), b})});
  Value* floored =
      apply(builder, Op::Where,
            {rounds_up(builder, rest, b), apply(builder, Op::Sub, {truncated, Literal::integer(1)}), truncated});
  return apply(builder, Op::Where,
               {compare(builder, Binary::equal, b, zero()), apply(builder, Op::Div, {a, b}), floored});
}

Value* divide_with_remainder(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  const Like like = builder.common_like({a, b});
  const auto is_real_literal = [](const Operand& operand) {
    return operand.is_untyped() && operand.category() == Category::real;
  };
  const bool guess_float = is_real_literal(a) || is_real_literal(b);
  const bool is_real = like.witness ? guess_float : is_float(like.elem);
  builder.decide(is_real != guess_float);
  if (is_real)
    return op == Binary::modulo ? float_remainder(builder, a, b)
                                : floor_divide_floats(builder, a, builder.materialize(b, like));
  if (b.integer() == 0) throw Error("division by zero");
  Value* rest = apply(builder, Op::Mod, {a, b});
  if (op == Binary::modulo) return rest;
  // Not (a - rest) / b, which overflows near the lowest integer: the truncated quotient is too high just when it
  // leaves another remainder.
  Value* quotient = apply(builder, Op::Div, {a, b});
  Value* left = apply(builder, Op::Sub, {a, apply(builder, Op::Mul, {quotient, b})});
  return apply(builder, Op::Sub, {quotient, apply(builder, Op::Div, {apply(builder, Op::Sub, {rest, left}), b})});
}

// Pow does not tie its operands' types, but a literal should not decide the precision.
Value* power(Builder& builder, const Operand& a, const Operand& b) {
  const Operand& untyped = a.is_untyped() ? a : b;
  Like like = builder.common_like({a, b});
  if (builder.decide(untyped.is_untyped() && untyped.category() == Category::real && is_integer(like.elem))) like = {};
  return elementwise(builder, Op::Pow, builder.materialize(a, like), builder.materialize(b, like));
}

Value* bitwise(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  constexpr Op kOps[][2] = {{Op::And, Op::BitwiseAnd}, {Op::Or, Op::BitwiseOr}, {Op::Xor, Op::BitwiseXor}};
  const Like like = builder.common_like({a, b});
  const auto is_whole_literal = [](const Operand& operand) {
    return operand.is_untyped() && operand.category() == Category::integer;
  };
  const bool guess_integer = is_whole_literal(a) || is_whole_literal(b);
  const bool on_integers = like.witness ? guess_integer : like.elem != ElemType::boolean;
  builder.decide(on_integers != guess_integer);
  return elementwise(builder, kOps[static_cast<int>(op) - static_cast<int>(Binary::bit_and)][on_integers], a, b);
}

Value* on_tensors(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  constexpr Op kPlain[] = {Op::Add, Op::Sub, Op::Mul, Op::Div};
  if (op == Binary::divide && b.integer() == 0 && is_integer(builder.common_like({a, b}).elem))
    throw Error("division by zero");
  if (op <= Binary::divide) return elementwise(builder, kPlain[static_cast<int>(op)], a, b);
  if (op <= Binary::modulo) return divide_with_remainder(builder, op, a, b);
  if (op == Binary::power) return power(builder, a, b);
  if (op == Binary::matrix_multiply) return apply(builder, Op::MatMul, {a, b});
  return op <= Binary::bit_xor ? bitwise(builder, op, a, b) : compare(builder, op, a, b);
}

Operand on_weak_strings(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  const Operand &known = a.is_literal() ? a : b, &other = a.is_literal() ? b : a;
  if ((op != Binary::equal && op != Binary::not_equal) || a.category() != b.category() || !known.is_literal())
    throw Unresolved("a string that is not yet known can only be compared with a literal one, by == or !=");
  Value* equal = builder.has(Op::Equal, ElemType::string)
                     ? compare(builder, Binary::equal, other.value, known)
                     : equals_text(builder, other.value, known.literal->strings[0]);
  return Operand::weak(op == Binary::equal ? equal : negation(builder, equal), Category::boolean);
}

Operand on_weak_values(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  if (builder.rank(a) == 1 || builder.rank(b) == 1)
    throw Unresolved("this operator needs lists that are already known");
  Category category = std::max(a.category(), b.category());
  if (category == Category::string) return on_weak_strings(builder, op, a, b);
  const bool keeps_booleans = op >= Binary::bit_and && op <= Binary::not_equal;
  if (category == Category::boolean && !keeps_booleans) category = Category::integer;
  if (op == Binary::divide || (op == Binary::power && b.integer().value_or(0) < 0)) category = Category::real;
  Value *x = builder.exactly(a, category), *y = builder.exactly(b, category);
  // The types are known here, however little is known of the function's arguments.
  const bool was_specialized = builder.specialized;
  Value* result = on_tensors(builder, op, x, y);
  builder.specialized = was_specialized;
  if (op == Binary::modulo && category == Category::real)
    result = apply(builder, Op::Where, {rounds_up(builder, result, y), apply(builder, Op::Add, {result, y}), result});
  return Operand::weak(result, op >= Binary::equal ? Category::boolean : category);
}

void require_operand(const Operand& operand) {
  if (operand.is_none()) throw Error("None cannot be an operand");
}

Operand unary_on_untyped(Builder& builder, Unary op, const Operand& a) {
  if (op == Unary::logical_not)
    return binary(builder, Binary::bit_xor,
                  a.is_literal() ? truth(builder, a) : Operand::weak(truth(builder, a).value, Category::boolean),
                  Literal::boolean(true));
  if (builder.rank(a) == 1 || a.category() == Category::string) throw Error("this operator needs a number or a tensor");
  if (op == Unary::invert && a.category() == Category::boolean) return unary_on_untyped(builder, Unary::logical_not, a);
  if (op == Unary::invert && a.category() == Category::real) throw Error("~ needs an integer or a boolean");
  if (op == Unary::invert) return binary(builder, Binary::subtract, Literal::integer(-1), a);
  const Category category = std::max(a.category(), Category::integer);
  if (op == Unary::absolute && a.is_weak())
    return Operand::weak(builder.emit(Op::Abs, {builder.exactly(a, category)}), category);
  const bool flips = op == Unary::negate || (op == Unary::absolute && std::signbit(a.literal->as_reals()[0]));
  return binary(builder, Binary::multiply, a, Literal::integer(flips ? -1 : 1));
}

}  // namespace

std::optional<Binary> parse_binary(std::string_view symbol) {
  const auto* found = std::find(std::begin(kBinarySymbols), std::end(kBinarySymbols), symbol);
  return found == std::end(kBinarySymbols) ? std::nullopt : std::optional(static_cast<Binary>(found - kBinarySymbols));
}

std::optional<Unary> parse_unary(std::string_view symbol) {
  const auto* found = std::find(std::begin(kUnarySymbols), std::end(kUnarySymbols), symbol);
  return found == std::end(kUnarySymbols) ? std::nullopt : std::optional(static_cast<Unary>(found - kUnarySymbols));
}

Operand binary(Builder& builder, Binary op, const Operand& a, const Operand& b) {
  require_operand(a);
  require_operand(b);
  if (a.is_literal() && b.is_literal()) return fold(op, *a.literal, *b.literal);
  if (a.is_untyped() && b.is_untyped()) return on_weak_values(builder, op, a, b);
  return on_tensors(builder, op, a, b);
}

Operand unary(Builder& builder, Unary op, const Operand& a) {
  require_operand(a);
  if (a.is_untyped()) return unary_on_untyped(builder, op, a);
  Value* value = builder.materialize(a);
  if (op == Unary::plus) return value;
  if (op == Unary::logical_not) return negation(builder, as_boolean(builder, value));
  if (op != Unary::invert) return builder.emit(op == Unary::negate ? Op::Neg : Op::Abs, {value});
  if (!builder.decide(is_integer(builder.elem(value)))) return negation(builder, value);
  if (builder.has(Op::BitwiseNot) || !is_signed_integer(builder.elem(value)))
    return builder.emit(Op::BitwiseNot, {value});
  return apply(builder, Op::Sub, {Literal::integer(-1), value});
}

Operand truth(Builder& builder, const Operand& a) {
  if (a.is_none() || a.is_literal()) return Literal::boolean(a.literal && a.literal->is_true());
  if (a.is_weak() && builder.rank(a) == 1) return builder.cast(builder.emit(Op::Size, {a.value}), ElemType::boolean);
  if (a.is_weak() && a.category() == Category::string)
    return binary(builder, Binary::not_equal, a, Literal::string("")).value;
  Value* value = a.value ? a.value : builder.materialize(a);
  const Fact& fact = builder.fact(value);
  if (builder.decide(fact.kind == TypeKind::sequence))
    return builder.cast(builder.emit(Op::SequenceLength, {value}), ElemType::boolean);
  const auto is_not_one = [](Expr size) { return size.is_constant() && size != 1; };
  if (fact.shape && std::any_of(fact.shape->begin(), fact.shape->end(), is_not_one))
    throw Error(cat("a condition must have one element, but this is ", to_string(fact)));
  const bool is_scalar = fact.rank() == 0;
  value = as_boolean(builder, value);
  return is_scalar ? value : builder.reshape(value, {});
}

}  // namespace onnxc::core
