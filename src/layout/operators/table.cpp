// Which operators a permutation can cross. An entry says how; whether that pays is the solver's business.
#include <algorithm>

#include "layout/operators/entries.h"
#include "ops/schema.h"
#include "ops/traits.h"

namespace onnxc::core::layout {
namespace {

using Entry = void (*)(Survey&);

Entry entry_for(Op op, int opset) {
  if (is_unary_elementwise(op)) return cross_elementwise;
  // Before opset 7 broadcasting goes by an `axis` attribute.
  if (is_broadcasting(op) || op == Op::PRelu || op == Op::StringConcat) return opset >= 7 ? cross_elementwise : nullptr;
  if (is_reduction(op)) return cross_reduction;
  // clang-format off
  switch (op) {
    using enum Op;
    case Clip: case CastLike: case RegexFullMatch: case Binarizer: case LabelEncoder: return cross_first_input;
    case Dropout:                                   return cross_dropout;
    case QuantizeLinear: case DequantizeLinear:     return cross_quantization;
    case DynamicQuantizeLinear:                     return cross_dynamic_quantization;
    case Concat:                                    return opset >= 4 ? cross_concat : nullptr;
    case Split: case Compress:                      return cross_along_first_axis;
    case GatherElements: case ScatterElements: case Scatter: return cross_elements;
    case TopK:                                      return cross_top_k;
    case CumSum: case CumProd:                      return cross_cumulative;
    case ReverseSequence:                           return cross_reverse_sequence;
    case Trilu:                                     return cross_trilu;
    case ArgMax: case ArgMin:                       return cross_arg_extreme;
    case GlobalAveragePool:                         return cross_global_average_pool;
    case Gather:                                    return cross_gather;
    case OneHot:                                    return cross_one_hot;
    case Softmax: case LogSoftmax: case Hardmax:    return opset >= 13 ? cross_softmax : cross_flattening_softmax;
    case LpNormalization:                           return cross_softmax;
    case LayerNormalization: case RMSNormalization: return cross_layer_normalization;
    case InstanceNormalization:                     return cross_instance_normalization;
    case BatchNormalization:                        return opset >= 7 ? cross_batch_normalization : nullptr;
    case Slice:                                     return cross_slice;
    case Pad:                                       return opset >= 2 ? cross_pad : nullptr;
    case Tile:                                      return opset >= 6 ? cross_tile : nullptr;
    case Expand:                                    return cross_expand;
    case ConstantOfShape:                           return cross_constant_of_shape;
    case Resize: case Upsample:                     return opset >= 7 ? cross_resize : nullptr;
    case Shape:                                     return cross_shape;
    case Size:                                      return cross_size;
    case Squeeze:                                   return cross_squeeze;
    case Unsqueeze:                                 return cross_unsqueeze;
    case Reshape: case Flatten:                     return opset >= 5 ? cross_reshape : nullptr;
    case MatMul:                                    return cross_matmul;
    case Gemm:                                      return opset >= 7 ? cross_gemm : nullptr;
    case Einsum:                                    return cross_einsum;
    case If:                                        return cross_if;
    case Loop:                                      return cross_loop;
    case Scan:                                      return opset >= 9 ? cross_scan : nullptr;
    default:                                        return nullptr;
  }
  // clang-format on
}

void cross_approximated_unary(Survey& survey) {
  if (survey.may_round()) cross_first_input(survey);
}

Entry entry_for_contrib(const Node& node) {
  if (node.domain() != "com.microsoft" || node.callee()) return nullptr;
  const std::string_view name = node.op_type();
  if (name == "QLinearAdd" || name == "QLinearMul") return cross_quantized_binary;
  const bool is_unary = name == "QLinearSigmoid" || name == "QLinearLeakyRelu" ||
                        ((name == "Gelu" || name == "FastGelu" || name == "QuickGelu") && node.input_count() == 1);
  return is_unary && node.input(0) && node.output() && node.output_count() == 1 ? cross_approximated_unary : nullptr;
}

bool can_be_permuted(const Survey& survey, const Terminal& terminal) {
  if (survey.rank(terminal.value) != length_of(terminal.labels)) return false;
  const ElemType type = survey.type(terminal.value);
  if (type == ElemType::undefined) return true;
  if (terminal.value->constant()) return bit_width(type) != 0 || type == ElemType::string;
  const Schema* transpose = find_schema(Op::Transpose, survey.node.graph().opset());
  const bool is_packed = bit_width(type) < 8 && type != ElemType::string;
  return transpose && transpose->accepts_input(0, type) && !(is_packed && survey.target.avoids("packed-transpose"));
}

}  // namespace

std::vector<Crossing> crossings_of(Node& node, const Facts& facts, Costs& costs, const Target& target, bool exact) {
  const Entry entry = schema_of(node) ? entry_for(node.op(), node.opset()) : entry_for_contrib(node);
  if (!entry || node.has_attribute_references()) return {};
  Survey survey{node, facts, costs, target, exact};
  entry(survey);
  std::vector<Crossing> usable;
  for (Crossing& crossing : survey.found) {
    const auto fits = [&](const Terminal& terminal) { return can_be_permuted(survey, terminal); };
    if (crossing.label_count >= 2 && std::all_of(crossing.terminals.begin(), crossing.terminals.end(), fits)) {
      usable.push_back(std::move(crossing));
    }
  }
  return usable;
}

}  // namespace onnxc::core::layout
