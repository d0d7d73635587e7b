// The operators that may read a freed axis, and what each does along the axes of its inputs. See proof.h.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "edit/dynamic/proof.h"
#include "ops/traits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::vector<int> all_inputs(const Node& node) {
  std::vector<int> inputs(node.inputs().size());
  std::iota(inputs.begin(), inputs.end(), 0);
  return inputs;
}

int axis_attribute(const AxisProof& proof) {
  const std::optional<int> axis = normalize_axis(int_attribute(proof.node, "axis"), proof.rank(0));
  if (!axis) proof.trace.refuse("its axis is out of range");
  return *axis;
}

Ints known_axes(const AxisProof& proof, const std::optional<Ints>& axes) {
  const std::optional<Ints> normalized = axes ? normalize_axes(*axes, proof.rank(0)) : std::nullopt;
  if (!normalized) proof.trace.refuse("its axes are not known before it runs");
  return *normalized;
}

void combine_along(AxisProof& proof, const Ints& axes) {
  for (const int64_t axis : axes) proof.combined({0, static_cast<int>(axis)});
  proof.separate_rest(0);
}

void separate_all_but(AxisProof& proof, int input, int fixed_axis) {
  for (int axis = 0; axis < proof.rank(input); ++axis) {
    if (axis != fixed_axis) proof.separate({input, axis});
  }
}

// Pairs the axes of all inputs, which have one rank, but for `axis`.
void pair_other_axes(AxisProof& proof, int axis) {
  for (int other = 0; other < proof.rank(0); ++other) {
    std::vector<InputAxis> places;
    for (const int input : all_inputs(proof.node)) places.push_back({input, other});
    if (other != axis) proof.paired(places, false);
  }
}

// Samples, channels, and then the axes that a window or a statistic runs over.
void account_for_image(AxisProof& proof) {
  proof.separate({0, 0});
  proof.combined_from(0, 2);
}

// Exporters write a global or adaptive average as a window of the size that the input had.
void account_for_average_pool(AxisProof& proof) {
  const Ints kernel = proof.node.ints_attribute("kernel_shape"), pads = proof.node.ints_attribute("pads");
  const bool is_padded = std::any_of(pads.begin(), pads.end(), [](int64_t pad) { return pad != 0; }) ||
                         op::Conv(proof.node).pads_to_same_size();
  for (int i = 0; i < std::ssize(kernel) && !is_padded; ++i) {
    if (kernel[i] > 1 && proof.trace.former(proof.size({0, i + 2}).value_or(0)) == kernel[i])
      proof.forbid({0, i + 2}, "may stand for a global average, as its window covers all of");
  }
}

// How many terms each element of `value` sums, if that number follows a freed dimension.
std::optional<int64_t> former_term_count(const Trace& trace, const Value* value) {
  const Node* sum = value->producer();
  while (sum && (is_reshape_like(sum->op()) || sum->is(Op::Cast))) sum = sum->input(0)->producer();
  const std::optional<Shape> shape = sum ? trace.fact(sum->input(0)).shape : std::nullopt;
  if (!shape || shape->empty()) return std::nullopt;
  Expr count = sum->is(Op::MatMul) ? shape->back() : 1;
  if (sum->is(Op::ReduceSum) || sum->is(Op::ReduceSumSquare) || sum->is(Op::ReduceL1)) {
    for (const int64_t axis : op::Reduce(*sum).reduced_axes(static_cast<int>(shape->size())).value_or(Ints()))
      count = count * (*shape)[axis];
  }
  return trace.is_freed(count) ? trace.former(count).constant() : std::nullopt;
}

// A mean or a variance that is spelled as a sum and a division holds the old size as a plain number.
void forbid_fixed_mean(const AxisProof& proof) {
  const Node& node = proof.node;
  for (int i = 0; i < (node.is(Op::Mul) ? 2 : 1); ++i) {
    const std::optional<double> factor = constant_scalar(node.input(1 - i));
    const std::optional<int64_t> count = factor ? former_term_count(proof.trace, node.input(i)) : std::nullopt;
    if (!count) continue;
    const double divisor = std::abs(node.is(Op::Mul) ? 1 / *factor : *factor);
    for (const int64_t terms : {*count, *count - 1}) {
      const double ratio = divisor / static_cast<double>(terms);
      if (terms > 1 && ratio > 0.5 && std::abs(ratio - std::round(ratio)) < 2e-3)
        proof.trace.refuse(cat("it divides a sum of ", *count, " terms by a constant that holds that number"));
    }
  }
}

