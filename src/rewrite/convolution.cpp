#include "rewrite/convolution.h"

#include <algorithm>

#include "ops/views.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::string crossed(const Ints& numbers) {
  std::string text;
  for (const int64_t number : numbers) text += cat(text.empty() ? "" : "x", number);
  return text;
}

bool are_ones(const Ints& numbers) { return numbers == Ints(numbers.size(), 1); }

// Small enough that no product of a few overflows.
bool are_modest(const Ints& numbers, size_t count, int64_t least) {
  constexpr int64_t kLargest = 1 << 16;
  return numbers.size() == count &&
         std::all_of(numbers.begin(), numbers.end(), [&](int64_t n) { return n >= least && n <= kLargest; });
}

}  // namespace

bool Convolution::has_unit_steps() const { return are_ones(strides) && are_ones(dilations); }

Attributes Convolution::attributes() const {
  Attributes result{{"kernel_shape", kernel}, {"pads", pads}, {"strides", strides}, {"dilations", dilations}};
  if (groups > 1) result.emplace_back("group", groups);
  return result;
}

void Convolution::lay_along_width() {
  pads = {0, pads.front(), 0, pads[kernel.size()]};
  for (Ints* list : {&kernel, &strides, &dilations}) *list = {1, list->front()};
}

std::optional<Convolution> as_convolution(const Node& node) {
  const bool transposes = node.is(Op::ConvTranspose);
  const Tensor weights = (node.is(Op::Conv) || transposes) && node.input(1) ? node.input(1)->constant() : Tensor();
  if (!weights || weights.type() != ElemType::float32 || weights.rank() < 3 || weights.size() == 0) return std::nullopt;
  const op::Conv view(node);
  const size_t rank = weights.rank() - 2;
  const Ints& dims = weights.dims();
  const int64_t groups = view.group();
  if (groups < 1 || dims[0] % groups != 0) return std::nullopt;
  Convolution conv{.data = node.input(0),
                   .weights = weights,
                   .bias = node.input(2),
                   .inputs = transposes ? dims[0] : dims[1] * groups,
                   .outputs = transposes ? dims[1] * groups : dims[0],
                   .groups = groups,
                   .kernel = {dims.begin() + 2, dims.end()},
                   .strides = view.strides(rank),
                   .dilations = view.dilations(rank),
                   .pads = view.pads(rank)};
  const Ints extra = node.ints_attribute("output_padding");
  if (!are_modest(conv.strides, rank, 1) || !are_modest(conv.dilations, rank, 1) ||
      !are_modest(conv.pads, 2 * rank, 0) || node.attribute("output_shape") || extra != Ints(extra.size()))
    return std::nullopt;
  if (conv.bias && (!conv.bias->is_constant() || conv.bias->constant().dims() != Ints{conv.outputs}))
    return std::nullopt;
  if (!view.pads_to_same_size()) return conv;
  if (transposes || !conv.has_unit_steps()) return std::nullopt;
  for (size_t i = 0; i < rank; ++i) {
    conv.pads[i] = (conv.kernel[i] - (view.auto_pad() == "SAME_UPPER" ? 1 : 0)) / 2;
    conv.pads[rank + i] = conv.kernel[i] - 1 - conv.pads[i];
  }
  return conv;
}

Tensor gathered(const Tensor& weights, const Ints& positions, int axis) {
  Ints dims = weights.dims();
  const size_t run = *element_count(std::span(dims).subspan(axis + 1)) * sizeof(float), block = run * dims[axis];
  const Bytes bytes = weights.bytes();
  std::vector<std::byte> picked;
  for (size_t start = 0; start < bytes.view.size(); start += block) {
    for (const int64_t position : positions) {
      const auto part = bytes.view.subspan(start + position * run, run);
      picked.insert(picked.end(), part.begin(), part.end());
    }
  }
  dims[axis] = std::ssize(positions);
  return Tensor::from_bytes(weights.type(), std::move(dims), std::move(picked));
}

std::string site_of(const Node& convolution) {
  Ints dims = convolution.input(1)->constant().dims();
  // A layer keeps its site when lift-convolutions gives it a height of 1.
  const bool is_row = dims.size() == 4 && dims[2] == 1 && dims[3] > 1;
  if (is_row) dims.erase(dims.begin() + 2);
  std::string site = cat(convolution.op_type(), " ", crossed(dims));
  for (const auto& [attribute, label] : {std::pair("strides", " stride "), std::pair("dilations", " dilation ")}) {
    Ints steps = convolution.ints_attribute(attribute);
    if (is_row && steps.size() == 2 && steps.front() == 1) steps.erase(steps.begin());
    if (!are_ones(steps)) site += cat(label, crossed(steps));
  }
  return site;
}

}  // namespace onnxc::core
