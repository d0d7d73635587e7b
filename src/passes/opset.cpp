// Runs the Converter over the main graph and each function.
#include "passes/opset.h"

#include <algorithm>
#include <unordered_map>

#include "ir/clone.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/call_graph.h"
#include "passes/inline.h"
#include "passes/ir_version.h"
#include "passes/opset/converter.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct Conversion {
  std::optional<int> opset;  // Otherwise each graph keeps its own.
  ConversionOptions options;
};

// Callers come first, so that a function's inputs are known from its calls.
void learn_model(const Model& model, Knowledge& knowledge) {
  std::unordered_map<const Function*, std::vector<const Node*>> calls;
  const auto learn_root = [&](const Graph& root) {
    knowledge.learn(root);
    for_each_node(root, [&](const Node& node) {
      if (node.callee()) calls[node.callee()].push_back(&node);
    });
  };
  learn_root(model.graph());
  const std::vector<Function*> functions = callees_first(model);
  for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
    knowledge.learn_calls(**function, calls[*function]);
    learn_root(*(*function)->body);
  }
}

struct ConversionResult {
  std::vector<std::vector<Diagnostic>> blockers;  // For each of Model::roots().
  std::vector<Diagnostic> warnings;
};

ConversionResult convert_roots(Model& model, const Conversion& conversion) {
  Converter converter(model, conversion.options);
  learn_model(model, converter.knowledge());
  std::vector<int> sources;
  for (const Graph* root : model.roots()) sources.push_back(root->opset());
  std::vector<std::vector<Diagnostic>> blockers;
  for (Graph* root : model.roots()) {
    const int source = sources[blockers.size()];
    if (source > newest_opset())
      throw Error(diagnose(model, cat("opset ", source, " is newer than ", newest_opset(), ", the newest known")));
    if (source > 0 || (conversion.opset && !root->function()))
      set_imported_version(imports_around(*root), "", conversion.opset.value_or(source));
    converter.convert(*root, source);
    converter.remove_leftovers(*root);
    blockers.push_back(converter.take_blockers());
  }
  return {std::move(blockers), converter.warnings()};
}

// A body may depend on what only a call tells: a type, a rank, an attribute. Trying on a clone finds those bodies.
std::vector<Diagnostic> inline_blocked_functions(Model& model, const Conversion& conversion) {
  std::vector<Diagnostic> warnings;
  while (!model.functions().empty()) {
    const std::vector<std::vector<Diagnostic>> blockers = convert_roots(*clone_model(model), conversion).blockers;
    std::unordered_set<const Function*> blocked;
    for (size_t i = 1; i < blockers.size(); ++i) {
      if (blockers[i].empty()) continue;
      const Function* function = model.functions()[i - 1];
      blocked.insert(function);
      warnings.push_back(diagnose(model, cat(to_string(function->name), " was inlined"), Severity::warning));
      warnings.back().notes.push_back(cat("in the function itself, ", blockers[i].front().message));
    }
    if (blocked.empty()) break;
    inline_functions(model, [&](const Function& function) { return blocked.contains(&function); });
  }
  return warnings;
}

std::vector<Diagnostic> run_conversion(Model& model, const Conversion& conversion) {
  std::vector<Diagnostic> warnings = inline_blocked_functions(model, conversion);
  const ConversionResult result = convert_roots(model, conversion);
  warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
  std::vector<Diagnostic> all;
  for (const std::vector<Diagnostic>& blockers : result.blockers)
    all.insert(all.end(), blockers.begin(), blockers.end());
  if (!all.empty()) throw Error(std::move(all));
  return warnings;
}

}  // namespace

std::vector<Diagnostic> convert_opset(Model& model, int opset, FactOptions options, const std::vector<Op>& expand) {
  if (opset < kOldestOpset || opset > newest_opset())
    throw UsageError(cat("the opset must be from ", kOldestOpset, " to ", newest_opset(), ", not ", opset));
  const std::vector<Graph*> roots = model.roots();
  const bool is_there = std::all_of(roots.begin(), roots.end(), [&](Graph* root) { return root->opset() == opset; });
  std::vector<Diagnostic> warnings;
  if (!is_there || !expand.empty()) warnings = run_conversion(model, {opset, {options, expand}});
  set_lowest_ir_version(model);
  return warnings;
}

std::vector<Diagnostic> expand_operators(Model& model, const std::vector<Op>& ops, FactOptions options) {
  if (ops.empty()) return {};
  return run_conversion(model, {std::nullopt, {options, ops}});
}

}  // namespace onnxc::core
