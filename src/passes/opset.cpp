// Runs the Converter over the main graph and each function.
#include "passes/opset.h"

#include <algorithm>
#include <unordered_map>

#include "format/training.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/inline.h"
#include "passes/ir_version.h"
#include "passes/opset/converter.h"
#include "passes/opset/stricter_inference.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct Conversion {
  std::optional<int> opset;  // Otherwise each graph keeps its own.
  ConversionOptions options;
};

// A function has no initializers, so its constants become Constant nodes.
bool can_hold_its_constants(const Graph& body) {
  const auto holds_floats = [](const Value* value) {
    return value->initializer() && is_float(value->initializer().type());
  };
  return body.opset() >= 9 || std::ranges::all_of(body.initializers(), holds_floats);
}

struct ConversionResult {
  std::vector<std::vector<Diagnostic>> blockers;  // For each of Model::roots().
  std::vector<Diagnostic> warnings;
};

ConversionResult convert_roots(Model& model, const Conversion& conversion) {
  Converter converter(model, conversion.options);
  converter.knowledge().learn_model(model);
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
    if (root->function() && !can_hold_its_constants(*root))
      blockers.back().push_back(diagnose(model, "a Constant node holds only floats before opset 9"));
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

// A training graph continues the main graph, so the two must not both define a name.
void rename_clashing_values(Graph& training, const Values& outer, const std::unordered_map<std::string, Value*>& main) {
  for (Value* value : values_defined_under(training)) {
    while (main.contains(value->name) && std::ranges::count(outer, value) == 0) value->name += "_training";
  }
}

// `model` is converted already, but its training graphs are still spelled for `source`.
void convert_training_graphs(Model& model, int source, const Conversion& conversion) {
  std::unordered_map<std::string, Value*> main;
  Facts facts(model);
  edit_training_graphs(model, [&](Model& training, const Values& outer) {
    if (main.empty()) {
      legalize(model);
      facts.infer_model();
      for (Value* value : values_defined_under(model.graph())) main.emplace(value->name, value);
    }
    for (Value* input : outer) {
      if (main.contains(input->name)) input->declared = declare(to_type(facts.of(main.at(input->name))));
    }
    set_imported_version(training.imports, "", source);
    run_conversion(training, conversion);
    legalize(training);
    rename_clashing_values(training.graph(), outer, main);
  });
}

void require_loadable_opset(const Model& model, int opset, const Target& target) {
  const OpsetRange range = target.opsets();
  // A model from below the range may stay below it.
  if (range.contains(opset) || opset == model.graph().opset() || std::max(opset, model.graph().opset()) < range.first)
    return;
  Diagnostic error = diagnose(model, cat(target.primary().title(), " loads opsets ", range.first, " to ", range.last,
                                         ", so it would refuse opset ", opset));
  error.notes.emplace_back(kAnyRuntimeHint);
  throw Error(std::move(error));
}

}  // namespace

std::vector<Diagnostic> convert_opset(Model& model, int opset, FactOptions options, const std::vector<Op>& expand,
                                      const Target& target) {
  if (opset < 1 || opset > newest_opset())
    throw UsageError(cat("the opset must be from 1 to ", newest_opset(), ", not ", opset));
  // Before IR version 3 there were no imports, and every model was of opset 1.
  if (model.ir_version < 3 && model.graph().opset() == 0) set_imported_version(model.imports, "", 1);
  require_loadable_opset(model, opset, target);
  const std::vector<Graph*> roots = model.roots();
  const bool is_there = std::all_of(roots.begin(), roots.end(), [&](Graph* root) { return root->opset() == opset; });
  const int source = model.graph().opset();
  const Conversion conversion{opset, {options, expand, &target}};
  std::vector<Diagnostic> warnings;
  if (!is_there || !expand.empty()) warnings = run_conversion(model, conversion);
  if (!is_there) {
    prepare_for_stricter_inference(model, source, warnings);
    convert_training_graphs(model, source, conversion);
  }
  set_lowest_ir_version(model);
  return warnings;
}

std::vector<Diagnostic> expand_operators(Model& model, const std::vector<Op>& ops, FactOptions options,
                                         const Target& target) {
  if (ops.empty()) return {};
  return run_conversion(model, {std::nullopt, {options, ops, &target}});
}

}  // namespace onnxc::core
