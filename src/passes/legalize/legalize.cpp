#include "passes/legalize/legalize.h"

#include <algorithm>
#include <map>

#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/annotate.h"
#include "passes/inline.h"
#include "passes/ir_version.h"
#include "passes/legalize/declarations.h"
#include "passes/legalize/faults.h"
#include "passes/legalize/findings.h"
#include "passes/legalize/lowerings.h"
#include "passes/opset.h"
#include "passes/opset/converter.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A node may be written out in others that need the same, but no definition nests deeper than this.
constexpr int kMostLoweringRounds = 6;

void finish_conversion(Converter& converter, const Model& model) {
  for (Graph* root : model.roots()) converter.remove_leftovers(*root);
  converter.throw_if_blocked();
}

bool lower_once(Model& model, const Target& target, FactOptions options, LoweringFailures& failures) {
  Converter converter(model, {.facts = options, .target = &target});
  converter.knowledge().learn_model(model);
  const FactOf fact = [&](const Value* value) -> const Fact& { return converter.knowledge().of(value); };
  bool changed = false;
  for (const Graph* root : model.roots()) {
    if (!has_required_operands(*root)) continue;
    for_each_node(*root, [&](Node& node) {
      const Verdict verdict = node.callee() ? Verdict() : target.judge(node, fact);
      if (runs(verdict.support) || verdict.obstacle == Obstacle::dynamic_shape) return;
      if (verdict.support == Support::unsure && verdict.obstacle != Obstacle::form && !node.is(Op::Other)) return;
      const LoweringRule rule = target_lowering(node, verdict.obstacle, target, fact);
      try {
        changed |= converter.restate(node, rule, verdict.obstacle);
      } catch (const Refusal& refusal) {
        failures.emplace_back(&node, refusal.reason);
      }
    });
  }
  finish_conversion(converter, model);
  return changed;
}

// Mending costs nodes or time on the other members, so it has to make a difference on one that has the fault.
bool is_worth_mending(const Fault& fault, const Target& target, const InputSurvey& input) {
  if (!target.is_group() || fault.in_group == InGroup::always) return true;
  if (fault.in_group == InGroup::never) return false;
  return std::ranges::any_of(target.members(), [&](const auto& member) {
    if (!member->has_fault(fault.name)) return false;
    const bool was_refused = input.was_refused_by(*member);
    return fault.symptom == Symptom::refusal ? !was_refused : was_refused || !input.had(fault.name);
  });
}

void drop_unused_imports(Model& model) {
  std::set<std::string, std::less<>> used{"", "ai.onnx"};
  for (const Graph* root : model.roots()) for_each_node(*root, [&](const Node& node) { used.emplace(node.domain()); });
  std::erase_if(model.imports, [&](const OpsetImport& import) { return !used.contains(import.domain); });
}

}  // namespace

InputSurvey::InputSurvey(const Model& model, const Target& target) : imports_(model.imports) {
  for (const Graph* root : model.roots()) {
    for_each_node(*root, [&](const Node& node) {
      if (!node.is(Op::Other)) return void(operators_.set(static_cast<size_t>(node.op())));
      has_calls_ |= node.callee() != nullptr;
      if (!node.callee()) other_operators_.emplace(node.domain(), node.op_type());
    });
  }
  const Facts unknown(model);
  for (const FaultSite& site : find_faults(model, unknown, target)) faults_.insert(site.fault->name);
}

bool InputSurvey::was_refused_by(const Target& runtime) const {
  if (has_calls_ && !runtime.has_functions()) return true;
  const auto lacks = [&](std::string_view domain, std::string_view name) {
    const OpName full{std::string(domain), std::string(name), {}};
    return runtime.support(full, std::max(imported_version(imports_, domain), 1)) == Support::none;
  };
  for (int i = 0; i < kOpCount; ++i) {
    if (operators_[i] && lacks(domain_of(static_cast<Op>(i)), name_of(static_cast<Op>(i)))) return true;
  }
  return std::ranges::any_of(other_operators_, [&](const auto& op) { return lacks(op.first, op.second); }) ||
         std::ranges::any_of(all_faults(), [&](const Fault& fault) {
           return fault.symptom == Symptom::refusal && had(fault.name) && runtime.has_fault(fault.name);
         });
}

std::optional<int> opset_for(const Model& model, std::optional<int> requested, const Target& target) {
  const OpsetRange range = target.opsets();
  const int opset = model.graph().opset();
  if (requested || !target.is_one_runtime() || opset == 0 || range.contains(opset)) return requested;
  return std::clamp(opset, range.first, range.last);
}

