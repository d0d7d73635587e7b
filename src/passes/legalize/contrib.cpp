// Operators of com.microsoft, written out in standard ones. Each follows the definition in that domain's reference.
#include <algorithm>

#include "passes/expand/expansions.h"
#include "passes/legalize/lowerings.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

Value* plus_optional(Lowering& cx, Value* x, Value* bias) { return bias ? cx.add(x, bias) : x; }

void bias_gelu(Lowering& cx) { cx.replace({cx.emit(Op::Gelu, {plus_optional(cx, cx.input(0), cx.input(1))})}); }

void fast_gelu(Lowering& cx) {
  cx.replace({cx.emit(Op::Gelu, {plus_optional(cx, cx.input(0), cx.input(1))}, {{"approximate", "tanh"}})});
}

void quick_gelu(Lowering& cx) {
  Value* x = cx.input(0);
  cx.replace({cx.mul(x, cx.emit(Op::Sigmoid, {cx.mul(x, cx.like(x, cx.real("alpha", 1.702F)))}))});
}

Value* fused_matmul_operand(Lowering& cx, int i, std::string_view letter) {
  const bool swaps = cx.integer(cat("trans", letter)) != 0, moves_batch = cx.integer(cat("transBatch", letter)) != 0;
  const int rank = swaps || moves_batch ? cx.rank_of(cx.input(i)) : 0;
  if (rank < 2) return cx.input(i);
  Ints permutation = moves_batch ? moving_axis(rank, 0, rank - 2) : axis_range(0, rank);
  if (swaps) std::swap(permutation[rank - 2], permutation[rank - 1]);
  return cx.transpose(cx.input(i), permutation);
}

void fused_matmul(Lowering& cx) {
  Value* product = cx.emit(Op::MatMul, {fused_matmul_operand(cx, 0, "A"), fused_matmul_operand(cx, 1, "B")});
  const float alpha = cx.real("alpha", 1);
  cx.replace({alpha == 1 ? product : cx.mul(product, cx.like(product, alpha))});
}

// Applies the "activation" of a FusedConv or FusedGemm, whose `parameters` are in the order of its attributes.
Value* activated(Lowering& cx, Value* x, const std::vector<float>& parameters) {
  const std::string name = cx.text("activation");
  if (name.empty()) return x;
  if (name == "Relu" || name == "Sigmoid" || name == "Tanh") return cx.emit(find_op("", name), {x});
  if (name == "LeakyRelu" && !parameters.empty()) return cx.emit(Op::LeakyRelu, {x}, {{"alpha", parameters[0]}});
  if (name == "HardSigmoid" && parameters.size() == 2)
    return cx.emit(Op::HardSigmoid, {x}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
  if (name == "Clip" && parameters.size() == 2)
    return cx.emit(Op::Clip, {x, cx.like(x, parameters[0]), cx.like(x, parameters[1])});
  refuse(cat("its activation ", quote(name), " is unknown"));
}

Value* unfused_layer(Lowering& cx, Op op) {
  Attributes attributes = cx.subject().attributes();
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name.starts_with("activation"); });
  return cx.emit(op, {cx.input(0), cx.input(1), cx.input(2)}, std::move(attributes));
}

void fused_conv(Lowering& cx) {
  const Attribute* parameters = cx.attribute("activation_params");
  Value* sum = plus_optional(cx, unfused_layer(cx, Op::Conv), cx.input(3));
  cx.replace({activated(cx, sum, parameters ? parameters->reals() : std::vector<float>())});
}

void fused_gemm(Lowering& cx) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (cx.attribute(name)) parameters.push_back(cx.real(name));
  }
  cx.replace({activated(cx, unfused_layer(cx, Op::Gemm), parameters)});
}

void require_no_statistics(const Lowering& cx) {
  if (cx.wants(1) || cx.wants(2)) refuse("its statistics are read");
}

void simplified_layer_normalization(Lowering& cx) {
  require_no_statistics(cx);
  cx.replace({cx.emit(Op::RMSNormalization, {cx.input(0), cx.input(1)},
                      {{"axis", cx.integer("axis", -1)}, {"epsilon", cx.real("epsilon", 1e-5F)}})});
}

template <Op Normalization>
void skip_normalization(Lowering& cx) {
  require_no_statistics(cx);
  constexpr bool kHasShift = Normalization == Op::LayerNormalization;
  Value* sum = plus_optional(cx, cx.add(cx.input(0), cx.input(1)), cx.input(kHasShift ? 4 : 3));
  Value* result = cx.emit(Normalization, {sum, cx.input(2), kHasShift ? cx.input(3) : nullptr},
                          {{"epsilon", cx.real("epsilon", 1e-12F)}});
  cx.replace({result, nullptr, nullptr, sum});
}

struct ContribLowering {
  std::string_view name;
  int required_inputs;
  LoweringRule rule;
};
constexpr ContribLowering kContribLowerings[] = {
    {"SimplifiedLayerNormalization", 2, simplified_layer_normalization},
    {"com.microsoft.BiasGelu", 2, bias_gelu},
    {"com.microsoft.FastGelu", 1, fast_gelu},
    {"com.microsoft.FusedConv", 2, fused_conv},
    {"com.microsoft.FusedGemm", 2, fused_gemm},
    {"com.microsoft.FusedMatMul", 2, fused_matmul},
    {"com.microsoft.Gelu", 1, bias_gelu},
    {"com.microsoft.QuickGelu", 1, quick_gelu},
    {"com.microsoft.SkipLayerNormalization", 3, skip_normalization<Op::LayerNormalization>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 3, skip_normalization<Op::RMSNormalization>},
};

}  // namespace

LoweringRule contrib_lowering(const Node& node) {
  const std::string name = to_string(node.op_name());
  const auto* found = std::ranges::find(kContribLowerings, name, &ContribLowering::name);
  if (found == std::end(kContribLowerings)) return nullptr;
  for (int i = 0; i < found->required_inputs; ++i) {
    if (!node.input(i)) return nullptr;
  }
  return found->rule;
}

}  // namespace onnxc::core
