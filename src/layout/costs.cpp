#include "layout/costs.h"

#include <algorithm>
#include <cmath>

#include "ops/views.h"
#include "shape/algebra.h"

namespace onnxc::core::layout {
namespace {

// Stands in for an unknown size, and for an unknown number of iterations.
constexpr double kTypicalSize = 16;

double estimate(Expr e);

double estimate(const Atom& atom) {
  if (atom.operands.empty()) return kTypicalSize;
  double value = estimate(atom.operands[0]);
  for (size_t i = 1; i < atom.operands.size(); ++i) {
    const double other = estimate(atom.operands[i]);
    if (atom.kind == AtomKind::floor_div) {
      value = std::floor(value / std::max(other, 1.0));
    } else if (atom.kind == AtomKind::min) {
      value = std::min(value, other);
    } else if (atom.kind != AtomKind::nonzero_or) {
      value = std::max(value, other);
    }
  }
  return std::clamp(value, 1.0, double{kMaxDimension});
}

// Formulas are evaluated, so that a Reshape seems to keep its bytes and a Pad to add some.
double estimate(Expr e) {
  auto sum = static_cast<double>(e.offset());
  if (e.is_constant()) return sum;
  for (const Term& term : e.terms()->terms) {
    auto product = static_cast<double>(term.coefficient);
    for (const uint32_t id : term.atoms) product *= id != 0 ? estimate(e.terms()->algebra->atom(id)) : 1;
    sum += product;
  }
  return sum;
}

double trips_of(const Node& owner, const Facts& facts) {
  if (owner.is(Op::If)) return 1;
  double trips = 0;
  if (const auto& limit = facts.of(owner.input(0)).elements; owner.is(Op::Loop) && limit && limit->size() == 1) {
    trips = estimate(limit->front());
  } else if (const Fact& scanned = facts.of(owner.input(std::max(owner.input_count() - 1, 0))); owner.is(Op::Scan)) {
    const Ints axes = owner.ints_attribute("scan_input_axes");
    const auto axis = normalize_axis(axes.empty() ? 0 : axes.back(), scanned.rank().value_or(0));
    trips = axis ? estimate((*scanned.shape)[*axis]) : 0;
  }
  // Exporters write a `while` as a loop of the most trips that they can spell.
  return trips >= kMaxDimension ? kTypicalSize : std::max(trips, kTypicalSize);
}

}  // namespace

double Costs::runs(const Graph& graph) {
  double& runs_of_graph = runs_[graph.id()];
  if (runs_of_graph == 0) {
    constexpr double kMaxRuns = 1 << 20;
    runs_of_graph = graph.owner() ? std::min(runs(*graph.parent()) * trips_of(*graph.owner(), facts_), kMaxRuns) : 1;
  }
  return runs_of_graph;
}

int64_t Costs::weigh(double bytes, const Graph& graph) {
  return static_cast<int64_t>(std::min(bytes * runs(graph), double{kMaxBytes}));
}

int64_t Costs::of_copy(const Value* value, const Graph& graph) {
  const Fact& fact = facts_.of(value);
  double bytes = (bit_width(fact.elem) != 0 ? bit_width(fact.elem) : 32) / 8.0;
  for (const Expr dim : *fact.shape) bytes *= std::max(estimate(dim), 1.0);
  return weigh(bytes, graph);
}

int64_t Costs::of_duplicate(const Tensor& tensor) {
  constexpr int64_t kFreeBytes = 1024, kWeightOfFile = 4;
  return std::clamp<int64_t>(tensor.byte_size() - kFreeBytes, 0, kMaxBytes / kWeightOfFile) * kWeightOfFile;
}

}  // namespace onnxc::core::layout
