// What operators require of their operands beyond what inference needs to find the shape of the result. A rewrite that
// took these for granted would turn a broken model into another, or into one that runs and means something else.
#include <algorithm>

#include "check/checks.h"
#include "format/tensor_data.h"
#include "ops/views.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A dimension, if it is a known number.
using Extent = std::optional<int64_t>;
using Extents = std::vector<Extent>;

bool conflict(Extent a, Extent b) { return a && b && a != b; }

// Each function gives the first fault that it finds, or "". What is not known counts in the node's favour.
class OperandShapes {
 public:
  OperandShapes(const Node& node, const Facts& facts) : node_(node), facts_(facts) {}

  std::string fault() const {
    if (node_.is(Op::Other)) return first_of({same_type(1, 0), same_type(2, 0), attention_heads()});  // FlexAttention.
    switch (node_.op()) {
      // clang-format off
      case Op::Conv: case Op::ConvInteger: return convolution(1);
      case Op::QLinearConv: return convolution(3);
      case Op::ConvTranspose: return transposed_convolution();
      case Op::MaxUnpool: return same_rank(1, 0);
      case Op::BatchNormalization: return op::BatchNormalization(node_).is_spatial() ? one_per_channel(4) : "";
      case Op::InstanceNormalization: return one_per_channel(2);
      case Op::LayerNormalization: case Op::RMSNormalization: return first_of({stretches_to(1, dims(0)), stretches_to(2, dims(0))});
      case Op::PRelu: return node_.opset() >= 7 ? stretches_to(1, dims(0)) : "";
      case Op::Gemm: return node_.opset() >= 7 ? stretches_to(2, dims_of(node_.output(0))) : "";
      case Op::Softmax: case Op::LogSoftmax: case Op::Hardmax: return node_.opset() >= 11 ? least_rank(0, 1) : "";
      case Op::Trilu: return least_rank(0, 2);
      case Op::SwiGLU: case Op::GeGLU: return has_shape(1, dims(0), "the shape of the other input");
      case Op::GatherElements: return same_rank(1, 0);
      case Op::ScatterElements: case Op::Scatter: return first_of({same_rank(1, 0), has_shape(2, dims(1), "the shape of the indices")});
      case Op::ScatterND: return scatter_nd();
      case Op::QuantizeLinear: return first_of({quantization_grid(), quantized_type()});
      case Op::DequantizeLinear: return quantization_grid();
      case Op::OneHot: return first_of({least_value(1, 0), rank(2) == 1 ? has_shape(2, Extents{2}, "the values for off and on") : "", node_.opset() < 11 ? least_value(0, 0) : ""});
      case Op::SplitToSequence: return least_value(1, rank(1) == 0 ? 1 : 0);
      case Op::GroupNormalization: return group_normalization();
      case Op::GridSample: return rank(1) > 2 && conflict(dim(1, -1), *rank(1) - 2) ? needs(1, "one coordinate for each spatial axis") : "";
      case Op::RoiAlign: return has_shape(2, Extents{dim(1, 0)}, "one batch index for each region");
      case Op::NegativeLogLikelihoodLoss: case Op::SoftmaxCrossEntropyLoss: return loss();
      case Op::TensorScatter: return same_rank(1, 0);
      case Op::BitCast: return bit_cast();
      case Op::DFT: return fourier_transform();
      case Op::Attention: return attention();
      case Op::TreeEnsemble: return first_of({has_input_type("nodes_splits"), has_input_type("leaf_weights")});
      default: return {};
        // clang-format on
    }
  }

 private:
  static std::string first_of(std::initializer_list<std::string> faults) {
    const auto* found = std::find_if(faults.begin(), faults.end(), [](const auto& fault) { return !fault.empty(); });
    return found == faults.end() ? "" : *found;
  }

  std::optional<Extents> dims_of(const Value* value) const {
    if (!value || !facts_.of(value).shape) return std::nullopt;
    Extents extents;
    for (const Expr& dim : *facts_.of(value).shape) extents.push_back(dim.constant());
    return extents;
  }
  std::optional<Extents> dims(int input) const { return dims_of(node_.input(input)); }
  std::optional<int> rank(int input) const {
    return node_.input(input) ? facts_.of(node_.input(input)).rank() : std::nullopt;
  }
  Extent dim(int input, int64_t axis) const {
    const std::optional<Extents> all = dims(input);
    const std::optional<int> at = all ? normalize_axis(axis, static_cast<int>(all->size())) : std::nullopt;
    return at ? (*all)[*at] : std::nullopt;
  }
  // A constant, or the default of an input, which has to be valid too.
  std::optional<Ints> values(int input) const {
    constexpr int64_t kMostRead = 1024;
    const Value* value = node_.input(input);
    if (!value) return std::nullopt;
    const Tensor& fallback = value->initializer();
    const bool is_readable = fallback && is_integer(fallback.type()) && data_fault(fallback).empty();
    return is_readable && fallback.size() <= kMostRead ? fallback.to_ints() : facts_.of(value).constant_elements();
  }

