// Rewriter: what a rule sees of the graph, and the only way in which it edits.
//
// A sweep visits nodes in topological order, inferring each one's facts and trying its rules. An edit requeues the
// visited nodes that it may have given a new match, and deletes what it left dead. New nodes go just before the rule's
// root.
#pragma once

#include <bitset>
#include <deque>
#include <map>
#include <unordered_map>

#include "ops/emitter.h"
#include "pass/journal.h"
#include "rewrite/constant_pool.h"
#include "rewrite/failing_bodies.h"
#include "rewrite/memo.h"
#include "rewrite/rule.h"
#include "shape/facts.h"

namespace onnxc::core {

// The enabled rules for each operator.
using RuleIndex = std::vector<std::vector<const Rule*>>;

struct Sweep {
  RuleIndex rules;
  int64_t rewrite_limit = 0;  // Of the journal's count. Passing it means that some rules undo each other.
  FrozenNodes frozen;         // No rule sees these.
  // Whether anything but a sweep has edited the model last, and may have left dead nodes or Constant nodes.
  bool follows_edits = true;
};

// Runtimes compute runs of float16 nodes in float, so the last bits depend on which nodes are neighbours.
bool computes_in_half(const Node& node, const Facts& facts);

// One sweep over one outermost graph.
class Rewriter : public Emitter {
 public:
  Rewriter(Graph& root, const Sweep& sweep, Facts& facts, Journal& journal);
  // Returns whether anything changed.
  bool sweep();

  // Reading. The facts of nodes after the root may not be known yet.
  const Facts& facts() const { return facts_; }
  const Fact& fact(const Value* value) const { return facts_.of(value); }
  const std::optional<Shape>& shape(const Value* value) const { return fact(value).shape; }
  std::optional<int> rank(const Value* value) const { return fact(value).rank(); }
  ElemType type(const Value* value) const { return fact(value).is_tensor() ? fact(value).elem : ElemType::undefined; }
  bool same_shape(const Value* a, const Value* b) const { return shape(a) && shape(a) == shape(b); }
  // The node that makes `value`, if it is well formed and its attributes are known. Null for a null `value`.
  Node* producer(const Value* value) const;
  Node* producer(const Value* value, Op op) const;
  // The same, if nothing else reads `value`.
  Node* sole_producer(const Value* value) const;
  Node* sole_producer(const Value* value, Op op) const;
  // For a node after the root: whether its operands and attributes can be read as its schema describes them.
  static bool is_well_formed(const Node& node);

  bool may_round() const { return !journal_.options().exact; }
  const Target& target() const { return journal_.target(); }
  // Whether the target runs `op` on a first input of `type`, both in this opset and in the one that the model is to be
  // converted to. The default is the type of the root's result.
  bool can_use(Op op, ElemType type = ElemType::undefined) const;
  // Whether the current rule, which is not always faster, is wanted at `site`. If not, this declines for it.
  bool chooses(const std::string& site, Gain gain);
  // The same for another rule, which the current one must not undo.
  bool would_choose(std::string_view rule, const std::string& site, Gain gain) const {
    return journal_.chooses(rule, site, gain);
  }
  // How many bytes one rewrite may add to the file.
  int64_t growth_limit() const;
  // Kept for this sweep, for rules to note values under hashes. They must check what they find there.
  Memo& memo() { return memo_; }

  // Editing. Those that return bool give the rule's result.
  Node& node(Op op, Values inputs, int outputs, Attributes attributes) override;
  // A node of an operator in another domain, which is imported in version 1 if need be.
  Value* emit_foreign(const OpName& name, Values inputs, Attributes attributes = {});
  Value* constant(Tensor tensor) override { return pool_.get(std::move(tensor)); }
  // A new node like `original`, which must have no bodies, with other inputs and with `changes` to its attributes.
  Node& rebuild(const Node& original, Values inputs, const Attributes& changes = {});
  bool replace(Value* value, Value* replacement);
  bool replace(Node& node, Value* replacement) { return replace(node.output(), replacement); }
  bool replace(Node& node, const Values& replacements);
  // The node's results must stay the same.
  bool set_input(Node& node, int i, Value* value);
  bool set_inputs(Node& node, Values values);
  // For control flow, after editing the node or its bodies directly. `released` is what it read before.
  bool restructured(Node& node, const Values& released);
  // Announces a node that was moved or cloned into place.
  void schedule(Node& node);
  // The same, and infers it at once. Returns false if it cannot run there.
  bool adopt(Node& node);
  // Erases a node once the rule has returned, even if it may have side effects. Nothing may read it by then.
  void discard(Node& node) { discarded_.push_back(&node); }
  bool decline(std::string_view reason);

 private:
  struct NodeState {
    bool visited : 1, queued : 1;
    bool consistent : 1;     // Inference found no contradiction.
    bool trusted : 1;        // Consistent, well formed and not frozen, so that built-in rules may read it.
    bool measures_half : 1;  // It computes with sizes of a float16 value. Noted only where no rule may round.
  };
  NodeState& state(const Node& node);
  void sweep_graph(Graph& graph);
  void visit(Node& node);
  void infer(Node& node);
  bool measures_half(const Node& node);
  bool apply_rules(Node& node);
  void drain();
  void end_wait();
  void requeue(Node& node);
  void requeue_readers(const Node& node);
  void lost_use(Value* value);
  bool erase_if_dead(Node& node);
  void erase(Node& node);
  void inherit_labels(Value& replacement, const Value& value);

  Graph& root_;
  const Sweep& sweep_;
  Facts& facts_;
  Journal& journal_;
  ConstantPool pool_;
  Memo memo_;
  std::vector<NodeState> states_;
  std::bitset<kOpCount> met_;  // The operators of the nodes inferred so far.
  std::deque<Node*> queue_;
  std::vector<Node*> waiting_;  // For the rules that wait.
  std::vector<Node*> replaced_, discarded_;
  std::vector<Node*> dead_;  // This and the next are members only so that erase() need not allocate.
  Values released_;
  mutable std::map<std::pair<Op, ElemType>, bool> usable_;
  const Rule* rule_ = nullptr;
  Node* current_ = nullptr;  // Where the sweep stands.
  Node* rule_root_ = nullptr;
  uint32_t first_new_node_ = 0;
  bool changed_ = false;
};

}  // namespace onnxc::core
