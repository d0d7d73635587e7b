#include "transform/kernel_choices.h"

#include <unordered_map>

#include "eval/evaluate.h"
#include "ir/walk.h"
#include "ops/traits.h"

namespace onnxc::core {

KernelChoices::KernelChoices(Model& model) {
  for_each_node(model.graph(), [&](Node& node) {
    const bool is_product = node.is(Op::MatMul) || node.is(Op::Gemm);
    if (is_product && node.input(1) && !node.input(1)->is_constant()) products_of_computed_factors_.push_back(&node);
    if (const Graph* body = node.is(Op::Scan) ? node.graph_attribute("body") : nullptr)
      direct_rows_.insert(body->outputs().begin(), body->outputs().end());
  });
}

void KernelChoices::restore(FactCache& cache) const {
  const Facts& facts = cache.current();
  std::unordered_map<const Value*, Value*> copies;
  for (Node* product : products_of_computed_factors_) {
    Value* factor = product->is_erased() ? nullptr : product->input(1);
    if (!factor || !factor->is_constant() || !is_float(factor->constant().type())) continue;
    Value*& copy = copies[factor];
    if (!copy || !is_visible_at(*copy, *product))
      copy = product->graph().insert_before(*product, Op::Identity, {factor}).output();
    product->set_input(1, copy);
  }
  for_each_node(cache.model().graph(), [&](const Node& node) {
    Graph* body = node.is(Op::Scan) ? node.graph_attribute("body") : nullptr;
    for (int i = 0; body && i < body->output_count(); ++i) {
      Value* row = body->output(i);
      const Node* source = row && !direct_rows_.contains(row) ? row->producer() : nullptr;
      if (source && is_unary_elementwise(source->op()) && !evaluates_exactly(source->op(), facts.of(row).elem))
        body->set_output(i, body->append(Op::Identity, {row}).output());
    }
  });
  cache.note_edit();
}

}  // namespace onnxc::core