  std::string needs(int input, const std::string& what) const {
    return cat(describe_value(*node_.input(input), facts_), ", but ", node_.op_type(), " needs ", what);
  }
  static std::string text_of(const Extents& extents) {
    std::vector<std::string> items;
    for (const Extent& extent : extents) items.push_back(extent ? cat(*extent) : "?");
    return cat('[', join(items, ","), ']');
  }

  std::string least_rank(int input, int least) const {
    return rank(input).value_or(least) >= least ? "" : needs(input, cat("a rank of at least ", least));
  }
  std::string same_rank(int input, int other) const {
    if (!rank(input) || !rank(other) || rank(input) == rank(other)) return {};
    return needs(input, cat("the rank of ", quote(node_.input(other)->name), ", ", *rank(other)));
  }
  std::string same_type(int input, int other) const {
    if (!types_differ(facts_.of(node_.input(input)), facts_.of(node_.input(other)))) return {};
    return needs(input, cat("the type of ", quote(node_.input(other)->name)));
  }
  std::string has_shape(int input, const std::optional<Extents>& wanted, std::string_view why) const {
    const std::optional<Extents> given = dims(input);
    const auto agree = [](Extent a, Extent b) { return !conflict(a, b); };
    if (!given || !wanted || std::equal(given->begin(), given->end(), wanted->begin(), wanted->end(), agree)) return {};
    return needs(input, cat(text_of(*wanted), ": ", why));
  }
  // Broadcasting in one direction. Leading axes of size 1 are let pass, as runtimes do.
  std::string stretches_to(int input, const std::optional<Extents>& target) const {
    const std::optional<Extents> given = dims(input);
    if (!given || !target) return {};
    for (size_t i = 1; i <= given->size(); ++i) {
      const Extent extent = (*given)[given->size() - i],
                   wanted = i <= target->size() ? (*target)[target->size() - i] : 1;
      if (extent != 1 && conflict(extent, wanted))
        return needs(input, cat("a shape that broadcasts to ", text_of(*target)));
    }
    return {};
  }
  std::string least_value(int input, int64_t least) const {
    for (const int64_t value : values(input).value_or(Ints())) {
      if (value >= least) continue;
      return cat(quote(node_.input(input)->name), " holds ", value, ", but ", node_.op_type(), " needs at least ",
                 least);
    }
    return {};
  }
  std::string has_input_type(std::string_view attribute) const {
    const ElemType type = facts_.of(node_.input(0)).elem, held = node_.attribute(attribute)->tensor().type();
    return type == ElemType::undefined || type == held
               ? ""
               : needs(0, cat("the type of ", quote(attribute), ", ", to_string(held)));
  }

  std::string one_per_channel(int last_input) const {
    const Extents channels{rank(0) == 1 ? 1 : dim(0, 1)};
    for (int i = 1; i <= last_input; ++i) {
      if (std::string fault = has_shape(i, channels, "one value for each channel"); !fault.empty()) return fault;
    }
    return {};
  }

  std::string convolution(int weights) const { return first_of({least_rank(0, 3), same_rank(weights, 0)}); }

  std::string transposed_convolution() const {
    const std::optional<Extents> result = dims_of(node_.output(0));
    const Extent produced = result && result->size() > 1 ? (*result)[1] : std::nullopt;
    return first_of({convolution(1), has_shape(2, Extents{produced}, "one value for each output channel")});
  }

  std::string group_normalization() const {
    const int64_t groups = int_attribute(node_, "num_groups");
    if (dim(0, 1).value_or(0) % groups != 0)
      return needs(0, cat("channels that divide into ", counted(groups, "group")));
    return node_.opset() >= 21 ? one_per_channel(2) : "";
  }

  std::string loss() const {
    std::optional<Extents> labels = dims(0);
    if (!labels || labels->size() < 2) return least_rank(0, 2);
    labels->erase(labels->begin() + 1);
    return has_shape(1, labels, "the shape of the scores without their axis of classes");
  }

