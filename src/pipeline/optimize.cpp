#include "pipeline/optimize.h"

#include <algorithm>

#include "layout/layout.h"
#include "pass/pipeline.h"
#include "passes/annotate.h"
#include "passes/bind_sizes.h"
#include "passes/body_constants.h"
#include "passes/call_graph.h"
#include "passes/exact_conversion.h"
#include "passes/kernel_choices.h"
#include "passes/onnx_inference.h"
#include "passes/opset.h"
#include "passes/pins.h"
#include "passes/shared_names.h"
#include "pipeline/passes.h"
#include "pipeline/target_passes.h"
#include "rewrite/flatten_rows.h"
#include "rewrite/lift_convolutions.h"
#include "rewrite/rule.h"
#include "rewrite/user/apply.h"
#include "rewrite/user/pattern.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void require_known_rules(const OptimizeOptions& options) {
  if (options.skip.empty() && options.only.empty() && options.prefer.empty() && options.rules.empty()) return;
  std::vector<std::string> known;
  const auto is_known = [&](const std::string& name) { return std::count(known.begin(), known.end(), name) > 0; };
  for (const RuleInfo& rule : list_rules()) known.push_back(rule.name);
  for (const UserRule& rule : options.rules) {
    const std::string& name = UserRuleAccess::pattern(rule).name();
    if (is_known(name)) throw UsageError(cat("two rules are named ", quote(name)));
    known.push_back(name);
  }
  for (const auto* names : {&options.skip, &options.only, &options.prefer}) {
    for (const std::string& name : *names) {
      if (!is_known(name)) throw UsageError(cat("there is no rule ", quote(name), suggest(name, known)));
    }
  }
}

// The passes that do the optimizing, which OptimizeOptions::passes replaces.
constexpr std::string_view kDefaultPasses =
    "repeat("
    "repeat(simplify,choose-layouts),"
    "repeat(repeat(repeat(simplify-late,flatten-rows),lift-convolutions),choose-layouts),"
    "refresh-loop-shapes)";

// A pass that the options call for, and that cannot tell whether it changed anything.
Pass step(std::string_view name, std::function<void(PassContext&)> edit, Keeps keeps = Keeps::nothing) {
  const auto run = [edit = std::move(edit)](PassContext& cx) {
    edit(cx);
    return true;
  };
  return {.name = name, .run = run, .keeps = keeps};
}

// Rewriting can bring out a fault that the first check could not see, such as items of a sequence that do not fit.
void refuse_contradictions(PassContext& cx) {
  for (const Contradiction& found : cx.unassumed_facts().current().contradictions()) {
    if (!found.conditional) throw Error(found.diagnostic);
  }
}

