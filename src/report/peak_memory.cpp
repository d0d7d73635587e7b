#include "report/peak_memory.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "cost/sizes.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A tensor is alive from the node that makes it to the last that reads it. What only weights feed is a weight.
class PeakFinder {
 public:
  PeakFinder(const Model& model, const Facts& facts, Omissions& omissions)
      : facts_(facts), omissions_(omissions), held_(model.value_id_limit()) {}

  void walk(const Graph& graph, Expr alive) {
    for (const Value* input : graph.true_inputs()) alive = alive + (input->is_initializer() ? 0 : hold(*input));
    for (const Node& node : graph.nodes()) note_reads(node);
    note_reads(graph.return_node());
    record(alive);
    for (const Node& node : graph.nodes()) alive = step(node, alive);
  }

  Quantity peak() const {
    Exprs highest;
    for (const double size : kTypicalSizes) {
      const Expr top = *std::ranges::max_element(steps_, {}, [&](Expr e) { return estimate(e, size); });
      if (std::ranges::count(highest, top) == 0) highest.push_back(top);
    }
    if (too_long_ || highest.size() == 1) return too_long_ ? Quantity() : to_quantity(highest[0]);
    std::vector<std::string> formulas(highest.size());
    std::ranges::transform(highest, formulas.begin(), [](Expr e) { return to_string(e); });
    return {cat("max(", join(formulas), ')'), std::nullopt};
  }

 private:
  struct Held {
    bool is_activation = false;
    Expr bytes;
    const Node* last_reader = nullptr;
  };

  void note_reads(const Node& node) {
    for (const Value* value : values_read_by(node)) {
      if (&value->graph() == &node.graph()) held_[value->id()].last_reader = &node;
    }
  }

  Expr step(const Node& node, Expr alive) {
    const Values read = values_read_by(node);
    for (const Graph* body : node.subgraphs()) walk(*body, alive);
    const auto is_activation = [&](const Value* value) { return held_[value->id()].is_activation; };
    if (!node.has_subgraphs() && std::ranges::none_of(read, is_activation)) return alive;
    Expr freed = 0;
    for (const Value* output : node.outputs()) {
      const Expr bytes = output ? hold(*output) : 0;
      alive = alive + bytes;
      if (output && output->is_unused()) freed = freed + bytes;
    }
    record(alive);
    for (const Value* value : read) {
      Held& held = held_[value->id()];
      if (held.last_reader == &node) freed = freed + std::exchange(held.bytes, 0);
    }
    return alive - freed;
  }

  Expr hold(const Value& value) {
    const Fact& fact = facts_.of(&value);
    const int bits = bit_width(fact.elem);
    const Expr bytes = fact.shape && bits > 0 ? ceil_div(product(*fact.shape) * bits, 8) : INT64_MAX;
    const Node* place = value.producer() ? value.producer() : value.graph().owner();
    if (!is_formula(bytes) && place) omissions_.add("memory that does not follow from the sizes of the inputs", *place);
    Held& held = held_[value.id()];
    held.is_activation = true;
    return held.bytes = is_formula(bytes) ? bytes : 0;
  }

  void record(Expr alive) {
    too_long_ = too_long_ || !is_formula(alive);
    if (seen_.insert(hash_of(alive)).second) steps_.push_back(alive);
  }

  const Facts& facts_;
  Omissions& omissions_;
  std::vector<Held> held_;  // By value id.
  Exprs steps_;
  std::unordered_set<uint64_t> seen_;
  bool too_long_ = false;
};

}  // namespace

Quantity find_peak_memory(const Model& model, const Facts& facts, Omissions& omissions) {
  PeakFinder finder(model, facts, omissions);
  finder.walk(model.graph(), 0);
  return finder.peak();
}

}  // namespace onnxc::core
