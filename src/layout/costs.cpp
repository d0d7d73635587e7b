#include "layout/costs.h"

#include <algorithm>

#include "cost/sizes.h"

namespace onnxc::core::layout {

double Costs::runs(const Graph& graph) {
  double& runs_of_graph = runs_[graph.id()];
  if (runs_of_graph == 0) {
    constexpr double kMaxRuns = 1 << 20;
    const Node* owner = graph.owner();
    // Even a short loop is worth keeping free of Transposes.
    const double trips = !owner || owner->is(Op::If) ? 1 : std::max(estimated_trips(*owner, facts_), kTypicalSize);
    runs_of_graph = owner ? std::min(runs(*graph.parent()) * trips, kMaxRuns) : 1;
  }
  return runs_of_graph;
}

int64_t Costs::weigh(double bytes, const Graph& graph) {
  return static_cast<int64_t>(std::min(bytes * runs(graph), double{kMaxBytes}));
}

int64_t Costs::of_copy(const Value* value, const Graph& graph) {
  return weigh(estimated_bytes(facts_.of(value)), graph);
}

int64_t Costs::of_duplicate(const Tensor& tensor) {
  constexpr int64_t kFreeBytes = 1024, kWeightOfFile = 4;
  return std::clamp<int64_t>(tensor.byte_size() - kFreeBytes, 0, kMaxBytes / kWeightOfFile) * kWeightOfFile;
}

}  // namespace onnxc::core::layout
