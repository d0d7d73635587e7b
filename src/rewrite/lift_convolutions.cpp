// Sound: an axis of size 1 changes no element's neighbours, and every value that leaves the region loses it again.
#include "rewrite/lift_convolutions.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/walk.h"
#include "ops/emitter.h"
#include "ops/traits.h"
#include "rewrite/convolution.h"
#include "rewrite/failing_bodies.h"
#include "rewrite/rewriter.h"
#include "rewrite/rounding.h"

namespace onnxc::core {
namespace {

// The blocked kernels share their work among threads by rows and by sets of output channels. With one row, a layer of
// few channels leaves threads idle, which only a measurement on the user's machine can excuse.
Gain gain_of_lifting(const Convolution& conv) {
  constexpr int64_t kChannelsPerThread = 32, kThreads = 8, kLongKernel = 5;
  const bool is_blocked = conv.is_depthwise() ? conv.outputs % kChannelBlock == 0
                                              : conv.inputs % (conv.groups * kChannelBlock) == 0 &&
                                                    conv.outputs % (conv.groups * kChannelBlock) == 0;
  if (!is_blocked || conv.outputs < kChannelsPerThread) return Gain::unlikely;
  const bool fills_threads = conv.outputs >= kThreads * (conv.is_depthwise() ? kChannelBlock : kChannelsPerThread);
  return fills_threads && (conv.is_depthwise() || conv.kernel[0] >= kLongKernel) ? Gain::likely : Gain::possible;
}

std::optional<Convolution> as_convolution_of_one_axis(const Node& node) {
  const std::optional<Convolution> conv =
      node.is(Op::Conv) && Rewriter::is_well_formed(node) ? as_convolution(node) : std::nullopt;
  return conv && conv->kernel.size() == 1 ? conv : std::nullopt;
}

class Lifting {
 public:
  Lifting(Graph& graph, const Facts& facts) : graph_(graph), facts_(facts), emitter_(graph.return_node()) {}

  // Also lifts what lies between two of the convolutions, and their activations, which runtimes fuse into them.
  void apply(const std::unordered_set<const Node*>& convolutions) {
    std::unordered_set<const Value*> wanted;
    for (const Node* node = graph_.last_node(); node; node = node->previous()) {
      if (convolutions.contains(node) || (is_any_in(node->outputs(), wanted) && ignores_new_axis(*node)))
        wanted.insert(node->inputs().begin(), node->inputs().end());
    }
    std::unordered_set<const Value*> made;
    for (Node& node : graph_.nodes()) {
      const bool joins = is_any_in(node.inputs(), made) && ignores_new_axis(node) &&
                         (is_any_in(node.outputs(), wanted) || is_unary_elementwise(node.op()));
      if (!joins && !convolutions.contains(&node)) continue;
      lift(node);
      made.insert(node.outputs().begin(), node.outputs().end());
    }
  }

  // Readers are switched over last, as the facts are those of the old values.
  void replace_old_values() const {
    for (const auto& [old, replacement] : replacements_) old->replace_uses_with(replacement);
  }

 private:
  static bool is_any_in(const Values& values, const std::unordered_set<const Value*>& set) {
    return std::any_of(values.begin(), values.end(), [&](const Value* value) { return value && set.contains(value); });
  }

  static bool cuts_or_joins(const Node& node) { return node.is(Op::Split) || node.is(Op::Concat); }

  bool ignores_new_axis(const Node& node) const {
    if ((!is_elementwise(node.op()) && !cuts_or_joins(node)) || !Rewriter::is_well_formed(node)) return false;
    const auto is_signal = [&](const Value* value) {
      return value && facts_.of(value).rank() == 3 && facts_.of(value).elem == ElemType::float32;
    };
    const auto has_rank = [&](const Value* value) { return !value || facts_.of(value).rank(); };
    return std::all_of(node.outputs().begin(), node.outputs().end(), is_signal) &&
           std::all_of(node.inputs().begin(), node.inputs().end(), has_rank) &&
           (!cuts_or_joins(node) || normalize_axis(int_attribute(node, "axis"), 3) == 1);
  }

  // A scalar, or a list along the last axis, broadcasts as before.
  Value* lifted(Value* value) {
    const int rank = value ? facts_.of(value).rank().value_or(3) : 0;
    if (rank < 2) return value;
    Value*& result = lifted_[value];
    return result ? result : result = emitter_.unsqueeze(value, {rank - 1});
  }

  void lift(Node& node) {
    emitter_.set_position(node);
    Values inputs = node.inputs();
    for (Value*& input : inputs) input = lifted(input);
    Attributes attributes = node.attributes();
    if (std::optional<Convolution> conv = as_convolution_of_one_axis(node)) {
      conv->lay_along_width();
      attributes = conv->attributes();
    }
    Node& copy = emitter_.node(node.op(), std::move(inputs), node.output_count(), std::move(attributes));
    if (cuts_or_joins(node)) copy.set_attribute({"axis", 1});
    copy.name = node.name;
    copy.extras = node.extras;
    for (int i = 0; i < node.output_count(); ++i) {
      lifted_[node.output(i)] = copy.output(i);
      replacements_.emplace_back(node.output(i), emitter_.squeeze(copy.output(i), {2}));
      replacements_.back().second->name = node.output(i)->name;
    }
  }

  Graph& graph_;
  const Facts& facts_;
  Emitter emitter_;
  std::unordered_map<const Value*, Value*> lifted_;
  std::vector<std::pair<Value*, Value*>> replacements_;
};

}  // namespace

bool lift_convolutions(FactCache& cache, Journal& journal) {
  if (journal.options().exact) return false;
  std::vector<const Node*> chosen;
  for_each_node(cache.model().graph(), [&](const Node& node) {
    const std::optional<Convolution> conv = as_convolution_of_one_axis(node);
    if (conv && journal.chooses(kLiftConvolutions, site_of(node), gain_of_lifting(*conv)) &&
        obstacle_to_rounding(node.output(), Arithmetic::approximated).empty())
      chosen.push_back(&node);
  });
  if (chosen.empty() || !cache.current().contradictions().empty()) return false;
  // The rules would not tidy up there.
  const FrozenNodes frozen = nodes_behind_failures(cache);
  std::erase_if(chosen, [&](const Node* node) { return frozen.contains(*node); });
  std::unordered_set<const Node*> convolutions;
  for (const Node* node : chosen) {
    if (journal.is_exhausted()) break;
    convolutions.insert(node);
    journal.fired(kLiftConvolutions, *node);
  }
  std::vector<Lifting> liftings;
  const Facts& facts = cache.current();
  for_each_graph(cache.model().graph(), [&](Graph& graph) { liftings.emplace_back(graph, facts).apply(convolutions); });
  for (const Lifting& lifting : liftings) lifting.replace_old_values();
  return !convolutions.empty();
}

}  // namespace onnxc::core