  std::string bit_cast() const {
    const int from = bit_width(facts_.of(node_.input(0)).elem),
              to = bit_width(static_cast<ElemType>(int_attribute(node_, "to")));
    return from == 0 || from == to ? "" : needs(0, cat("elements of ", to, " bits, as many as the new type has"));
  }

  std::string scatter_nd() const {
    const std::optional<Extents> data = dims(0);
    std::optional<Extents> wanted = dims(1);
    const Extent depth = dim(1, -1);
    if (!data || !depth) return least_rank(1, 1);
    if (*depth < 0 || *depth > std::ssize(*data))
      return needs(1, cat("a last dimension of at most ", data->size(), ", the rank of the data"));
    wanted->pop_back();
    wanted->insert(wanted->end(), data->begin() + *depth, data->end());
    return has_shape(2, wanted, "one slice of the data for each index");
  }

  std::string quantization_grid() const {
    const std::optional<Extents> scale = dims(1);
    std::optional<Extents> wanted = dims(0);
    if (!scale || !wanted || node_.opset() < 13) return {};
    // Runtimes take a list of one for a scalar.
    if (scale->empty() || (scale->size() == 1 && scale->front().value_or(1) == 1)) return {};
    const std::optional<int> axis = normalize_axis(int_attribute(node_, "axis"), static_cast<int>(wanted->size()));
    if (!axis) return needs(0, cat("an axis ", int_attribute(node_, "axis"), " for its scales"));
    const std::string zero_point = has_shape(2, scale, "the shape of the scale");
    Extent& extent = (*wanted)[*axis];
    const int64_t block = node_.opset() >= 21 ? int_attribute(node_, "block_size") : 0;
    if (block <= 0)
      return first_of({has_shape(1, Extents{extent}, "one scale for each index of its axis"), zero_point});
    if (extent) extent = *extent / block + (*extent % block != 0 ? 1 : 0);
    return first_of({has_shape(1, wanted, "one scale for each block"), zero_point});
  }

  std::string quantized_type() const {
    const auto stated = static_cast<ElemType>(node_.int_attribute("output_dtype", 0));
    const ElemType given = node_.input(2) ? facts_.of(node_.input(2)).elem : ElemType::undefined;
    if (stated == ElemType::undefined || given == ElemType::undefined || stated == given) return {};
    return needs(2, cat("the type that 'output_dtype' states, ", to_string(stated)));
  }

  std::string fourier_transform() const {
    const std::optional<Ints> axis = node_.opset() < 20 ? Ints{int_attribute(node_, "axis")} : values(2);
    if (rank(0) && axis && axis->size() == 1 &&
        normalize_axis(axis->front(), *rank(0)).value_or(*rank(0)) >= *rank(0) - 1) {
      return needs(
          0, cat("an axis of the signal, which ", axis->front(), " is not: the last holds real and imaginary parts"));
    }
    const int64_t parts = flag_attribute(node_, "inverse") ? 2 : 1;
    if (!flag_attribute(node_, "onesided") || !conflict(dim(0, -1), parts)) return {};
    return needs(0, cat("a last dimension of ", parts, " when it is one-sided"));
  }

  std::string attention() const {
    if (rank(0) != 4 || rank(1) != 4 || rank(2) != 4) return {};
    if (node_.opset() >= 25 && (node_.attribute("q_num_heads") || node_.attribute("kv_num_heads"))) {
      return "Attention takes 'q_num_heads' and 'kv_num_heads' only with inputs of rank 3";
    }
    return attention_heads();
  }

  std::string attention_heads() const {
    const Extent heads = dim(0, 1), shared = dim(1, 1);
    if (heads && shared > 0 && *heads % *shared != 0)
      return needs(0, cat("a multiple of the ", *shared, " heads of the keys"));
    return first_of({has_shape(1, Extents{{}, {}, {}, dim(0, 3)}, "the head size of the queries"),
                     has_shape(2, Extents{{}, shared, dim(1, 2), {}}, "the heads and length of the keys")});
  }

  const Node& node_;
  const Facts& facts_;
};

}  // namespace

std::string fault_in_operand_shapes(const Node& node, const Facts& facts) {
  return node.has_attribute_references() ? "" : OperandShapes(node, facts).fault();
}

bool is_flex_attention(const Node& node) {
  return node.domain() == "ai.onnx.preview" && node.op_type() == "FlexAttention" && node.input(0) && node.input(1) &&
         node.input(2);
}

}  // namespace onnxc::core
