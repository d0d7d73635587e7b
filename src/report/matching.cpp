// Matches one pair of graphs at a time, asking for less likeness in each round.
#include "report/matching.h"

#include <algorithm>
#include <map>

#include "ops/traits.h"

namespace onnxc::core {
namespace {

// The readers of a value with more are left to other evidence, so that work stays linear.
constexpr int kMaxFollowedReaders = 16;

}  // namespace

std::vector<std::pair<int, int>> pair_ports(const std::vector<std::string>& before,
                                            const std::vector<std::string>& after) {
  std::map<std::string_view, int> named;
  for (int j = 0; before.size() != after.size() && j < std::ssize(after); ++j) named.emplace(after[j], j);
  std::vector<std::pair<int, int>> pairs;
  std::vector<bool> taken(after.size());
  for (int i = 0; i < std::ssize(before); ++i) {
    const auto found = named.extract(before[i]);
    pairs.emplace_back(i, found ? found.mapped() : -1);
    if (found) taken[found.mapped()] = true;
  }
  size_t open = 0;
  for (int j = 0; j < std::ssize(after); ++j) {
    if (taken[j]) continue;
    while (open < pairs.size() && pairs[open].second >= 0) ++open;
    if (open == pairs.size()) pairs.emplace_back(-1, j);
    pairs[open].second = j;
  }
  return pairs;
}

std::vector<std::string> input_names_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Value* input : graph.true_inputs()) names.push_back(input->name);
  return names;
}

std::vector<std::string> output_names_of(const Graph& graph) {
  std::vector<std::string> names(graph.output_count());
  for (int i = 0; i < graph.output_count(); ++i) names[i] = graph.port(i).name;
  return names;
}

Matching::Matching(const Model& before, const Model& after)
    : before_(before),
      after_(after),
      forward_(before.node_id_limit()),
      backward_(after.node_id_limit()),
      inputs_(before.value_id_limit()) {
  graphs_.emplace_back(&before.graph(), &after.graph());
  for (const Function* function : before.functions()) {
    const Function* other = after.find_function(function->name);
    if (other && before.find_function(function->name) == function) graphs_.emplace_back(function->body, other->body);
  }
  // Matching a node adds its bodies to the list.
  for (size_t next = 0; next < graphs_.size();) {
    current_ = graphs_[next++];
    match_graphs(*current_.first, *current_.second);
  }
}

std::vector<std::pair<std::string, std::string>> matching_values(const Model& before, const Model& after) {
  const Matching matching(before, after);
  std::vector<std::pair<std::string, std::string>> names;
  for (const Node& node : before.graph().nodes()) {
    for (const Value* value : node.outputs()) {
      if (const Value* partner = value ? matching.partner(*value) : nullptr)
        names.emplace_back(value->name, partner->name);
    }
  }
  return names;
}

const Value* Matching::partner(const Value& value) const {
  if (!value.producer()) return inputs_[value.id()];
  const Node* node = partner(*value.producer());
  return node ? node->output(value.output_index()) : nullptr;
}

bool Matching::correspond(const Value* before, const Value* after) const {
  if (!before || !after) return before == after;
  if (partner(*before) == after) return true;
  return before->producer() && before_.of(before) == after_.of(after) && is_deterministic(*before->producer());
}

void Matching::match_graphs(const Graph& a, const Graph& b) {
  const Values inputs_a = a.true_inputs(), inputs_b = b.true_inputs();
  for (const auto& [i, j] : pair_ports(input_names_of(a), input_names_of(b))) {
    if (i >= 0 && j >= 0) inputs_[inputs_a[i]->id()] = inputs_b[j];
  }
  const std::vector<std::pair<int, int>> outputs = pair_ports(output_names_of(a), output_names_of(b));
  for (int round = 0; round < kLikenessCount; ++round) {
    required_ = static_cast<Likeness>(round);
    for (const auto& [i, j] : outputs) {
      if (i >= 0 && j >= 0) match_producers(a.output(i), b.output(j));
    }
    spread();
    for (const Value* input : inputs_a) match_readers(input, inputs_[input->id()]);
    for (const Node& node : a.nodes()) {
      if (partner(node)) unspread_.push_back(&node);
    }
    spread();
    if (required_ != Likeness::op) match_alike(a, b, required_);
  }
}

// Pairs nodes that are alike in order, if both graphs have as many of them.
void Matching::match_alike(const Graph& a, const Graph& b, Likeness likeness) {
  std::map<uint64_t, std::array<std::vector<const Node*>, 2>> groups;
  for (const Node& node : a.nodes()) {
    if (!partner(node) && !is_weight_node(node)) groups[before_.of(node, likeness)][0].push_back(&node);
  }
  for (const Node& node : b.nodes()) {
    if (is_new(node) && !is_weight_node(node)) groups[after_.of(node, likeness)][1].push_back(&node);
  }
  for (const bool unique : {true, false}) {
    for (const auto& [hash, group] : groups) {
      const auto& [ours, theirs] = group;
      const bool pairs_up = ours.size() == theirs.size() || likeness == Likeness::computation;
      if (!pairs_up || (ours.size() == 1) != unique) continue;
      for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) match_nodes(ours[i], theirs[i]);
      spread();
    }
  }
}

void Matching::match_producers(const Value* a, const Value* b) {
  if (a && b && a->output_index() == b->output_index()) match_nodes(a->producer(), b->producer());
}

void Matching::match_readers(const Value* a, const Value* b) {
  // Equal computations are found exactly by going backwards; forwards, two copies could be mixed up.
  if (required_ == Likeness::computation || !a || !b) return;
  if (std::max(a->use_count(), b->use_count()) > kMaxFollowedReaders) return;
  for (const Use& ours : a->uses()) {
    std::vector<const Node*> alike;
    for (const Use& theirs : b->uses()) {
      const bool same = before_.of(ours.user(), required_) == after_.of(theirs.user(), required_);
      if (same && ours.index() == theirs.index() && is_new(theirs.user())) alike.push_back(&theirs.user());
    }
    if (alike.size() == 1) match_nodes(&ours.user(), alike[0]);
  }
}

void Matching::match_nodes(const Node* a, const Node* b) {
  if (!a || !b || partner(*a) || !is_new(*b) || a->is(Op::Return) || is_weight_node(*a) || is_weight_node(*b)) return;
  if (std::pair<const Graph*, const Graph*>(&a->graph(), &b->graph()) != current_) return;
  if (before_.of(*a, required_) != after_.of(*b, required_) || a->op_name() != b->op_name()) return;
  forward_[a->id()] = b;
  backward_[b->id()] = a;
  unspread_.push_back(a);
  for (const Attribute& attribute : a->attributes()) {
    const Attribute* other = b->attribute(attribute.name);
    for (size_t i = 0; other && i < std::min(attribute.graphs().size(), other->graphs().size()); ++i) {
      graphs_.emplace_back(attribute.graphs()[i], other->graphs()[i]);
    }
  }
}

void Matching::spread() {
  while (!unspread_.empty()) {
    const Node& a = *unspread_.back();
    const Node& b = *partner(a);
    unspread_.pop_back();
    for (int i = 0; i < a.input_count(); ++i) match_producers(a.input(i), b.input(i));
    for (int i = 0; i < a.output_count(); ++i) match_readers(a.output(i), b.output(i));
  }
}

}  // namespace onnxc::core
