// Faults around QuantizeLinear and DequantizeLinear.
#include <algorithm>

#include "eval/evaluate.h"
#include "passes/legalize/faults.h"

namespace onnxc::core {
namespace {

// The QuantizeLinear to int8 that `dequantize` undoes, if both have one constant zero point.
const Node* signed_quantization(const Node& dequantize) {
  const Node* quantize = dequantize.input(0)->producer_if(Op::QuantizeLinear);
  if (!quantize || quantize->input(0)->is_constant()) return nullptr;
  for (const Node* node : {quantize, &dequantize}) {
    const Tensor zero = node->input(2) ? node->input(2)->constant() : Tensor();
    if (!zero || zero.type() != ElemType::int8 || node->attribute("output_dtype")) return nullptr;
  }
  return quantize;
}

template <class Test>
bool has_reader(const Value& value, const Test& test) {
  for (const Use& use : value.uses()) {
    if (test(use.user(), use.index())) return true;
  }
  return false;
}

bool is_layer(const Node& node) { return node.is(Op::Conv) || node.is(Op::MatMul) || node.is(Op::Gemm); }

bool dequantizes_signed_concat(const Node& dequantize, const FactOf&) {
  const Node* node = signed_quantization(dequantize);
  if (!node || !has_reader(*dequantize.output(), [](const Node& reader, int) { return is_layer(reader); }))
    return false;
  node = node->input(0)->producer();
  for (int i = 0; i < kLongestFaultChain && node && (node->is(Op::Clip) || node->is(Op::Relu)); ++i)
    node = node->input(0)->producer();
  return node && node->is(Op::Concat);
}

// Sound: uint8 is int8 shifted by 128, and so are the zero points.
void quantize_unsigned(Lowering& cx) {
  const Node& quantize = *signed_quantization(cx.subject());
  const auto shifted_zero = [&](const Node& node) {
    const Tensor zero = node.input(2)->constant();
    Ints numbers = zero.to_ints();
    for (int64_t& number : numbers) number += 128;
    return cx.constant(Tensor::from_ints(ElemType::uint8, zero.dims(), numbers));
  };
  cx.write_for(cx.target());
  Value* bytes = cx.emit(Op::QuantizeLinear, {quantize.input(0), quantize.input(1), shifted_zero(quantize)},
                         quantize.attributes());
  cx.replace({cx.repeat_subject({bytes, cx.input(1), shifted_zero(cx.subject())}).output()});
}

// Two products of a byte and a weight within this bound fit in 16 bits.
constexpr int64_t kLargestSafeWeight = 64;

bool is_full_range_weight_of_signed_layer(const Node& dequantize, const FactOf&) {
  const auto takes_signed_input = [](const Node& reader, int position) {
    const Node* input =
        position == 1 && is_layer(reader) ? reader.input(0)->producer_if(Op::DequantizeLinear) : nullptr;
    return input && signed_quantization(*input);
  };
  const Tensor stored = dequantize.input(0)->constant();
  return stored && stored.type() == ElemType::int8 && has_reader(*dequantize.output(), takes_signed_input) &&
         std::ranges::any_of(stored.to_ints(), [](int64_t weight) { return std::abs(weight) > kLargestSafeWeight; });
}

// Writing DequantizeLinear out in Cast and Mul would not do, as runtimes recognise that form too.
void store_dequantized(Lowering& cx) {
  std::vector<Tensor> operands;
  operands.reserve(cx.subject().input_count());
  for (int i = 0; i < cx.subject().input_count(); ++i)
    operands.push_back(cx.input(i) ? cx.constant_input(i) : Tensor());
  cx.write_for(cx.target());
  const std::optional<std::vector<Tensor>> results = evaluate(cx.subject(), operands, INT64_MAX);
  if (!results) refuse("its weights cannot be computed");
  cx.replace({cx.constant(results->front())});
}

bool is_bias_of_quantized_gemm(const Node& dequantize, const FactOf&) {
  return has_reader(*dequantize.output(), [](const Node& reader, int position) {
    return position == 2 && reader.is(Op::Gemm) && reader.input(0)->producer_if(Op::DequantizeLinear);
  });
}

bool pools_floats_after_quantization(const Node& pool, const FactOf&) {
  constexpr int kFarthest = 64;
  const Node* reader = pool.output() ? pool.output()->only_user() : nullptr;
  const Node* node = pool.input(0)->producer();
  if ((reader && reader->is(Op::QuantizeLinear)) || !node) return false;
  bool is_float = false;
  for (int i = 0; i < kFarthest && node && !node->is(Op::QuantizeLinear); ++i) {
    is_float |= node->is(Op::DequantizeLinear) || node->is(Op::Cast);
    node = node->input(0) ? node->input(0)->producer() : nullptr;
  }
  return is_float && node && node->is(Op::QuantizeLinear);
}

// Sound: multiplying by 1 is exact. The constant comes first, and so ends the chain of first inputs.
void put_constant_first(Lowering& cx) { cx.subject().set_input(0, cx.mul(cx.like(cx.input(0), 1), cx.input(0))); }

}  // namespace

std::vector<Fault> quantization_faults() {
  return {
      {"signed-activations-with-full-weights",
       "int8 activations times weights that use all 8 bits",
       Symptom::wrong_values,
       InGroup::never,
       {Op::DequantizeLinear},
       is_full_range_weight_of_signed_layer,
       store_dequantized,
       "these weights are now stored as floats; quantize weights to 7 bits to keep its integer kernels"},
      {"concat-before-signed-quantization",
       "a Concat that is quantized to int8",
       Symptom::wrong_values,
       InGroup::if_introduced,
       {Op::DequantizeLinear},
       dequantizes_signed_concat,
       quantize_unsigned},
      {"quantized-gemm-bias",
       "a quantized Gemm with a quantized bias",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::DequantizeLinear},
       is_bias_of_quantized_gemm,
       nullptr},
      {"float-pool-after-quantization",
       "a MaxPool on floats that were quantized earlier",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::MaxPool},
       pools_floats_after_quantization,
       put_constant_first},
  };
}

}  // namespace onnxc::core