Pipeline optimizer_pipeline(const Model& model, const OptimizeOptions& options, const Target& target) {
  const Pass convert = step("convert-opset", [](PassContext& cx) {
    std::optional<ApproximatedOperators> approximated;
    if (cx.options().exact) approximated.emplace(cx.model(), cx.target());
    cx.warn(convert_opset(cx.model(), *cx.options().opset, cx.facts().options(), {}, cx.target()));
    if (approximated) approximated->require_same_kernels();
  });
  const Pass user_rules{.name = "user-rules",
                        .run = [](PassContext& cx) { return apply_user_rules(cx.facts(), cx.journal()); },
                        .keeps = Keeps::shapes};
  const auto kernel_choices = std::make_shared<std::optional<KernelChoices>>();
  const int opset = model.graph().opset();
  const TargetPasses for_target(model, target);
  const bool must_fit = target.is_one_runtime();

  Pipeline pipeline;
  const auto add = [&](Pass pass, bool wanted = true) {
    if (wanted) pipeline.emplace_back(std::move(pass));
  };
  add(step("bind-sizes", [](PassContext& cx) { bind_sizes(cx.model(), cx.options().sizes); }));
  add(named_pass("inline"), !options.keep_functions && options.passes.empty());
  add(step("set-layouts", [](PassContext& cx) { apply_border_layouts(cx.model(), cx.options().layouts); }));
  // Going up opens more fusions, so it comes first.
  add(convert, options.opset >= opset);
  add(step("pin-values", [](PassContext& cx) { pin_values(cx.model(), cx.options().keep); }));
  add(step("note-kernel-choices", [=](PassContext& cx) { kernel_choices->emplace(cx.model()); }), options.exact);
  // Going down needs operands to be constant, so it comes after folding.
  add(named_pass("simplify"), options.opset && *options.opset < opset);
  add(convert, options.opset && *options.opset < opset);
  add(user_rules, !options.rules.empty());

  const std::string chosen = options.passes.empty() ? std::string(kDefaultPasses) : join(options.passes, ",");
  const Pipeline optimizing = parse_pipeline(chosen, named_passes());
  pipeline.insert(pipeline.end(), optimizing.begin(), optimizing.end());
  // What is written out can be simplified in turn. The runner skips that if nothing was.
  add(for_target.lower(), must_fit);
  if (must_fit) pipeline.insert(pipeline.end(), optimizing.begin(), optimizing.end());

  add(user_rules, !options.rules.empty());
  add(for_target.lower(), must_fit);
  add(for_target.avoid_faults());
  add(for_target.lower(), must_fit);
  add(step(
          "restore-kernel-choices", [=](PassContext& cx) { (*kernel_choices)->restore(cx.facts()); }, Keeps::shapes),
      options.exact);
  add(step(
      "remove-uncalled-functions", [](PassContext& cx) { remove_uncalled_functions(cx.model()); }, Keeps::shapes));
  add(step(
      "localize-results", [](PassContext& cx) { localize_returned_constants(cx.model()); }, Keeps::shapes));
  add(step(
      "refresh-declarations",
      [](PassContext& cx) { refresh_declarations(cx.unassumed_facts(), !cx.options().sizes.empty()); }, Keeps::shapes));
  add(step(
          "separate-shared-names", [](PassContext& cx) { separate_shared_names(cx.unassumed_facts(), cx.target()); },
          Keeps::shapes),
      !options.assume_names);
  add(step("refuse-contradictions", refuse_contradictions, Keeps::shapes), options.check);
  add(step("suit-onnx-inference", [](PassContext& cx) { suit_onnx_inference(cx.unassumed_facts()); }));
  add(step("localize-weights", [](PassContext& cx) { localize_weights(cx.model()); }));
  add(step("unpin-and-name", [](PassContext& cx) { cx.warn(unpin_and_legalize(cx.model())); }));
  add(for_target.confirm(), must_fit);
  return pipeline;
}

}  // namespace

std::vector<Diagnostic> run_optimizer(Model& model, const OptimizeOptions& given, OptimizeReport& report) {
  const Activity activity("optimizing");
  const std::shared_ptr<const Target> target = Target::load(given.target);
  OptimizeOptions options = given;
  options.opset = opset_for(model, given.opset, *target);
  options.keep_functions = given.keep_functions && target->has_functions();
  require_known_rules(options);
  Journal journal(options, report);
  PassContext cx(model, journal, {.assume_nonempty = options.assume_nonempty, .assume_names = options.assume_names});
  report.passes = run_pipeline(optimizer_pipeline(model, options, *target), cx);
  return std::move(cx.warnings);
}

PassList list_passes() {
  PassList list{.default_list = cat("inline,", kDefaultPasses)};
  for (const Pass& pass : named_passes()) list.passes.push_back({std::string(pass.name), std::string(pass.summary)});
  return list;
}

std::vector<RuleInfo> list_rules() {
  std::vector<RuleInfo> rules;
  for (const Rule& rule : all_rules()) {
    rules.push_back({std::string(rule.name), std::string(rule.summary), rule.exactness == Exactness::bitwise});
  }
  rules.push_back({std::string(kChooseLayouts), std::string(named_pass(kChooseLayouts).summary), true});
  for (const std::string_view name : {kFlattenRows, kLiftConvolutions})
    rules.push_back({std::string(name), std::string(named_pass(name).summary), false});
  return rules;
}

}  // namespace onnxc::core
