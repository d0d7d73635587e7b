#include "passes/opset/knowledge.h"

#include <unordered_map>

#include "ir/walk.h"
#include "passes/call_graph.h"

namespace onnxc::core {

OpsetImports& imports_around(const Graph& graph) {
  return graph.function() ? graph.function()->imports : graph.model().imports;
}

OpsetScope::OpsetScope(const Graph& graph, int opset) : imports_(imports_around(graph)), saved_(graph.opset()) {
  set_imported_version(imports_, "", opset);
}

OpsetScope::~OpsetScope() { set_imported_version(imports_, "", saved_); }

void Knowledge::learn(const Graph& graph) {
  for (const Node& node : graph.nodes()) learn(node);
}

// Callers come first, so that a function's inputs are known from its calls.
void Knowledge::learn_model(const Model& model) {
  std::unordered_map<const Function*, std::vector<const Node*>> calls;
  const auto learn_root = [&](const Graph& root) {
    learn(root);
    for_each_node(root, [&](const Node& node) {
      if (node.callee()) calls[node.callee()].push_back(&node);
    });
  };
  learn_root(model.graph());
  const std::vector<Function*> functions = callees_first(model);
  for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
    learn_calls(**function, calls[*function]);
    learn_root(*(*function)->body);
  }
}

void Knowledge::learn_calls(const Function& function, const std::vector<const Node*>& calls) {
  int position = 0;
  for (const Value* parameter : function.body->inputs()) {
    std::optional<Fact> common;
    for (const Node* call : calls) {
      const Value* argument = call->input(position);
      if (!argument || may_be_absent(argument)) absent_.insert(parameter);
      if (!argument) continue;
      const Fact& fact = of(argument);
      if (!common) common = fact.is_tensor() ? Fact::tensor(fact.elem, fact.shape) : Fact();
      if (common->kind != fact.kind || common->elem != fact.elem) common = Fact();
      if (common->rank() != fact.rank()) common->shape.reset();
      for (int axis = 0; axis < common->rank().value_or(0); ++axis) {
        if ((*common->shape)[axis] != (*fact.shape)[axis]) (*common->shape)[axis] = facts_.new_size();
      }
    }
    if (common) assume(parameter, std::move(*common));
    ++position;
  }
}

void Knowledge::carry_over(const Value* value, const Value* replaced) {
  if (of(replaced).kind != TypeKind::unknown) assume(value, of(replaced));
}

Tensor Knowledge::constant(const Value* value) const {
  if (!value) return {};
  if (Tensor tensor = value->constant()) return tensor;
  const Fact& fact = of(value);
  if (fact.value) return fact.value;
  const std::optional<Ints> dims = fact.constant_shape();
  if (!dims || (!is_integer(fact.elem) && fact.elem != ElemType::boolean)) return {};
  const std::optional<Ints> elements = element_count(*dims) == 0 ? Ints() : fact.constant_elements();
  return elements ? Tensor::from_ints(fact.elem, *dims, *elements) : Tensor();
}

}  // namespace onnxc::core
