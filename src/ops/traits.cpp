// The members of each family of operators.
#include "ops/traits.h"

#include <initializer_list>

#include "ops/views.h"

namespace onnxc::core {
namespace {

class OpFamily {
 public:
  constexpr OpFamily(std::initializer_list<Op> ops) {
    for (const Op op : ops) members_[static_cast<int>(op)] = true;
  }
  constexpr bool contains(Op op) const { return members_[static_cast<int>(op)]; }

 private:
  bool members_[kOpCount] = {};
};

using enum Op;

constexpr OpFamily kUnaryElementwise{
    Abs,   Acos,           Acosh,     Asin, Asinh, Atan,  Atanh,    BitwiseNot, Cast,        Ceil,      Celu,
    Cos,   Cosh,           Elu,       Erf,  Exp,   Expm1, Floor,    Gelu,       HardSigmoid, HardSwish, Identity,
    IsInf, IsNaN,          LeakyRelu, Log,  Log1p, Mish,  Neg,      Not,        Reciprocal,  Relu,      Round,
    Selu,  Shrink,         Sigmoid,   Sign, Sin,   Sinh,  Softplus, Softsign,   Sqrt,        Swish,     Tan,
    Tanh,  ThresholdedRelu};
constexpr OpFamily kBroadcasting{
    Add, And,  BitShift, BitwiseAnd, BitwiseOr, BitwiseXor, Div, Equal, Greater, GreaterOrEqual, Less, LessOrEqual,
    Max, Mean, Min,      Mod,        Mul,       Or,         Pow, Sub,   Sum,     Where,          Xor};
// Not Min and Max, which may pick either of 0 and -0.
constexpr OpFamily kCommutative{Add, And, BitwiseAnd, BitwiseOr, BitwiseXor, Equal, Mul, Or, Xor};
constexpr OpFamily kReductions{ReduceL1,   ReduceL2,  ReduceLogSum, ReduceLogSumExp, ReduceMax,
                               ReduceMean, ReduceMin, ReduceProd,   ReduceSum,       ReduceSumSquare};
constexpr OpFamily kReshapeLike{Reshape, Flatten, Squeeze, Unsqueeze};
constexpr OpFamily kUnpredictable{Other,         Bernoulli,        Multinomial, RandomNormal, RandomNormalLike,
                                  RandomUniform, RandomUniformLike};

bool may_be_training(const Node& dropout) {
  if (dropout.opset() < 7) return !flag_attribute(dropout, "is_test");
  return dropout.input(2) && constant_scalar(dropout.input(2)) != 0.0;
}

}  // namespace

bool is_unary_elementwise(Op op) { return kUnaryElementwise.contains(op); }
bool is_broadcasting(Op op) { return kBroadcasting.contains(op); }
bool is_commutative(Op op) { return kCommutative.contains(op); }
bool is_reduction(Op op) { return kReductions.contains(op); }
bool is_reshape_like(Op op) { return kReshapeLike.contains(op); }

bool is_deterministic(const Node& node) {
  if (kUnpredictable.contains(node.op()) || (node.is(Op::Dropout) && may_be_training(node))) return false;
  // Some runtimes update the running statistics in place.
  if (node.is(Op::BatchNormalization) && node.output_count() > 1) return false;
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.kind == AttrKind::graph && !attribute.reference.empty()) return false;
  }
  for (const Graph* body : node.subgraphs()) {
    for (const Node& inner : body->nodes()) {
      if (!is_deterministic(inner)) return false;
    }
  }
  return true;
}

}  // namespace onnxc::core