bool lower_unsupported(Model& model, const Target& target, FactOptions options, LoweringFailures& failures) {
  for (int round = 0; round < kMostLoweringRounds; ++round) {
    failures.clear();
    if (!lower_once(model, target, options, failures)) return round > 0;
  }
  return true;
}

bool avoid_faults(FactCache& facts, const Target& target, const InputSurvey& input, std::vector<Diagnostic>& warnings) {
  Model& model = facts.model();
  std::vector<FaultSite> sites = find_faults(model, facts.current(), target);
  std::map<const Fault*, bool> is_mended;
  std::erase_if(sites, [&](const FaultSite& site) {
    const auto [entry, is_new] = is_mended.try_emplace(site.fault);
    if (is_new) entry->second = is_worth_mending(*site.fault, target, input);
    if (is_new && entry->second && !site.fault->drawback.empty()) {
      const std::string message =
          cat(target.title(), " miscomputes ", site.fault->pattern, ", so ", site.fault->drawback);
      warnings.push_back(diagnose(*site.root, message, Severity::warning));
    }
    return !entry->second;
  });
  if (sites.empty()) return false;

  Converter converter(model, {.facts = facts.options(), .target = &target});
  converter.knowledge().learn_model(model);
  const FactOf fact = [&](const Value* value) -> const Fact& { return converter.knowledge().of(value); };
  for (const auto& [fault, root] : sites) {
    if (root->is_erased() || !fault->matches(*root, fact)) continue;  // Mending an earlier site has mended this one.
    try {
      converter.restate(*root, fault->mend, Obstacle::none);
    } catch (const Refusal& refusal) {
      const std::string message = cat(fault->pattern, " stays although a runtime gets it wrong, as ", refusal.reason);
      warnings.push_back(diagnose(*root, message, Severity::warning));
    }
  }
  finish_conversion(converter, model);
  facts.note_edit();
  return true;
}

std::vector<Diagnostic> suit_header(FactCache& facts, const Target& target) {
  Model& model = facts.model();
  std::vector<Diagnostic> warnings;
  if (target.has_fault(kBatchUnderTwoNames)) warnings = unify_batch_names(model, facts.current(), target);
  if (target.has_fault(kUnnamedInputSize)) name_input_dims(model);
  if (target.has_fault(kDeclaredSymbolicSizes)) drop_dynamic_declarations(model);
  drop_unused_imports(model);
  if (model.ir_version > target.max_ir_version().value_or(INT32_MAX)) set_lowest_ir_version(model);
  facts.note_edit();
  return warnings;
}

std::vector<Diagnostic> require_fit(FactCache& facts, const Target& target, const LoweringFailures& failures) {
  std::map<std::string, std::string> reasons;  // By the node's path, which naming may have changed since.
  for (const auto& [node, reason] : failures) {
    if (!node->is_erased()) reasons[path_of(*node)] = cat("it cannot be written out in other operators, as ", reason);
  }
  std::vector<Diagnostic> errors, warnings;
  for (Diagnostic& finding : target_findings(facts.model(), facts.current(), target)) {
    if (reasons.contains(finding.path)) finding.notes.insert(finding.notes.begin(), reasons.at(finding.path));
    (finding.severity == Severity::error ? errors : warnings).push_back(std::move(finding));
  }
  if (errors.empty()) return warnings;
  if (std::ranges::any_of(errors, [](const Diagnostic& error) { return !error.path.empty(); }))
    errors.back().notes.emplace_back("'onnxc partition --target' leaves such nodes to another runtime");
  throw Error(std::move(errors));
}

std::vector<Diagnostic> fit_to_target(Model& model, const Target& target, FactOptions options, bool allows_misfits) {
  std::vector<Diagnostic> warnings;
  LoweringFailures failures;
  const auto warn = [&](const std::vector<Diagnostic>& more) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  };
  if (!target.has_functions()) inline_functions(model, [](const Function&) { return true; });
  if (const std::optional<int> opset = opset_for(model, std::nullopt, target))
    warn(convert_opset(model, *opset, options, {}, *Target::load("onnx")));
  lower_unsupported(model, target, options, failures);
  FactCache facts(model, options);
  if (avoid_faults(facts, target, {}, warnings)) lower_unsupported(model, target, options, failures);
  facts.note_edit();
  warn(suit_header(facts, target));
  if (!allows_misfits) warn(require_fit(facts, target, failures));
  return warnings;
}

}  // namespace onnxc::core
