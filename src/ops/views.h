// Typed views of nodes: `op::Conv(node).group()`, `op::Reduce(node).axes()`.
//
// A view gives a parameter whichever form the node's opset has for it, attribute or constant input, and takes defaults
// from the schemas. Where it returns an optional, nothing means malformed or known only at run time.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "ops/attributes.h"
#include "ops/einsum.h"

namespace onnxc::core {

// The elements of a constant integer or boolean tensor; nothing for a null `value`.
std::optional<Ints> constant_ints(const Value* value);
// The only element of a constant numeric tensor of any rank.
std::optional<double> constant_scalar(const Value* value);

// `axis` counted from the front; nothing if it is out of range.
std::optional<int> normalize_axis(int64_t axis, int rank);
// The same for several, in their order; nothing if one repeats.
std::optional<Ints> normalize_axes(Ints axes, int rank);

// Four lists of one length, with defaults filled in. Axes are as written, so may be negative.
struct SliceParameters {
  Ints starts, ends, axes, steps;
};

// A missing bound is infinite.
struct ClipBounds {
  double low, high;
};

namespace op {

// A view may be put on a relative of its operator, and then gives its own operator's default for what that one lacks:
// a MatMul reads as a Gemm with alpha 1, and a GlobalAveragePool as a reduction that keeps its dimensions.
class View {
 protected:
  View(const Node& node, Op op) : node_(node), op_(op) {}
  const Attribute& attribute(std::string_view name) const;
  bool flag(std::string_view name) const { return attribute(name).integer() != 0; }
  // A list that is this input in newer opsets and this attribute in older ones. Empty when omitted.
  std::optional<Ints> list(int input, std::string_view name) const;

  const Node& node_;

 private:
  Op op_;
};

struct BatchNormalization : View {
  explicit BatchNormalization(const Node& node) : View(node, Op::BatchNormalization) {}
  float epsilon() const { return attribute("epsilon").real(); }
  // Whether it has one statistic for each channel, not one for each element of a sample.
  bool is_spatial() const { return flag("spatial"); }
  bool training_mode() const { return flag("training_mode"); }
};

struct Clip : View {
  explicit Clip(const Node& node) : View(node, Op::Clip) {}
  std::optional<ClipBounds> bounds() const;
};

// Convolutions and pools. `rank` counts the spatial axes; a written list is returned even if its length is wrong.
struct Conv : View {
  explicit Conv(const Node& node) : View(node, Op::Conv) {}
  int64_t group() const { return attribute("group").integer(); }
  std::string_view auto_pad() const { return attribute("auto_pad").string(); }
  bool pads_to_same_size() const { return auto_pad().starts_with("SAME"); }
  // Empty if it is left to the weights.
  Ints kernel_shape() const { return node_.ints_attribute("kernel_shape"); }
  Ints strides(size_t rank) const { return node_.ints_attribute("strides", Ints(rank, 1)); }
  Ints dilations(size_t rank) const { return node_.ints_attribute("dilations", Ints(rank, 1)); }
  // All beginnings, then all ends. They do not apply if pads_to_same_size().
  Ints pads(size_t rank) const;
};

struct Einsum : View {
  explicit Einsum(const Node& node) : View(node, Op::Einsum) {}
  // Also nothing if it has not one term for each input.
  std::optional<EinsumEquation> equation() const;
};

struct Gemm : View {
  explicit Gemm(const Node& node) : View(node, Op::Gemm) {}
  float alpha() const { return attribute("alpha").real(); }
  float beta() const { return attribute("beta").real(); }
  bool trans_a() const { return flag("transA"); }
  bool trans_b() const { return flag("transB"); }
};

struct Pad : View {
  explicit Pad(const Node& node) : View(node, Op::Pad) {}
  std::string_view mode() const { return attribute("mode").string(); }
  // For every axis: all beginnings, then all ends.
  std::optional<Ints> amounts(int rank) const;
  // The number that constant mode fills with.
  std::optional<double> fill() const;
};

// The Reduce* operators; keep_dims() also serves ArgMax and ArgMin.
struct Reduce : View {
  explicit Reduce(const Node& node) : View(node, Op::ReduceSum) {}
  // As written.
  std::optional<Ints> axes() const { return list(1, "axes"); }
  // Those that it really reduces, ascending: empty only if it reduces none.
  std::optional<Ints> reduced_axes(int rank) const;
  bool keep_dims() const { return flag("keepdims"); }
};

struct Reshape : View {
  explicit Reshape(const Node& node) : View(node, Op::Reshape) {}
  // Whether a 0 in the target is a size, and not a copy of the input's dimension.
  bool allow_zero() const { return flag("allowzero"); }
};

// Also Upsample.
struct Resize : View {
  explicit Resize(const Node& node) : View(node, Op::Resize) {}
  std::string_view mode() const { return attribute("mode").string(); }
  std::string_view coordinate_mode() const;
  std::string_view aspect_ratio_policy() const { return attribute("keep_aspect_ratio_policy").string(); }
  bool stretches() const { return aspect_ratio_policy() == "stretch"; }
  int scales_index() const { return node_.opset() < 11 ? 1 : 2; }
};

struct Slice : View {
  explicit Slice(const Node& node) : View(node, Op::Slice) {}
  std::optional<SliceParameters> parameters() const;
};

// Also Unsqueeze.
struct Squeeze : View {
  explicit Squeeze(const Node& node) : View(node, Op::Squeeze) {}
  // As written.
  std::optional<Ints> axes() const { return list(1, "axes"); }
};

struct Transpose : View {
  explicit Transpose(const Node& node) : View(node, Op::Transpose) {}
  // Checked. `rank` is needed when the attribute is omitted.
  std::optional<Ints> permutation(std::optional<int> rank) const;
};

}  // namespace op
}  // namespace onnxc::core
