// Adaptive normalization, where one layer computes scales and shifts that a Split then takes apart.
#include <algorithm>
#include <numeric>

#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

// From a layer's result to `part`, through Splits and reshapes. Each value has one reader. Empty if there is no Split.
Values path_from_layer(const Rewriter& rw, Value* part) {
  constexpr int kMaxSteps = 4, kMaxParts = 256;
  Values path{part};
  bool splits = false;
  for (const Node* node = rw.sole_producer(part); node && rw.shape(path.front());
       node = rw.sole_producer(path.front())) {
    if (node->is(Op::Conv) || node->is(Op::Gemm)) return splits ? path : Values();
    if (!node->is(Op::Split) && !is_reshape_like(node->op())) break;
    if (std::ssize(path) > kMaxSteps || node->output_count() > kMaxParts) break;
    splits |= node->is(Op::Split);
    path.insert(path.begin(), node->input(0));
  }
  return {};
}

// Where the end of a path has the layer's channels, and the first of those that it holds.
struct ChannelRun {
  int axis;
  int64_t first;
};

std::optional<ChannelRun> follow_channels(const Rewriter& rw, const Layer& layer, const Values& path) {
  std::optional<int> axis = normalize_axis(layer.axis, *rw.rank(path.front()));
  int64_t first = 0;
  for (size_t i = 1; axis && i < path.size(); ++i) {
    const Node& step = *path[i]->producer();
    if (!step.is(Op::Split)) {
      axis = axis_after_unit_reshape(*rw.shape(path[i - 1]), *axis, *rw.shape(path[i]));
      continue;
    }
    const std::optional<Ints> sizes = sizes_along(rw, step.outputs(), *axis);
    if (!sizes || axis_of(rw, step) != axis) return std::nullopt;
    first = std::accumulate(sizes->begin(), sizes->begin() + path[i]->output_index(), first);
  }
  return axis ? std::optional(ChannelRun{*axis, first}) : std::nullopt;
}

// Split(layer(x, W, b))[i] + t -> Split(layer(x, W, b + t on the channels of part i))[i], as for 1 + scale
// Sound: the Splits cut the axis of the channels, the reshapes keep it whole, and nothing else reads those channels.
bool fold_shifts_across_splits(Rewriter& rw, Node& root) {
  const Values path = path_from_layer(rw, affine_operand(root));
  const std::optional<Layer> layer = path.empty() ? std::nullopt : as_layer(rw, *path.front()->producer());
  const std::optional<ChannelRun> run = layer ? follow_channels(rw, *layer, path) : std::nullopt;
  const std::optional<Affine> own = run ? as_affine(rw, root, run->axis) : std::nullopt;
  const int64_t count = own ? constant_dim(rw, path.back(), run->axis).value_or(0) : 0;
  if (count < 1 || !own->scale.empty() || run->first + count > layer->channels) return false;
  Affine whole{path.front(), {}, PerChannel(layer->channels)};
  for (int64_t c = 0; c < count; ++c) whole.shift[run->first + c] = at_channel(own->shift, c, 0);
  // One shift for a part is tested as if it were for all channels, where it could not pass for a trained number.
  const bool is_uniform = own->shift.size() == 1;
  if (const auto obstacle = obstacle_to_absorbing(rw, *layer, is_uniform ? *own : whole); !obstacle.empty())
    return rw.decline(obstacle);

  if (!tolerates_rounding(rw, root)) return false;
  rw.set_position(*path.front()->producer());
  Value* shifted = absorb(rw, *layer, whole);
  for (size_t i = 1; i < path.size(); ++i) {
    Node& step = *path[i]->producer();
    rw.set_position(step);
    Values inputs = step.inputs();
    inputs[0] = shifted;
    const Values parts = rw.rebuild(step, std::move(inputs)).outputs();
    for (Value* other : step.outputs()) {
      if (other != path[i]) rw.replace(other, parts[other->output_index()]);
    }
    shifted = parts[path[i]->output_index()];
  }
  return rw.replace(root, shifted);
}

}  // namespace

Rules rules_for_modulations() {
  return {{"fold-shifts-across-splits",
           "Folds a shift of one part of a Split into the bias of the Conv or Gemm before it",
           Exactness::rounding,
           {Op::Add, Op::Sub},
           fold_shifts_across_splits}};
}

}  // namespace onnxc::core
