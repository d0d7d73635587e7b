#include "transform/optimize.h"

#include <algorithm>
#include <unordered_set>

#include "ir/verify.h"
#include "ir/walk.h"
#include "layout/layout.h"
#include "rewrite/fixed_point.h"
#include "rewrite/flatten_rows.h"
#include "rewrite/user/apply.h"
#include "rewrite/user/pattern.h"
#include "support/progress.h"
#include "support/text.h"
#include "transform/annotate.h"
#include "transform/bind_sizes.h"
#include "transform/inline.h"
#include "transform/kernel_choices.h"
#include "transform/onnx_inference.h"
#include "transform/opset.h"
#include "transform/pins.h"

namespace onnxc::core {
namespace {

void require_known_rules(const OptimizeOptions& options) {
  if (options.skip.empty() && options.only.empty() && options.rules.empty()) return;
  std::vector<std::string> known;
  const auto is_known = [&](const std::string& name) { return std::count(known.begin(), known.end(), name) > 0; };
  for (const RuleInfo& rule : list_rules()) known.push_back(rule.name);
  for (const UserRule& rule : options.rules) {
    const std::string& name = UserRuleAccess::pattern(rule).name();
    if (is_known(name)) throw UsageError(cat("two rules are named ", quote(name)));
    known.push_back(name);
  }
  for (const auto* names : {&options.skip, &options.only}) {
    for (const std::string& name : *names) {
      if (!is_known(name)) throw UsageError(cat("there is no rule ", quote(name), suggest(name, known)));
    }
  }
}

void settle(FactCache& facts, Journal& journal) {
  // Layouts and rules lower different measures, so nothing proves that they agree; in practice they do at once.
  constexpr int kMaxAlternations = 8;
  rewrite(facts, Stage::simplify, journal);
  for (int i = 0; i < kMaxAlternations && choose_layouts(facts, journal); ++i) {
    rewrite(facts, Stage::simplify, journal);
  }
  for (int i = 0; i < kMaxAlternations; ++i) {
    const int64_t earlier = journal.rewrites();
    rewrite(facts, Stage::finish, journal);
    for (int j = 0; j < kMaxAlternations && flatten_rows(facts, journal); ++j) {
      rewrite(facts, Stage::finish, journal);
    }
    // The solver also gives its reasons, which a sweep forgets.
    const bool is_settled = journal.rewrites() == earlier && !journal.options().explain;
    if (is_settled || !choose_layouts(facts, journal)) break;
  }
}

// A body that returned an outer constant would need an Identity.
void localize_returned_constants(Model& model) {
  constexpr int64_t kMaxCopiedBytes = 256;
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [](Graph& graph) {
      Node& front = graph.first_node() ? *graph.first_node() : graph.return_node();
      for (int i = 0; graph.owner() && i < graph.output_count(); ++i) {
        const Value* result = graph.output(i);
        const Tensor tensor = result ? result->constant() : Tensor();
        if (!tensor || (tensor.byte_size() > kMaxCopiedBytes && result->use_count() > 1)) continue;
        if (graph.opset() < 9 && !is_float(tensor.type())) continue;  // Constant held only floats then.

        const Tensor unlabelled(tensor.type(), tensor.dims(), tensor.storage());
        graph.set_output(i, graph.insert_before(front, Op::Constant, {}, 1, {{"value", unlabelled}}).output());
        graph.output(i)->name = graph.port(i).name;
      }
    });
    root->remove_unused_initializers();
  }
}

void remove_uncalled_functions(Model& model) {
  std::unordered_set<const Function*> called;
  std::vector<const Graph*> pending{&model.graph()};
  while (!pending.empty() && !model.functions().empty()) {
    const Graph& graph = *pending.back();
    pending.pop_back();
    for_each_node(graph, [&](const Node& node) {
      const Function* callee = node.callee();
      if (callee && called.insert(callee).second) pending.push_back(callee->body);
    });
  }
  std::vector<Function*> uncalled = model.functions();
  std::erase_if(uncalled, [&](const Function* function) { return called.contains(function); });
  model.remove_functions(uncalled);
}

}  // namespace

std::vector<Diagnostic> run_optimizer(Model& model, const OptimizeOptions& options, OptimizeReport& report) {
  const Activity activity("optimizing");
  require_known_rules(options);
  const FactOptions assumptions{options.assume_nonempty};
  Journal journal(options, report);
  bind_sizes(model, options.sizes);
  if (!options.keep_functions) inline_functions(model, [](const Function&) { return true; });
  apply_border_layouts(model, options.layouts);

  // Going up opens more fusions, so it comes first. Going down needs operands to be constant, so it comes after
  // folding.
  const int opset = model.graph().opset();
  std::vector<Diagnostic> warnings;
  if (options.opset >= opset) warnings = convert_opset(model, *options.opset, assumptions);
  pin_values(model, options.keep);
  const std::optional<KernelChoices> kernel_choices =
      options.exact ? std::optional(KernelChoices(model)) : std::nullopt;
  if (options.opset && *options.opset < opset) {
    FactCache facts(model, assumptions);
    rewrite(facts, Stage::simplify, journal);
    warnings = convert_opset(model, *options.opset, assumptions);
  }
  apply_user_rules(model, assumptions, journal);
  FactCache facts(model, assumptions);
  settle(facts, journal);
  apply_user_rules(model, assumptions, journal);
  if (!options.rules.empty()) facts.note_edit();
  if (kernel_choices) kernel_choices->restore(facts);
  remove_uncalled_functions(model);
  localize_returned_constants(model);
  refresh_declarations(facts, !options.sizes.shapes.empty() || !options.sizes.dims.empty());
  suit_onnx_inference(facts);
  unpin_and_legalize(model);
  if (const std::string fault = broken_invariant(model); !fault.empty()) {
    throw Error(cat("a bug in onnxc left the graph broken: ", fault));
  }
  return warnings;
}

std::vector<RuleInfo> list_rules() {
  std::vector<RuleInfo> rules;
  for (const Rule& rule : all_rules()) {
    rules.push_back({std::string(rule.name), std::string(rule.summary), rule.exactness == Exactness::bitwise});
  }
  rules.push_back({std::string(kChooseLayouts), "Removes Transposes by choosing the layout of whole regions", true});
  rules.push_back(
      {std::string(kFlattenRows), "Runs a region on matrices, where that lets its MatMuls become Gemms", false});
  return rules;
}

}  // namespace onnxc::core
