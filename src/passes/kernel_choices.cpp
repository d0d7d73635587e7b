#include "passes/kernel_choices.h"

#include <map>
#include <unordered_map>

#include "eval/evaluate.h"
#include "ir/walk.h"
#include "ops/traits.h"

namespace onnxc::core {
namespace {

Value* right_factor_of(const Node& node) {
  return (node.is(Op::MatMul) || node.is(Op::Gemm)) && node.output() ? node.input(1) : nullptr;
}

// The runtime looks for it in the node's graph and in the next one out.
bool is_packed(const Value& factor, const Node& product) {
  return factor.is_constant() && (&factor.graph() == &product.graph() || &factor.graph() == product.graph().parent());
}

Graph* scanned_body_of(const Node& node) { return node.is(Op::Scan) ? node.graph_attribute("body") : nullptr; }

// A branch writes its result where the If's would go.
bool may_be_approximated(const Node& node, ElemType type) {
  return node.is(Op::If) ? is_float(type) : is_unary_elementwise(node.op()) && !evaluates_exactly(node.op(), type);
}

void add_direct_row(const Value* row, std::unordered_set<std::string>& names) {
  if (!row) return;
  names.insert(row->name);
  const Node* branching = row->producer_if(Op::If);
  if (!branching) return;
  const auto place = static_cast<int>(std::ranges::find(branching->outputs(), row) - branching->outputs().begin());
  for (const Graph* branch : branching->subgraphs()) {
    if (place < branch->output_count()) add_direct_row(branch->output(place), names);
  }
}

}  // namespace

KernelChoices::KernelChoices(Model& model) {
  for_each_node(model.graph(), [&](const Node& node) {
    const Value* factor = right_factor_of(node);
    if (factor && !is_packed(*factor, node)) products_of_unpacked_factors_.insert(node.output()->name);
    for (const Value* row : scanned_body_of(node) ? scanned_body_of(node)->outputs() : Values()) {
      add_direct_row(row, direct_rows_);
    }
  });
}

void KernelChoices::restore(FactCache& cache) const {
  const Facts& facts = cache.current();
  std::unordered_map<const Value*, Value*> copies;
  std::map<std::pair<const Value*, const Graph*>, Value*> local_weights;
  for_each_node(cache.model().graph(), [&](Node& node) {
    Value* factor = right_factor_of(node);
    const bool is_weight = factor && factor->is_constant() && is_float(factor->constant().type());
    if (is_weight && products_of_unpacked_factors_.contains(node.output()->name)) {
      Value*& copy = copies[factor];
      if (!copy || !is_visible_at(*copy, node))
        copy = node.graph().insert_before(node, Op::Identity, {factor}).output();
      node.set_input(1, copy);
    } else if (is_weight && !is_packed(*factor, node)) {
      Value*& copy = local_weights[{factor, &node.graph()}];
      if (!copy) copy = node.graph().add_initializer(factor->name, factor->constant());
      node.set_input(1, copy);
    }
    Graph* body = scanned_body_of(node);
    for (int i = 0; body && i < body->output_count(); ++i) {
      Value* row = body->output(i);
      const Node* source = row && !direct_rows_.contains(row->name) ? row->producer() : nullptr;
      if (source && may_be_approximated(*source, facts.of(row).elem))
        body->set_output(i, body->append(Op::Identity, {row}).output());
    }
  });
  if (!local_weights.empty()) cache.model().graph().remove_unused_initializers();
  cache.note_edit();
}

}  // namespace onnxc::core
