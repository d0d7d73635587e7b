// A stage is a run of consecutive units. Bisection finds the least load that the heaviest stage can have, and then the
// most that the lightest can. Within a small margin of both, dynamic programming picks the cuts that least crosses.
#include "cut/stages.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "cost/node_cost.h"
#include "cost/sizes.h"
#include "cost/weights.h"

namespace onnxc::core {
namespace {

// Two stages at opposite ends of the margin differ by less than a tenth.
constexpr double kLoadMargin = 0.04;
constexpr int kBisections = 14;
// What it costs to pass a value on, however small.
constexpr double kBytesPerCrossing = 64;
constexpr double kImpossible = std::numeric_limits<double>::infinity();

// A stage's load is the sum of the items that its units use, so a shared weight counts once in each stage that has it.
struct Loads {
  std::vector<double> of_item;
  std::vector<std::vector<int>> items_of_unit;
};

Loads measure_loads(const Units& units, BoundaryTypes& types, bool by_flops) {
  Loads loads;
  std::unordered_map<const Value*, int> item_of_weight;
  for (const Unit& unit : units.list) {
    // A load of 1 for each unit spreads the nodes of a graph that has nothing else to balance.
    const size_t own = loads.of_item.size();
    loads.of_item.push_back(1);
    std::vector<int>& items = loads.items_of_unit.emplace_back(1, static_cast<int>(own));
    for (const Node* node : unit.nodes) {
      if (by_flops) {
        loads.of_item[own] += cost_of(*node, types.facts()).operations;
        continue;
      }
      for (const Value* weight : weights_read_by(*node)) {
        const auto [entry, is_new] = item_of_weight.try_emplace(weight, static_cast<int>(loads.of_item.size()));
        if (is_new) loads.of_item.push_back(static_cast<double>(weight_bytes(*weight)));
        items.push_back(entry->second);
      }
    }
  }
  return loads;
}

// For each position, the first from which the units up to it have a load of at most `limit`.
std::vector<int> earliest_starts(const Loads& loads, double limit) {
  const int count = static_cast<int>(loads.items_of_unit.size());
  std::vector<int> starts(count + 1), users(loads.of_item.size());
  double load = 0;
  for (int start = 0, end = 1; end <= count; starts[end++] = start) {
    for (const int item : loads.items_of_unit[end - 1]) load += users[item]++ == 0 ? loads.of_item[item] : 0;
    for (; start < end && load > limit; ++start) {
      for (const int item : loads.items_of_unit[start]) load -= --users[item] == 0 ? loads.of_item[item] : 0;
    }
  }
  return starts;
}

// The bytes that cross a cut just before each position.
std::vector<double> crossing_bytes(const Units& units, BoundaryTypes& types) {
  std::vector<double> change(units.size() + 1);
  for (int u = 0; u < units.size(); ++u) {
    for (const Node* node : units.list[u].nodes) {
      for (const Value* result : node->outputs()) {
        if (!result) continue;
        int last = u;
        for (const Use& use : result->uses()) {
          last = std::max(last, units.by_node_id[use.user().anchor_in(node->graph())->id()]);
        }
        const double bytes = last == u ? 0 : estimated_bytes(types.fact(result)) + kBytesPerCrossing;
        change[u + 1] += bytes;
        change[last + 1] -= bytes;
      }
    }
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return change;
}

// The stage of each unit, for the cheapest cuts that give every stage a load above `low` and at most `high`; empty if
// there are none.
std::vector<int> cheapest_stages(const Loads& loads, const std::vector<double>& crossing, int count, double low,
                                 double high) {
  const std::vector<int> first = earliest_starts(loads, high), too_late = earliest_starts(loads, low);
  const int size = static_cast<int>(loads.items_of_unit.size());
  std::vector<std::vector<int>> start_of(count, std::vector<int>(size + 1));
  std::vector<double> cost(size + 1, kImpossible);
  cost[0] = 0;
  for (int stage = 0; stage < count; ++stage) {
    std::vector<double> next(size + 1, kImpossible);
    std::deque<int> window;  // Possible starts, in rising order of position and of cost.
    for (int end = 1, start = 0; end <= size; ++end) {
      for (; start < too_late[end]; window.push_back(start++)) {
        while (!window.empty() && cost[window.back()] > cost[start]) window.pop_back();
      }
      while (!window.empty() && window.front() < first[end]) window.pop_front();
      if (window.empty()) continue;
      next[end] = cost[window.front()] + crossing[end];
      start_of[stage][end] = window.front();
    }
    cost = std::move(next);
  }
  if (cost[size] == kImpossible) return {};
  std::vector<int> stage_of(size);
  for (int stage = count - 1, end = size; stage >= 0; end = start_of[stage--][end]) {
    std::fill(stage_of.begin() + start_of[stage][end], stage_of.begin() + end, stage);
  }
  return stage_of;
}

// Moves `good`, for which `works` holds, as far towards `bad` as it still does.
template <class Works>
double bisect_load(double good, double bad, const Works& works) {
  for (int i = 0; i < kBisections; ++i) {
    const double middle = (good + bad) / 2;
    (works(middle) ? good : bad) = middle;
  }
  return good;
}

}  // namespace

std::vector<int> plan_stages(const Units& units, BoundaryTypes& types, int count, bool by_flops) {
  const Loads loads = measure_loads(units, types, by_flops);
  const std::vector<double> crossing = crossing_bytes(units, types);
  const auto plan = [&](double low, double high) { return cheapest_stages(loads, crossing, count, low, high); };
  const double total = std::accumulate(loads.of_item.begin(), loads.of_item.end(), 0.0);
  const double high = bisect_load(2 * total, 0, [&](double limit) { return !plan(0, limit).empty(); });
  const double low = bisect_load(0, high, [&](double limit) { return !plan(limit, high).empty(); });
  return plan(low * (1 - kLoadMargin), high * (1 + kLoadMargin));
}

}  // namespace onnxc::core
