// One formula for each family of operators that multiply.
#include "cost/macs.h"

#include <algorithm>
#include <map>

#include "ops/views.h"
#include "shape/context.h"
#include "shape/rules.h"

namespace onnxc::core {
namespace {

struct Operands {
  const Node& node;
  const Facts& facts;

  // Null unless it has at least that rank.
  static const Shape* ranked(const Fact& fact, int rank) { return fact.rank() >= rank ? &*fact.shape : nullptr; }
  const Shape* in(int i, int rank = 1) const { return ranked(facts.of(node.input(i)), rank); }
  const Shape* out() const { return ranked(facts.of(node.output()), 0); }
};

using Macs = std::optional<Expr>;
using MacFormula = Macs (*)(const Operands&);

Expr size_past_first_axis(const Shape& shape) { return product(dims_between(shape, 1, rank_of(shape))); }

// Each element of the result is a dot product along one axis of the first operand.
Macs matrix_macs(const Operands& x) {
  const Shape* a = x.in(0);
  if (!a || !x.out()) return std::nullopt;
  const bool transposed = a->size() > 1 && op::Gemm(x.node).trans_a();
  return product(*x.out()) * (*a)[a->size() - (transposed ? 2 : 1)];
}

template <int kWeights>
Macs convolution_macs(const Operands& x) {
  return x.out() && x.in(kWeights) ? Macs(product(*x.out()) * size_past_first_axis(*x.in(kWeights))) : std::nullopt;
}

Macs transposed_convolution_macs(const Operands& x) {
  return x.in(0) && x.in(1) ? Macs(product(*x.in(0)) * size_past_first_axis(*x.in(1))) : std::nullopt;
}

// Every step of every sequence uses each weight once.
Macs recurrent_macs(const Operands& x) {
  if (!x.in(0, 3) || !x.in(1) || !x.in(2)) return std::nullopt;
  return (*x.in(0))[0] * (*x.in(0))[1] * (product(*x.in(1)) + product(*x.in(2)));
}

// One for each element of the result and each value of the letters that are summed over. With more than two operands
// it depends on the order of the products.
Macs einsum_macs(const Operands& x) {
  if (x.node.input_count() < 2) return 0;
  const std::optional<EinsumEquation> equation = op::Einsum(x.node).equation();
  if (!equation || equation->operands.size() != 2 || !x.out() || !x.in(0, 0)) return std::nullopt;
  const std::vector<std::string>& terms = equation->operands;
  const std::string& first = terms[0];
  const Shape& dims = *x.in(0, 0);
  Expr macs = product(*x.out());
  for (size_t i = 0; i < first.size(); ++i) {
    const bool kept = equation->result.find(first[i]) != std::string::npos;
    if (first[i] == '.' || kept || first.find(first[i]) != i || terms[1].find(first[i]) == std::string::npos) continue;
    const size_t axis = first.find('.') < i ? dims.size() - (first.size() - i) : i;
    if (axis >= dims.size()) return std::nullopt;
    macs = macs * dims[axis];
  }
  return macs;
}

// Each element of the queries meets every key, and each of the result every value.
template <int kPastKeys>
Macs attention_macs(const Operands& x) {
  const Shape* keys = x.in(1, 3);
  const Shape* past = x.in(kPastKeys, 4);
  if (!x.in(0) || !keys || keys->size() > 4 || !x.out() || (x.node.input(kPastKeys) && !past)) return std::nullopt;
  return (product(*x.in(0)) + product(*x.out())) * ((*keys)[keys->size() - 2] + (past ? (*past)[2] : 0));
}

// The attention that projects its own input.
template <int kPast>
Macs packed_attention_macs(const Operands& x) {
  const Shape* input = x.in(0, 3);
  const Shape* past = x.in(kPast, 5);
  if (!input || !x.in(1, 2) || !x.out() || (x.node.input(kPast) && !past)) return std::nullopt;
  const Ints sizes = x.node.ints_attribute("qkv_hidden_sizes");
  const Expr tokens = (*input)[0] * (*input)[1], keys = (*input)[1] + (past ? (*past)[3] : 0);
  const Expr queries = sizes.empty() ? product(*x.out()) : tokens * sizes[0];
  return tokens * product(*x.in(1)) + (queries + product(*x.out())) * keys;
}

Macs uncounted_macs(const Operands& /*x*/) { return std::nullopt; }

MacFormula mac_formula(const Node& node) {
  using Table = std::map<std::string_view, MacFormula>;
  static const Table kStandard{{"Attention", attention_macs<4>},
                               {"CausalConvWithState", convolution_macs<1>},
                               {"Conv", convolution_macs<1>},
                               {"ConvInteger", convolution_macs<1>},
                               {"ConvTranspose", transposed_convolution_macs},
                               {"DeformConv", convolution_macs<1>},
                               {"Einsum", einsum_macs},
                               {"GRU", recurrent_macs},
                               {"Gemm", matrix_macs},
                               {"GroupedMatMul", matrix_macs},
                               {"LSTM", recurrent_macs},
                               {"LinearAttention", uncounted_macs},
                               {"LinearClassifier", uncounted_macs},
                               {"LinearRegressor", uncounted_macs},
                               {"MatMul", matrix_macs},
                               {"MatMulInteger", matrix_macs},
                               {"QLinearConv", convolution_macs<3>},
                               {"QLinearMatMul", matrix_macs},
                               {"RNN", recurrent_macs},
                               {"SVMClassifier", uncounted_macs},
                               {"SVMRegressor", uncounted_macs}};
  static const Table kForeign{{"Attention", packed_attention_macs<4>},
                              {"DynamicQuantizeLSTM", recurrent_macs},
                              {"DynamicQuantizeMatMul", matrix_macs},
                              {"FlexAttention", attention_macs<3>},
                              {"FusedConv", convolution_macs<1>},
                              {"FusedGemm", matrix_macs},
                              {"FusedMatMul", matrix_macs},
                              {"GroupQueryAttention", attention_macs<3>},
                              {"MatMulBnb4", matrix_macs},
                              {"MatMulIntegerToFloat", matrix_macs},
                              {"MatMulNBits", matrix_macs},
                              {"MoE", uncounted_macs},
                              {"MultiHeadAttention", attention_macs<6>},
                              {"QAttention", packed_attention_macs<8>},
                              {"QGemm", matrix_macs},
                              {"QMoE", uncounted_macs},
                              {"TransposeMatMul", matrix_macs}};
  const Table& table = node.is(Op::Other) ? kForeign : kStandard;
  const auto found = table.find(node.op_type());
  return found == table.end() ? nullptr : found->second;
}

}  // namespace

bool has_known_macs(const Node& node) {
  return !node.is(Op::Other) || shape_rules().foreign.contains({node.domain(), node.op_type()});
}

std::optional<Expr> macs_of(const Node& node, const Facts& facts) {
  const MacFormula formula = has_known_macs(node) ? mac_formula(node) : nullptr;
  return formula ? formula({node, facts}) : 0;
}

}  // namespace onnxc::core
