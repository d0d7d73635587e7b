// Ways around a type that an older version of an operator does not take.
#include <algorithm>

#include "passes/opset/converter.h"
#include "passes/opset/fit.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The narrowest common type that the operator takes in `opset` and that holds every value of `type`.
ElemType wider_type(ElemType type, const Schema& schema, const Converter& converter, int opset) {
  const auto takes = [&](ElemType wider) { return wider != type && converter.takes(schema, wider, opset); };
  const Op op = schema.op;
  if (type == ElemType::float16 || type == ElemType::bfloat16)
    return schema.accepts_input(0, type) && takes(ElemType::float32) ? ElemType::float32 : ElemType::undefined;
  if (!is_integer(type) && type != ElemType::boolean) return ElemType::undefined;
  const int bits = bit_width(type);
  // Reducing nothing gives the extreme of the type, and only those of uint8 map back to bool's.
  const bool reduces = op == Op::ReduceMax || op == Op::ReduceMin;
  if (reduces) return type == ElemType::boolean && takes(ElemType::uint8) ? ElemType::uint8 : ElemType{};
  if (bits < 8) return ElemType::undefined;
  if (bits <= 16 && takes(ElemType::int32)) return ElemType::int32;
  if (bits <= 32 && takes(ElemType::int64)) return ElemType::int64;
  // Integer arithmetic wraps and truncates, which that of floats does not.
  if (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div) return ElemType::undefined;
  if (bits <= 16 && takes(ElemType::float32)) return ElemType::float32;
  return bits <= 32 && takes(ElemType::float64) ? ElemType::float64 : ElemType::undefined;
}

// Sound: the operators sent here only select, compare or move elements, or compute modulo a power of two.
void compute_in_wider_type(Lowering& cx) {
  const Schema& schema = cx.schema();
  const ElemType narrow = cx.type_of(cx.input(0)), wide = wider_type(narrow, schema, cx.converter(), cx.target());
  const auto is_data = [&](const Parameter* parameter) { return parameter->constraint == schema.input(0)->constraint; };
  // Cast has had its present form since opset 6, and is converted further down from there.
  const int written = std::max(cx.target(), 6);
  if (find_schema(schema.op, written) != &schema) refuse(cat("its input cannot be ", to_string(narrow), " there"));
  cx.write_for(written);
  Values inputs = cx.subject().inputs();
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i] && is_data(schema.input(i))) inputs[i] = cx.cast(inputs[i], wide);
  }
  Values results = cx.repeat_subject(std::move(inputs)).outputs();
  for (int i = 0; i < std::ssize(results); ++i) {
    if (is_data(schema.output(i))) results[i] = cx.cast(results[i], narrow);
  }
  cx.replace(std::move(results));
}

// Sound for integers, which have no NaN.
void select_extreme(Lowering& cx) {
  Value* best = cx.input(0);
  for (int i = 1; i < cx.subject().input_count(); ++i) {
    Value* other = cx.input(i);
    best = cx.where(cx.subject().is(Op::Max) ? cx.less(best, other) : cx.less(other, best), other, best);
  }
  cx.replace({best});
}

// Before opset 11 Equal takes no floats. Two numbers are equal if neither is less than the other, and neither is NaN.
void equal_by_order(Lowering& cx) {
  Value* differs = cx.emit(Op::Or, {cx.less(cx.input(0), cx.input(1)), cx.less(cx.input(1), cx.input(0))});
  for (Value* operand : cx.subject().inputs()) differs = cx.emit(Op::Or, {differs, cx.emit(Op::IsNaN, {operand})});
  cx.replace({cx.emit(Op::Not, {differs})});
}

// Before opset 12 both operands are floats of one type.
void unify_power(Lowering& cx) {
  const ElemType base = cx.type_of(cx.input(0));
  const std::optional<double> exponent = constant_scalar(cx.input(1));
  const bool fits_base = is_float(base) && exponent && Tensor::scalar(base, *exponent).to_doubles()[0] == *exponent;
  const ElemType common = fits_base ? base : ElemType::float64;
  Value* power = cx.emit(Op::Pow, {cx.as_type(cx.input(0), common), cx.as_type(cx.input(1), common)});
  cx.replace({cx.as_type(power, base)});
}

// Before opset 15 the statistics have the type of the data.
void unify_batch_normalization(Lowering& cx) {
  if (cx.subject().output_count() > 1) refuse("its inputs must have one type there");
  ElemType common = ElemType::float32;
  Values inputs = cx.subject().inputs();
  for (const Value* input : inputs) common = cx.type_of(input) == ElemType::float64 ? ElemType::float64 : common;
  for (Value*& input : inputs) input = cx.as_type(input, common);
  cx.replace({cx.as_type_of(cx.repeat_subject(std::move(inputs)).output(), cx.input(0))});
}

}  // namespace

LoweringRule retyping_rule(const Node& node, const Schema& schema, const Converter& converter) {
  const ElemType type = converter.knowledge().of(node.input(0)).elem;
  const auto differs = [&](int i) { return converter.knowledge().of(node.input(i)).elem != type; };
  if (node.is(Op::Equal) && is_float(type) && schema.since < 11) return equal_by_order;
  switch (node.op()) {
    case Op::Max:
    case Op::Min:
      return is_integer(type) ? select_extreme : nullptr;
    case Op::Pow:
      return type != ElemType::bfloat16 && (!is_float(type) || differs(1)) ? unify_power : nullptr;
    case Op::BatchNormalization:
      return differs(1) || differs(3) ? unify_batch_normalization : nullptr;
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Equal:
    case Op::Less:
    case Op::Greater:
    case Op::Clip:
    case Op::Relu:
    case Op::Pad:
    case Op::MaxPool:
    case Op::Flatten:
    case Op::TopK:
    case Op::ArgMax:
    case Op::ArgMin:
    case Op::ReduceMax:
    case Op::ReduceMin:
      return wider_type(type, schema, converter, node.graph().opset()) != ElemType::undefined ? compute_in_wider_type
                                                                                              : nullptr;
    default:
      return nullptr;
  }
}

}  // namespace onnxc::core
