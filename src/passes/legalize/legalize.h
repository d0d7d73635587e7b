// Rewrites a model into what a target runs: the last step of `opt`, `convert` and `partition`.
//
// For one runtime, every node has to run there. For a group such as `portable`, only faults are avoided, and only so
// that no member fares worse with the result than with the input.
#pragma once

#include <bitset>
#include <optional>
#include <set>
#include <vector>

#include "onnxc/error.h"
#include "shape/fact_cache.h"
#include "target/target.h"

namespace onnxc::core {

// What a model held before it was rewritten, as far as can be seen without inference.
class InputSurvey {
 public:
  InputSurvey() = default;
  InputSurvey(const Model& model, const Target& target);

  bool had(std::string_view fault) const { return faults_.contains(fault); }
  bool was_refused_by(const Target& runtime) const;

 private:
  std::set<std::string_view> faults_;
  std::bitset<kOpCount> operators_;
  std::set<std::pair<std::string, std::string>> other_operators_;  // By domain and name.
  OpsetImports imports_;
  bool has_calls_ = false;
};

// Why each of these nodes could not be written out in other operators.
using LoweringFailures = std::vector<std::pair<const Node*, std::string>>;

// The opset to convert to: `requested`, or else the nearest one that a single target loads if the model's is not.
std::optional<int> opset_for(const Model& model, std::optional<int> requested, const Target& target);

// Writes out in other operators what a single target lacks. Returns whether it changed anything. A node that has no
// other form stays, and `failures` gets the reason.
bool lower_unsupported(Model& model, const Target& target, FactOptions options, LoweringFailures& failures);

// Rewrites each pattern that the target is known to get wrong. Returns whether there was any.
bool avoid_faults(FactCache& facts, const Target& target, const InputSurvey& input, std::vector<Diagnostic>& warnings);

// For a single target: the declarations, the imports and the IR version. Returns warnings.
std::vector<Diagnostic> suit_header(FactCache& facts, const Target& target);

// Throws Error listing what a single target still does not run. Returns warnings where that is unsure.
std::vector<Diagnostic> require_fit(FactCache& facts, const Target& target, const LoweringFailures& failures);

// All of the above for a single target, without optimizing. With `allows_misfits`, what does not run there just stays.
std::vector<Diagnostic> fit_to_target(Model& model, const Target& target, FactOptions options, bool allows_misfits);

}  // namespace onnxc::core
