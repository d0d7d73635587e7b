// Infers the model once, checking each node's types as it goes, so that a function is judged by what its calls pass.
#include <algorithm>

#include "check/checks.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

class TypeObserver {
 public:
  TypeObserver(const Model& model, Facts& facts, Findings& findings)
      : facts_(facts), findings_(findings), seen_(model.node_id_limit()) {}

  void operator()(const Node& node) {
    seen_[node.id()] = true;
    if (!awaiting_caller_.empty()) name_as_caller(node);
    if (findings_.is_strict()) {
      believe_declared_shapes(node);
      check_for_overflow(node);
    }
    if (is_flex_attention(node)) check_operand_shapes(node);
    const Schema* schema = binding_schema(node);
    if (!schema || findings_.is_broken(node)) return;
    const size_t known = findings_.listed().size();
    check_operand_types(node, *schema, facts_, findings_);
    if (node.has_subgraphs() && !findings_.is_broken(node)) check_body_types_once(node);
    if (!findings_.is_broken(node)) check_operand_shapes(node);
    // A body is inferred many times, and may never run.
    if (findings_.is_strict() && &node.graph() == &node.model().graph()) check_ranks(node, facts_, findings_);
    for (size_t i = known; i < findings_.listed().size(); ++i) {
      if (const Function* function = node.graph().function()) awaiting_caller_.push_back({i, function});
    }
  }

  bool has_seen(const Node& node) const { return seen_[node.id()]; }
  const std::vector<Contradiction>& contradictions() const { return contradictions_; }

 private:
  struct Pending {
    size_t diagnostic;
    const Function* function;
  };

  // Where not even a rank can be inferred, the nodes that follow must at least fit what the model declares. Only
  // `check` asks this: a stale declaration does not keep a model from running.
  void believe_declared_shapes(const Node& node) {
    if (&node.graph() != &node.model().graph()) return;
    for (const Value* output : node.outputs()) {
      const Type* declared = output ? output->declared_type() : nullptr;
      if (!declared || !declared->dims || !facts_.of(output).is_tensor() || facts_.of(output).shape) continue;
      Shape shape;
      for (const Dim& dim : *declared->dims) shape.push_back(dim.size >= 0 ? Expr(*dim.size) : facts_.new_size());
      facts_.assume(output, Fact::tensor(facts_.of(output).elem, std::move(shape)));
    }
  }

  // Arithmetic on dimensions saturates. Only the first node to reach the limit is reported, as the rest follow from it.
  void check_for_overflow(const Node& node) {
    const auto is_saturated = [&](const Value* value) {
      const std::optional<Shape> none, &shape = value ? facts_.of(value).shape : none;
      return shape && std::find(shape->begin(), shape->end(), Expr(INT64_MAX)) != shape->end();
    };
    if (has_overflowed_ || !std::any_of(node.outputs().begin(), node.outputs().end(), is_saturated)) return;
    has_overflowed_ = true;
    findings_.add(Gravity::formality, node,
                  cat("a dimension of the result of ", node.op_type(), " does not fit in 64 bits"));
  }

  void check_operand_shapes(const Node& node) {
    const std::string fault = fault_in_operand_shapes(node, facts_);
    if (fault.empty() || !contradicted_.insert(&node).second) return;
    // Runtimes broadcast PRelu's data too. Shapes that do not broadcast at all are found by inference.
    if (node.is(Op::PRelu)) return findings_.add(Gravity::tolerated, node, fault);
    contradictions_.push_back({&node, diagnose(node, fault), &node.graph() != &node.model().graph()});
  }

  // A node in a loop or a function is inferred many times, and a warning does not mark it as broken.
  void check_body_types_once(const Node& node) {
    if (warned_.contains(&node)) return;
    const size_t known = findings_.listed().size();
    check_body_types(node, facts_, findings_);
    if (findings_.listed().size() > known) warned_.insert(&node);
  }

  // A call is observed just after the nodes of its function.
  void name_as_caller(const Node& node) {
    const Function* callee = node.callee();
    if (!callee) return;
    for (Pending& pending : awaiting_caller_) {
      if (pending.function != callee) continue;
      findings_.listed()[pending.diagnostic].notes.push_back(cat("called by ", path_of(node)));
      pending.function = node.graph().function();
    }
    std::erase_if(awaiting_caller_, [](const Pending& pending) { return pending.function == nullptr; });
  }

  Facts& facts_;
  Findings& findings_;
  std::vector<bool> seen_;
  std::unordered_set<const Node*> warned_, contradicted_;
  std::vector<Contradiction> contradictions_;
  bool has_overflowed_ = false;
  std::vector<Pending> awaiting_caller_;
};

// Exporters guard a branch for one rank or size by a test of just that, so what it would do otherwise is no fault.
bool is_never_entered(const Graph& graph, const Facts& facts) {
  const Node* owner = graph.owner();
  if (!owner) return false;
  if (owner->is(Op::If)) {
    const Ints other_way{owner->graph_attribute("then_branch") == &graph ? 0 : 1};
    if (facts.of(owner->input(0)).constant_elements() == other_way) return true;
  }
  return is_never_entered(owner->graph(), facts);
}

void report_contradiction(const Contradiction& found, const Facts& facts, Findings& findings) {
  const Node& node = *found.node;
  if (findings.is_broken(node) || (!node.is(Op::Other) && !binding_schema(node))) return;
  if (!found.conditional) return findings.add(Gravity::fatal, node, found.diagnostic);
  Diagnostic diagnostic = found.diagnostic;
  if (is_never_entered(node.graph(), facts)) {
    diagnostic.notes.emplace_back("with these inputs the branch is never taken");
    return findings.add(Gravity::remark, node, std::move(diagnostic));
  }
  diagnostic.notes.emplace_back("the model fails whenever it reaches this node");
  // Which branch one call of a function takes is no longer known.
  findings.add(node.graph().function() ? Gravity::doubtful : Gravity::tolerated, node, std::move(diagnostic));
}

}  // namespace

void check_types_and_shapes(const Model& model, Findings& findings) {
  Facts facts(model);
  TypeObserver observer(model, facts, findings);
  facts.observe(std::ref(observer));
  facts.infer_model();
  for (const Function* function : model.functions()) {
    const Node* first = function->body->first_node();
    if (!findings.is_strict() || !first || observer.has_seen(*first)) continue;
    for (const Node& node : function->body->nodes()) facts.infer(node);
  }
  std::unordered_set<const Node*> reported;
  for (const Contradiction& found : facts.contradictions()) {
    reported.insert(found.node);
    report_contradiction(found, facts, findings);
  }
  for (const Contradiction& found : observer.contradictions()) {
    if (!reported.contains(found.node)) report_contradiction(found, facts, findings);
  }
  for_each_graph(model.graph(), [&](const Graph& graph) { check_declarations(graph, facts, findings); });
}

}  // namespace onnxc::core