// `left` and `right` are the axes that are summed over.
void account_for_product(AxisProof& proof, InputAxis left, InputAxis right) {
  if (proof.rank(right.input) == 1) right.axis = 0;
  proof.paired({left, right}, false);
  proof.combined(left);
  proof.broadcast({left.input, right.input}, 2);
  proof.separate_rest(left.input);
  proof.separate_rest(right.input);
}

void account_for_gemm(AxisProof& proof) {
  const int rows = op::Gemm(proof.node).trans_a() ? 1 : 0;
  const int columns = op::Gemm(proof.node).trans_b() ? 0 : 1;
  proof.paired({{0, 1 - rows}, {1, 1 - columns}}, false);
  proof.combined({0, 1 - rows});
  proof.paired({{0, rows}, {2, -2}}, true);
  proof.paired({{1, columns}, {2, -1}}, true);
}

void account_for_einsum(AxisProof& proof) {
  const std::optional<EinsumEquation> equation = op::Einsum(proof.node).equation();
  if (!equation) proof.trace.refuse("its equation is malformed");
  std::map<int, std::vector<InputAxis>> labels;  // The axes of the ellipsis have negative labels, from the back.
  for (const int input : all_inputs(proof.node)) {
    const std::string& term = equation->operands[input];
    int axis = 0;
    for (const char letter : term) {
      const bool is_ellipsis = letter == EinsumEquation::kEllipsis;
      for (int count = is_ellipsis ? proof.rank(input) - static_cast<int>(term.size()) + 1 : 1; count > 0; --count)
        labels[is_ellipsis ? -count : letter].push_back({input, axis++});
    }
  }
  for (const auto& [label, places] : labels) {
    proof.paired(places, true);
    if (equation->result.find(label < 0 ? EinsumEquation::kEllipsis : static_cast<char>(label)) != std::string::npos)
      continue;
    for (const InputAxis place : places) proof.combined(place);
  }
}

void account_for_recurrence(AxisProof& proof) {
  const bool batch_first = flag_attribute(proof.node, "layout");
  const int batch = batch_first ? 0 : 1;
  proof.paired({{0, batch}, {4, 0}, {5, batch}, {6, batch}}, false);
  if (proof.node.input(4)) return proof.indexed({0, 1 - batch}, proof.node.input(4));
  proof.combined({0, 1 - batch});
}

void account_for_attention(AxisProof& proof) {
  const int steps = proof.rank(0) == 3 ? 1 : 2;
  proof.paired({{0, 0}, {1, 0}, {2, 0}, {4, 0}, {5, 0}, {6, 0}}, false);
  proof.paired({{0, 0}, {3, -4}}, true);
  proof.paired({{0, steps}, {3, -2}}, true);
  proof.paired({{1, steps}, {2, steps}}, false);
  proof.paired({{4, 2}, {5, 2}}, false);
  if (!proof.node.input(4)) proof.paired({{1, steps}, {3, -1}}, true);
  // With a cache the mask spans the past and the present, so it cannot be a constant of the old length.
  const bool keys_follow = proof.is_freed({1, steps}) || proof.is_freed({4, 2});
  if (keys_follow && proof.node.input(3) && !proof.is_freed({3, -1})) proof.trace.refuse("its mask has a fixed length");
  if (proof.node.input(6)) proof.indexed({1, steps}, proof.node.input(6));
  for (const InputAxis place : {InputAxis{0, steps}, {1, steps}, {3, -1}, {4, 2}}) proof.combined(place);
}

