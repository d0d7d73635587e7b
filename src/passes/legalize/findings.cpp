#include "passes/legalize/findings.h"

#include <algorithm>
#include <set>

#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/legalize/declarations.h"
#include "passes/legalize/faults.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The flags that would give every input of the model a fixed shape, with 1 standing for each size.
std::string size_flags(const Model& model) {
  std::vector<std::string> flags;
  for (const Value* input : model.graph().true_inputs()) {
    const Type* type = input->declared_type();
    if (!type || type->kind != TypeKind::tensor) continue;
    const auto is_anonymous = [](const Dim& dim) { return !(dim.size >= 0) && !has_name(dim); };
    if (!type->dims || std::ranges::any_of(*type->dims, is_anonymous)) {
      Ints sizes;
      for (const Dim& dim : type->dims.value_or(std::vector<Dim>(1))) sizes.push_back(dim.size >= 0 ? *dim.size : 1);
      flags.push_back(cat("--input ", input->name, ':', join(sizes, ",")));
      continue;
    }
    for (const Dim& dim : *type->dims) {
      const std::string flag = has_name(dim) ? cat("--dim ", *dim.name, "=1") : "";
      if (!flag.empty() && std::ranges::count(flags, flag) == 0) flags.push_back(flag);
    }
  }
  return join(flags, " ");
}

class Examiner {
 public:
  Examiner(const Model& model, const Facts& facts, const Target& target)
      : model_(model), facts_(facts), target_(target), size_flags_(size_flags(model)) {}

  std::vector<Diagnostic> run() {
    examine_header();
    for (const Graph* root : model_.roots()) {
      if (!root->function() || target_.has_functions()) for_each_node(*root, [&](const Node& node) { examine(node); });
    }
    for (const auto& [fault, root] : find_faults(model_, facts_, target_))
      add(diagnose(*root, cat(fault->symptom == Symptom::refusal ? "fails on " : "miscomputes ", fault->pattern)));
    return std::move(found_);
  }

 private:
  std::string fixing_sizes() const { return cat("fix the sizes: give 'onnxc opt' your own in ", quote(size_flags_)); }

  void add(Diagnostic finding, const std::string& way_out = {}) {
    finding.message = cat(target_.title(), ' ', finding.message);
    // A doubt is raised once, not for each node.
    if (finding.severity == Severity::warning && !doubts_.insert(finding.message).second) return;
    if (!way_out.empty()) finding.notes.push_back(way_out);
    found_.push_back(std::move(finding));
  }

  void examine_header() {
    if (!target_.was_run())
      add(diagnose(model_, "was not run: its target file follows its documentation", Severity::warning));
    if (target_.max_ir_version() && model_.ir_version > *target_.max_ir_version())
      add(diagnose(model_, cat("reads IR versions up to ", *target_.max_ir_version(), ", not ", model_.ir_version)));
    for (const OpsetImport& import : model_.imports) {
      const std::string domain = import.domain == "ai.onnx" ? "" : import.domain;
      const OpsetRange range = target_.opsets(domain);
      if (range.contains(imported_version(model_.imports, domain))) continue;
      add(diagnose(model_, cat("loads ", domain, domain.empty() ? "" : " ", "opsets ", range.first, " to ", range.last,
                               ", not ", import.version)));
    }
    if (size_flags_.empty()) return;
    if (const Value* input = target_.has_fault(kUnnamedInputSize) ? input_with_unnamed_size(model_) : nullptr)
      add(diagnose(model_, cat("needs a name for each dynamic size of ", quote(input->name))));
    if (target_.needs_static_shapes()) add(diagnose(model_, "needs inputs of fixed sizes"), fixing_sizes());
    if (target_.has_symbolic_shapes()) {
      add(diagnose(model_, "loads a model with dynamic sizes only if it can follow them through every node",
                   Severity::warning),
          cat("if it does not, ", fixing_sizes()));
    }
  }

  void examine(const Node& node) {
    if (node.callee()) {
      if (!target_.has_functions()) add(diagnose(node, "does not call a model's functions"));
      return;
    }
    const FactOf fact = [&](const Value* value) -> const Fact& { return facts_.of(value); };
    const OpsetRange range = target_.opsets(node.domain());
    const Verdict verdict = target_.judge(node, fact, std::clamp(node.opset(), range.first, range.last));
    const bool depends_on_sizes =
        verdict.obstacle == Obstacle::dynamic_shape || verdict.obstacle == Obstacle::computed_input;
    // Where the inputs are not fixed, the header has said so for all nodes.
    if (verdict.obstacle == Obstacle::dynamic_shape && target_.needs_static_shapes() && !size_flags_.empty()) return;
    if (verdict.support == Support::unsure) add(diagnose(node, verdict.reason, Severity::warning));
    if (verdict.support == Support::none) {
      return add(diagnose(node, verdict.reason), depends_on_sizes && !size_flags_.empty()
                                                     ? cat("if this follows from the inputs' sizes, ", fixing_sizes())
                                                     : "");
    }
    if (const auto names = target_.has_fault(kBatchUnderTwoNames) ? two_batch_names(node, facts_) : std::nullopt)
      add(diagnose(node, cat("cannot divide the size ", quote(names->first), " by ", quote(names->second))));
  }

  const Model& model_;
  const Facts& facts_;
  const Target& target_;
  std::string size_flags_;
  std::set<std::string> doubts_;
  std::vector<Diagnostic> found_;
};

}  // namespace

std::vector<Diagnostic> target_findings(const Model& model, const Facts& facts, const Target& target) {
  if (!target.is_group()) return Examiner(model, facts, target).run();
  std::vector<Diagnostic> all;
  for (const auto& member : target.members())
    std::ranges::move(target_findings(model, facts, *member), std::back_inserter(all));
  return all;
}

}  // namespace onnxc::core
