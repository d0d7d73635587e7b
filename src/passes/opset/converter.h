// Converter: respells nodes for the opset that is imported around them.
//
// A node goes through its operator's versions one at a time (steps.h). Where that ends, because the new opset lacks the
// operator, an attribute or a type, the node is replaced by other operators, which are converted in turn.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "passes/opset/lowering.h"
#include "rewrite/constant_pool.h"
#include "target/target.h"

namespace onnxc::core {

struct ConversionOptions {
  FactOptions facts;
  std::vector<Op> expand;  // Replaced by their definitions, even though the new opset has them.
  const Target* target = &Target::portable();
};

constexpr std::string_view kAnyRuntimeHint =
    "choose another opset, or give '--target onnx' to follow the standard alone";

class Converter {
 public:
  Converter(const Model& model, ConversionOptions options);

  const ConversionOptions& options() const { return options_; }
  Knowledge& knowledge() { return knowledge_; }
  const Knowledge& knowledge() const { return knowledge_; }
  // Whether `schema` takes `type` for its first input, and the runtime, if that matters, has it too.
  bool takes(const Schema& schema, ElemType type, int opset) const;

  // Converts all nodes, at any depth. They are spelled for `opset`, and have been learned.
  void convert(const Graph& graph, int opset);
  // Learns and converts the nodes between `before` (null: the start of the graph) and `end`, spelled for `opset`.
  void take_in(Node* before, Node& end, int opset);
  // Restates a node within its own opset: by `rule`, else in another type if that is the obstacle, else by its
  // definition. Returns false if there is no such way, and throws Refusal if the way fails.
  bool restate(Node& node, LoweringRule rule, Obstacle obstacle);
  // Removes the nodes and initializers that the conversion left unused. Those that were unused before stay.
  void remove_leftovers(Graph& root);

  // One for each of the user's nodes that could not be converted; take_ forgets them.
  std::vector<Diagnostic> take_blockers();
  void throw_if_blocked();
  void warn(const Node& node, std::string message);  // Each message is given once.
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

  // An initializer that `graph` can read. Equal new ones are shared.
  Value* constant(Graph& graph, Tensor tensor);
  bool is_needed(const Value* value) const { return !value->is_unused() || pinned_.contains(value->name); }

 private:
  void convert(Node& node, int opset);
  void convert_operator(Node& node, const Schema* schema);
  Verdict verdict_on(const Node& node, int opset) const;
  bool ran_before(const Node& node, int opset) const;
  void keep_running(Node& node, const Schema* schema);
  // These keep `schema` at the version that the node is spelled for, also when they refuse.
  void step_to(Node& node, const Schema*& schema, const Schema* goal);
  void respell(Node& node, const Schema*& schema, const Schema& goal);
  void expand(Node& node, const Schema*& schema);
  // With `next`, the edited node must fit that version.
  void apply(LoweringRule rule, Node& node, const Schema& schema, const Schema* next = nullptr);
  void hand_over(const Node& node, const Values& results, uint32_t first_new_value);
  void report(const Node& node, const std::string& reason);

  ConversionOptions options_;
  Knowledge knowledge_;
  std::unordered_set<std::string> pinned_, warned_;
  std::map<const Graph*, ConstantPool> constants_;
  Values released_;                            // They lost a reader, or are new.
  std::unordered_set<const Node*> converted_;  // Nodes of bodies, which a replacement may take over.
  std::vector<Diagnostic> blockers_, warnings_;
  const Node* origin_ = nullptr;  // The user's node, while those that replace it are converted.
  const Node* last_blocked_ = nullptr;
  bool must_run_ = false;  // The runtime ran the user's node, so it must run what that node becomes.
  bool relearns_ = false;  // A node that inference did not know was replaced, so more is known of what follows it.
};

}  // namespace onnxc::core
