// Small questions that many rules ask.
#pragma once

#include <array>
#include <optional>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// Rules that look at a value's readers give up above this many.
constexpr int kMaxReadersScanned = 64;

// A binary node's operands in both orders, for patterns that commute.
using OperandPair = std::pair<Value*, Value*>;
inline std::array<OperandPair, 2> both_orders(const Node& node) {
  return {{{node.input(0), node.input(1)}, {node.input(1), node.input(0)}}};
}

// `variable op constant`, for a binary node. Add, Mul, Min and Max may have the constant first.
struct ConstantOperand {
  Value* variable;
  Value* constant;
};
std::optional<ConstantOperand> constant_operand(const Node& node);

// The number that every element of a constant of modest size, or of a ConstantOfShape, has; also once it is rearranged.
std::optional<double> uniform_value(const Rewriter& rw, const Value* value);
// The number in a one-element constant that, combined with `other`, leaves the rank of `other` as it is.
std::optional<double> scalar_beside(const Rewriter& rw, const Value* constant, const Value* other);
// Whether broadcasting `operand` against `other` is proved to give the shape of `other`.
bool broadcasts_into(const Rewriter& rw, const Value* operand, const Value* other);

// Equal within the rounding of `type`, for recognising constants such as the root of two.
bool is_near(double value, double expected, ElemType type);
// Whether `number`, stored as `type`, keeps full precision: finite, and zero or normal.
bool fits_float(double number, ElemType type);
// float and float16: the types for which runtimes have nearly every kernel.
bool is_common_float(ElemType type);
// Those and double.
bool is_computable_float(ElemType type);

bool is_positive(Expr e);
// The node's `axis` attribute counted from the front of its first input, if that rank is known.
std::optional<int> axis_of(const Rewriter& rw, const Node& node);
// The size of one axis, if it is a known number.
std::optional<int64_t> constant_dim(const Rewriter& rw, const Value* value, int64_t axis);
// The permutation of the Transpose that makes `value`.
std::optional<Ints> permutation_behind(const Rewriter& rw, const Value* value);
// The axes that a reduction or a GlobalAveragePool reduces, ascending; nothing for other operators.
std::optional<Ints> axes_reduced_by(const Rewriter& rw, const Node& node);
// The well-formed readers of `value` in `graph` that are `op` and take it first, in order.
std::vector<Node*> readers_of(const Value* value, Op op, const Graph& graph);
// Whether any output but the first is read.
bool has_further_results(const Node& node);

Ints iota(int64_t count, int64_t first = 0);

}  // namespace onnxc::core
