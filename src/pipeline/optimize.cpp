#include "pipeline/optimize.h"

#include <algorithm>

#include "ir/verify.h"
#include "layout/layout.h"
#include "passes/annotate.h"
#include "passes/bind_sizes.h"
#include "passes/body_constants.h"
#include "passes/call_graph.h"
#include "passes/inline.h"
#include "passes/kernel_choices.h"
#include "passes/onnx_inference.h"
#include "passes/opset.h"
#include "passes/pins.h"
#include "rewrite/fixed_point.h"
#include "rewrite/flatten_rows.h"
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

// Passes lower different measures, so nothing proves that they agree; in practice they do at once.
constexpr int kMaxAlternations = 8;

void settle(FactCache& facts, Journal& journal) {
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
  // A declaration must hold without our assumptions.
  FactCache unassuming(model, {});
  FactCache& plain = options.assume_nonempty ? unassuming : facts;
  const bool sizes_were_bound = !options.sizes.shapes.empty() || !options.sizes.dims.empty();
  settle(facts, journal);
  // What a Loop stacks after no trips has its declared shape, so a better declaration gives better facts.
  for (int i = 0; i < kMaxAlternations && model.graph().has_subgraphs(); ++i) {
    unassuming.note_edit();
    if (!refresh_declarations(plain, sizes_were_bound)) break;
    facts.note_edit();
    settle(facts, journal);
  }
  apply_user_rules(model, assumptions, journal);
  if (!options.rules.empty()) facts.note_edit();
  if (kernel_choices) kernel_choices->restore(facts);
  remove_uncalled_functions(model);
  localize_returned_constants(model);
  unassuming.note_edit();
  refresh_declarations(plain, sizes_were_bound);
  suit_onnx_inference(plain);
  localize_weights(model);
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
