// Matching: which node of one model stands for which node of another, judged without names.
//
// If the graphs are the same but for names and order, the match is exact. Otherwise it is a guess that starts from
// nodes that are plainly alike and spreads to their neighbours. Partners have the same operator.
#pragma once

#include <vector>

#include "report/fingerprint.h"

namespace onnxc::core {

class Matching {
 public:
  Matching(const Model& before, const Model& after);

  // These take a part of `before`, and give null if it has no partner.
  const Node* partner(const Node& node) const { return forward_[node.id()]; }
  const Value* partner(const Value& value) const;
  bool is_new(const Node& node_after) const { return backward_[node_after.id()] == nullptr; }
  // Whether the two are partners, or copies of one computation.
  bool correspond(const Value* before, const Value* after) const;

  // The main graphs, the functions of one name, and the bodies of partners.
  const std::vector<std::pair<const Graph*, const Graph*>>& graphs() const { return graphs_; }

 private:
  void match_graphs(const Graph& a, const Graph& b);
  void match_alike(const Graph& a, const Graph& b, Likeness likeness);
  void match_producers(const Value* a, const Value* b);
  void match_readers(const Value* a, const Value* b);
  void match_nodes(const Node* a, const Node* b);
  void spread();

  Fingerprints before_, after_;
  std::vector<const Node*> forward_, backward_;  // By node id.
  std::vector<const Value*> inputs_;             // By value id.
  std::vector<std::pair<const Graph*, const Graph*>> graphs_;
  std::pair<const Graph*, const Graph*> current_;
  std::vector<const Node*> unspread_;
  Likeness required_ = Likeness::computation;  // Of the neighbours that a match spreads to.
};

// The names of the results in the main graph of `before` that have a partner in `after`, each with the partner's.
std::vector<std::pair<std::string, std::string>> matching_values(const Model& before, const Model& after);

// The positions of partners in two lists of inputs or outputs; -1 stands for none. They go by position, and by name
// only if the lists differ in length.
std::vector<std::pair<int, int>> pair_ports(const std::vector<std::string>& before,
                                            const std::vector<std::string>& after);
std::vector<std::string> input_names_of(const Graph& graph);
std::vector<std::string> output_names_of(const Graph& graph);

}  // namespace onnxc::core