void account_for_rotary_embedding(AxisProof& proof) {
  const int steps = proof.rank(0) == 3 ? 1 : 2;
  const bool has_positions = proof.node.input(3) != nullptr;
  for (const auto& [own, other] : {std::pair{0, 0}, {steps, 1}}) {
    proof.paired(has_positions ? std::vector<InputAxis>{{0, own}, {3, other}}
                               : std::vector<InputAxis>{{0, own}, {1, other}, {2, other}},
                 false);
  }
}

void account_for_pad(AxisProof& proof) {
  const int rank = proof.rank(0);
  const std::optional<Ints> fixed = op::Pad(proof.node).amounts(rank);
  const std::optional<Shape> computed =
      proof.node.input(3) ? std::nullopt : proof.trace.fact(proof.node.input(1)).elements;
  const Shape pads = fixed ? Shape(fixed->begin(), fixed->end()) : computed.value_or(Shape());
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ssize(pads) != int64_t{2} * rank || pads[axis] != 0 || pads[rank + axis] != 0) proof.combined({0, axis});
  }
  proof.separate_rest(0);
}

// repair_sizes() has made the sizes follow, so only scales are left to look at.
void account_for_resize(AxisProof& proof) {
  const Node& node = proof.node;
  const Fact& given = proof.trace.fact(node.input(op::Resize(node).scales_index()));
  std::vector<double> scales = given.value ? given.value.to_doubles() : std::vector<double>();
  if (const Attribute* written = node.attribute("scales"))
    scales.assign(written->reals().begin(), written->reals().end());
  const std::optional<Shape> sizes = proof.trace.fact(node.input(3)).elements;
  Ints axes = known_axes(proof, node.ints_attribute("axes"));
  if (axes.empty()) {
    axes.resize(proof.rank(0));
    std::iota(axes.begin(), axes.end(), 0);
  }
  const bool is_plain = op::Resize(node).stretches() && !op::Resize(node).coordinate_mode().starts_with("tf_");
  for (size_t i = 0; i < axes.size(); ++i) {
    const InputAxis place{0, static_cast<int>(axes[i])};
    const bool is_kept =
        i < scales.size() ? scales[i] == 1 : sizes && i < sizes->size() && (*sizes)[i] == proof.size(place);
    // Runtimes interpolate along all spatial axes at once, where even a weight of 0 passes on a neighbour's NaN.
    const bool is_spatial = place.axis >= 2 && op::Resize(node).mode() != "nearest";
    if (!is_kept || !is_plain || is_spatial) proof.combined(place);
  }
  proof.separate_rest(0);
}

void account_for_expand(AxisProof& proof) {
  const std::optional<Shape> target = proof.trace.fact(proof.node.input(1)).elements;
  if (!target) proof.trace.refuse("its target shape is not known before it runs");
  for (int back = 1; back <= std::min<int64_t>(proof.rank(0), std::ssize(*target)); ++back) {
    const Expr entry = (*target)[target->size() - back], own = *proof.size({0, -back});
    const bool follows = proof.trace.is_freed(entry) && proof.trace.former(entry) == proof.trace.former(own);
    if (entry != 1 && !follows) proof.forbid({0, -back}, cat("expands to ", to_string(entry)));
    if (own != 1 && !proof.is_freed({0, -back}) && proof.trace.is_freed(entry))
      proof.trace.refuse(cat("it expands an axis of size ", to_string(own), " to ", to_string(entry)));
  }
  proof.separate_rest(0);
}

