#include "pipeline/target_passes.h"

#include "rewrite/fixed_point.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {

TargetPasses::TargetPasses(const Model& input, const Target& target)
    : input_(target.is_group() ? std::make_shared<InputSurvey>(input, target) : std::make_shared<InputSurvey>()),
      failures_(std::make_shared<LoweringFailures>()) {}

Pass TargetPasses::lower() const {
  return {.name = "lower-for-target", .run = [failures = failures_](PassContext& cx) {
            return lower_unsupported(cx.model(), cx.target(), cx.facts().options(), *failures);
          }};
}

Pass TargetPasses::avoid_faults() const {
  return {.name = "avoid-faults", .run = [input = input_](PassContext& cx) {
            if (!core::avoid_faults(cx.facts(), cx.target(), *input, cx.warnings)) return false;
            // Two mended nodes may need the same new operand. Any other rule could undo the mending.
            rewrite(cx.facts(), Stage::simplify, cx.journal(), rules_for_duplicates());
            return true;
          }};
}

Pass TargetPasses::confirm() const {
  return {.name = "confirm-target", .run = [failures = failures_](PassContext& cx) {
            cx.warn(suit_header(cx.facts(), cx.target()));
            cx.warn(require_fit(cx.facts(), cx.target(), *failures));
            return true;
          }};
}

}  // namespace onnxc::core
