// The passes of `opt` that fit its result to the target. passes/legalize does the work.
#pragma once

#include <memory>

#include "pass/pass.h"
#include "passes/legalize/legalize.h"

namespace onnxc::core {

// They share what they learn, so one object serves one run.
class TargetPasses {
 public:
  // `input` has not been rewritten yet.
  TargetPasses(const Model& input, const Target& target);

  Pass lower() const;         // Writes out what a single target lacks.
  Pass avoid_faults() const;  // Comes after all rules, as any of them may make a faulty pattern.
  Pass confirm() const;       // For a single target: comes after all edits, and throws if the result will not run.

 private:
  std::shared_ptr<const InputSurvey> input_;
  std::shared_ptr<LoweringFailures> failures_;
};

}  // namespace onnxc::core