void account_for_coordinates(AxisProof& proof) {
  const int batch_axes = static_cast<int>(int_attribute(proof.node, "batch_dims"));
  const std::optional<int64_t> depth = proof.size({1, -1}).value_or(0).constant();
  if (!depth || *depth > proof.rank(0)) proof.trace.refuse("the length of its coordinates is not known");
  const int indexed_end = batch_axes + static_cast<int>(*depth);
  for (int axis = 0; axis < batch_axes; ++axis) proof.paired({{0, axis}, {1, axis}}, false);
  // Coordinates are mostly joined from one value for each axis.
  const Node* join = proof.node.input(1)->producer_if(Op::Concat);
  const bool has_columns = join && join->input_count() == *depth &&
                           normalize_axis(join->int_attribute("axis", 0), proof.rank(1)) == proof.rank(1) - 1 &&
                           std::all_of(join->inputs().begin(), join->inputs().end(), [&](const Value* column) {
                             const Shape shape = proof.trace.sizes_in(column);
                             return !shape.empty() && shape.back() == 1;
                           });
  for (int axis = batch_axes; axis < indexed_end; ++axis)
    proof.indexed({0, axis}, has_columns ? join->input(axis - batch_axes) : proof.node.input(1));
  if (proof.node.is(Op::ScatterND)) {
    for (int axis = 0; axis + 1 < proof.rank(1); ++axis) {
      proof.paired({{1, axis}, {2, axis}}, false);
      proof.combined({1, axis});
    }
    for (int back = 1; back <= proof.rank(0) - indexed_end; ++back) proof.paired({{0, -back}, {2, -back}}, false);
  }
  proof.separate_rest(0);
  proof.separate_rest(1);
}

// The scale and the zero point are scalars, or lie along one axis, or have the data's rank.
void account_for_quantization(AxisProof& proof) {
  const bool is_per_axis = proof.rank(1) == 1 && proof.size({1, 0}) != Expr(1);
  if (proof.rank(1) > 1) return pair_other_axes(proof, axis_attribute(proof));
  separate_all_but(proof, 0, is_per_axis ? axis_attribute(proof) : -1);
}

void account_for_top_k(AxisProof& proof) {
  const int axis = axis_attribute(proof);
  const Shape count = proof.trace.fact(proof.node.input(1)).elements.value_or(Shape{proof.node.int_attribute("k", 0)});
  if (count == Shape{proof.trace.former(*proof.size({0, axis}))})
    proof.forbid({0, axis}, "may be meant to sort all of");
  combine_along(proof, {axis});
}

// The commonest fused operators of com.microsoft.
bool account_for_fused(AxisProof& proof) {
  const Node& node = proof.node;
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), node.op_type()) != names.end();
  };
  if (node.domain() != "com.microsoft") return false;
  if (is_one_of({"Gelu", "FastGelu", "BiasGelu", "QuickGelu", "MatMulNBits", "DynamicQuantizeMatMul"})) {
    separate_all_but(proof, 0, proof.rank(0) - 1);
  } else if (is_one_of({"FusedMatMul"}) && proof.rank(0) > 1 && proof.rank(1) > 1 &&
             node.int_attribute("transBatchA", 0) == 0 && node.int_attribute("transBatchB", 0) == 0) {
    account_for_product(proof, {0, node.int_attribute("transA", 0) != 0 ? -2 : -1},
                        {1, node.int_attribute("transB", 0) != 0 ? -1 : -2});
  } else if (is_one_of({"FusedGemm"})) {
    account_for_gemm(proof);
  } else if (is_one_of({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"})) {
    proof.broadcast({0, 1}, 1);
  } else if (is_one_of({"EmbedLayerNormalization"})) {
    for (const int axis : {0, 1}) proof.paired({{0, axis}, {1, axis}, {7, axis}}, false);
    for (const int axis : {0, 1}) proof.paired({{0, axis}, {8, axis}}, true);
    proof.combined({0, 1});
  } else if (is_one_of({"Attention"}) && !node.input(4)) {
    proof.paired({{0, 0}, {3, 0}}, false);
    proof.paired({{0, 0}, {5, 0}}, true);
    proof.paired({{0, 1}, {3, 1}, {3, 2}, {5, 2}, {5, 3}}, false);
    if (proof.rank(3) == 1 && node.input(3)->is_constant()) proof.forbid({0, 1}, "has fixed lengths for");
    proof.combined({0, 1});
  } else {
    return false;
  }
  return true;
}

bool account_for_family(AxisProof& proof) {
  const Node& node = proof.node;
  if (is_unary_elementwise(node.op())) {
    proof.separate_rest(0);
  } else if (is_broadcasting(node.op())) {
    if (!broadcasts_operands(node)) pair_other_axes(proof, -1);
    proof.broadcast(all_inputs(node));
  } else if (is_reduction(node.op())) {
    combine_along(proof, known_axes(proof, op::Reduce(node).reduced_axes(proof.rank(0))));
  } else {
    return account_for_fused(proof);
  }
  return true;
}

}  // namespace

