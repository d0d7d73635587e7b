#include "cut/half_scatters.h"

#include <algorithm>
#include <unordered_set>

#include "ir/legalize.h"
#include "ir/walk.h"
#include "passes/inline.h"
#include "rewrite/repairs.h"

namespace onnxc::core {
namespace {

bool is_scatter(const Node& node) { return node.is(Op::ScatterElements) || node.is(Op::ScatterND); }

std::unordered_set<std::string_view> border_names(const Graph& graph) {
  std::unordered_set<std::string_view> names;
  for (const Values* side : {&graph.inputs(), &graph.outputs()}) {
    for (const Value* value : *side) names.insert(value->name);
  }
  return names;
}

// A runtime inlines functions, so a scatter in one may lie at the border too.
void inline_calls_that_scatter_in_half(Model& piece) {
  bool scatters = false;
  for (const Function* function : piece.functions()) {
    for_each_node(*function->body,
                  [&](const Node& node) { scatters |= is_scatter(node) && node.attribute("reduction"); });
  }
  const auto is_half = [](const Value* input) {
    return input->declared_type() && input->declared_type()->elem == ElemType::float16;
  };
  if (!scatters || std::ranges::none_of(piece.graph().inputs(), is_half)) return;
  inline_functions(piece, [](const Function&) { return true; });
  legalize(piece);
}

}  // namespace

void widen_scatters_at_cut(Model& piece, const Graph& whole) {
  inline_calls_that_scatter_in_half(piece);
  std::vector<Node*> scatters;
  for (Node& node : piece.graph().nodes()) {
    if (is_scatter(node)) scatters.push_back(&node);
  }
  if (scatters.empty()) return;
  Facts facts(piece);
  facts.infer_model();
  const auto old_border = border_names(whole), new_border = border_names(piece.graph());
  const auto is_cut = [&](const Value* value) {
    return value && new_border.contains(value->name) && !old_border.contains(value->name);
  };
  std::erase_if(scatters, [&](const Node* node) {
    return !accumulates_in_half(*node, facts) ||
           !(is_cut(node->output()) || std::ranges::any_of(node->inputs(), is_cut));
  });
  for (Node* scatter : scatters) {
    Emitter emitter(*scatter);
    Value* result = scatter_in_float(emitter, *scatter);
    result->name = scatter->output()->name;
    scatter->output()->replace_uses_with(result);
    scatter->erase();
  }
  legalize(piece);
}

}  // namespace onnxc::core