void prove_scaling(Trace& trace, const Node& node) {
  if (node.is(Op::Mul) || node.is(Op::Div)) forbid_fixed_mean(AxisProof(trace, node));
}

bool account_for_axes(AxisProof& proof) {
  const Node& node = proof.node;
  switch (node.op()) {
    // These keep every element apart, or only look at the shape.
    case Op::Transpose:
    case Op::Unsqueeze:
    case Op::Clip:
    case Op::Dropout:
    case Op::BitCast:
    case Op::Bernoulli:
    case Op::RandomNormalLike:
    case Op::RandomUniformLike:
    case Op::DynamicQuantizeLinear:
    case Op::RegexFullMatch:
    case Op::Shape:
    case Op::Size:
    case Op::SequenceAt:
    case Op::SequenceLength:
    case Op::Binarizer:
    case Op::CategoryMapper:
    case Op::LabelEncoder:
    case Op::OneHotEncoder:
    case Op::OneHot:
    // The repairs of these have either made them follow or refused.
    case Op::Reshape:
    case Op::Flatten:
    case Op::Slice:
    case Op::Split:
    case Op::Tile:
      proof.separate_rest(0);
      break;
    case Op::CastLike:
      proof.separate_rest(0);
      proof.separate_rest(1);
      break;
    case Op::PRelu:
    case Op::StringConcat:
      proof.broadcast({0, 1});
      break;
    case Op::Squeeze:
      for (const int64_t axis : known_axes(proof, op::Squeeze(node).axes()))
        proof.forbid({0, static_cast<int>(axis)}, "removes");
      proof.separate_rest(0);
      break;
    case Op::Expand:
      account_for_expand(proof);
      break;
    case Op::Concat: {
      const int axis = axis_attribute(proof);
      pair_other_axes(proof, axis);
      for (const int input : all_inputs(node)) proof.separate({input, axis});  // See repair_stacking().
      break;
    }
    case Op::SplitToSequence: {
      const int axis = axis_attribute(proof);
      for (int other = 0; other < proof.rank(0); ++other) {
        if (other != axis && proof.trace.factors(node.input(0), other).size() == 1) proof.separate({0, other});
      }
      break;
    }
    case Op::Gather:
      // repair_positions() has looked at constant positions.
      if (!node.input(1)->is_constant()) proof.indexed({0, axis_attribute(proof)}, proof.node.input(1));
      proof.separate_rest(0);
      proof.separate_rest(1);
      break;
    case Op::GatherElements:
    case Op::Scatter:
    case Op::ScatterElements: {
      const int axis = axis_attribute(proof);
      pair_other_axes(proof, axis);
      proof.indexed({0, axis}, proof.node.input(1));
      proof.paired({{1, axis}, {2, axis}}, false);
      if (node.input(2)) proof.combined({1, axis});
      break;
    }
    case Op::GatherND:
    case Op::ScatterND:
      account_for_coordinates(proof);
      break;
    case Op::Pad:
      account_for_pad(proof);
      break;
    case Op::Resize:
    case Op::Upsample:
      account_for_resize(proof);
      break;
    case Op::Softmax:
    case Op::LogSoftmax:
    case Op::Hardmax:
      // Before opset 13 they flatten their input at the axis.
      if (node.opset() < 13) proof.combined_from(0, axis_attribute(proof));
      combine_along(proof, {axis_attribute(proof)});
      break;
    case Op::ArgMax:
    case Op::ArgMin:
    case Op::LpNormalization:
      combine_along(proof, {axis_attribute(proof)});
      break;
    case Op::CumSum:
    case Op::CumProd:
      combine_along(proof, known_axes(proof, constant_ints(node.input(1))));
      break;
    case Op::MeanVarianceNormalization:
      combine_along(proof, known_axes(proof, node.ints_attribute("axes", {0, 2, 3})));
      break;
    case Op::TopK:
      account_for_top_k(proof);
      break;
    case Op::Trilu:
    case Op::Det:
      combine_along(proof, {-2, -1});
      break;
    case Op::NonZero:
    case Op::EyeLike:
      proof.combined_from(0, 0);
      break;
    case Op::LayerNormalization:
    case Op::RMSNormalization:
      proof.broadcast(all_inputs(node));
      proof.combined_from(0, axis_attribute(proof));
      break;
    case Op::BatchNormalization:
      if (node.output_count() > 1 || op::BatchNormalization(node).training_mode()) proof.combined_from(0, 0);
      if (op::BatchNormalization(node).is_spatial()) separate_all_but(proof, 0, 1);
      proof.separate({0, 0});
      break;
    case Op::AveragePool:
      account_for_average_pool(proof);
      account_for_image(proof);
      break;
    case Op::MaxPool:
      if (node.output(1) && !node.output(1)->is_unused()) proof.combined({0, 0});  // Its indices count all samples.
      account_for_image(proof);
      break;
    case Op::ConvTranspose:
      for (int axis = 2; node.attribute("output_shape") && axis < proof.rank(0); ++axis)
        proof.forbid({0, axis}, "gives a fixed output shape for");
      account_for_image(proof);
      break;
    case Op::Conv:
    case Op::ConvInteger:
    case Op::QLinearConv:
    case Op::LpPool:
    case Op::GlobalAveragePool:
    case Op::GlobalMaxPool:
    case Op::GlobalLpPool:
    case Op::InstanceNormalization:
    case Op::GroupNormalization:
    case Op::LRN:
    case Op::DepthToSpace:
    case Op::SpaceToDepth:
      account_for_image(proof);
      break;
    case Op::GridSample:
      proof.paired({{0, 0}, {1, 0}}, false);
      proof.combined_from(0, 2);
      separate_all_but(proof, 1, proof.rank(1) - 1);
      break;
    case Op::DeformConv:
      proof.paired({{0, 0}, {2, 0}, {4, 0}}, false);
      break;
    case Op::STFT:
      proof.separate({0, 0});
      proof.combined({0, 1});
      break;
    case Op::NonMaxSuppression:
      proof.paired({{0, 0}, {1, 0}}, false);
      proof.paired({{0, 1}, {1, 2}}, false);
      for (const int axis : {0, 1}) proof.combined({0, axis});
      break;
    case Op::MatMul:
    case Op::MatMulInteger:
      account_for_product(proof, {0, -1}, {1, -2});
      break;
    case Op::QLinearMatMul:
      account_for_product(proof, {0, -1}, {3, -2});
      break;
    case Op::Gemm:
      account_for_gemm(proof);
      break;
    case Op::Einsum:
      account_for_einsum(proof);
      break;
    case Op::RNN:
    case Op::GRU:
    case Op::LSTM:
      account_for_recurrence(proof);
      break;
    case Op::ReverseSequence:
      proof.paired({{0, static_cast<int>(int_attribute(node, "batch_axis"))}, {1, 0}}, false);
      proof.indexed({0, static_cast<int>(int_attribute(node, "time_axis"))}, proof.node.input(1));
      proof.separate_rest(0);
      break;
    case Op::Attention:
      account_for_attention(proof);
      break;
    case Op::RotaryEmbedding:
      account_for_rotary_embedding(proof);
      break;
    case Op::QuantizeLinear:
    case Op::DequantizeLinear:
      account_for_quantization(proof);
      break;
    // These take a row of features for each sample.
    case Op::ArrayFeatureExtractor:
      proof.separate_rest(1);
      [[fallthrough]];
    case Op::Imputer:
    case Op::Scaler:
    case Op::Normalizer:
    case Op::LinearClassifier:
    case Op::LinearRegressor:
    case Op::SVMClassifier:
    case Op::SVMRegressor:
    case Op::TreeEnsemble:
    case Op::TreeEnsembleClassifier:
    case Op::TreeEnsembleRegressor:
    case Op::ZipMap:
      if (proof.rank(0) > 1) proof.separate({0, 0});
      break;
    default:
      return account_for_family(proof);
  }
  return true;
}

}  // namespace onnxc::core
