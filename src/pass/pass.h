// Pass: one named step that edits a whole model. PassContext: the model, the options and the cached analyses.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "pass/journal.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

class PassContext {
 public:
  PassContext(Model& model, Journal& journal, FactOptions assumptions)
      : journal_(journal), facts_(model, assumptions), unassumed_facts_(model, {}) {}

  Model& model() const { return facts_.model(); }
  Journal& journal() const { return journal_; }
  const OptimizeOptions& options() const { return journal_.options(); }
  const Target& target() const { return journal_.target(); }

  // Types and shapes, inferred on demand and kept until a pass invalidates them.
  FactCache& facts() { return facts_; }
  // The same without the user's promises about sizes, for whatever is written into the model as a declaration.
  FactCache& unassumed_facts();

  void warn(std::vector<Diagnostic> more) { warnings.insert(warnings.end(), more.begin(), more.end()); }
  std::vector<Diagnostic> warnings;

 private:
  Journal& journal_;
  FactCache facts_, unassumed_facts_;
};

// The analyses that are still valid after a pass has changed the model.
enum class Keeps : uint8_t { nothing, shapes };

struct Pass {
  std::string_view name;
  std::string_view summary;
  // Returns whether it changed the model. A pass finishes its job: the runner does not call it again until another
  // pass has changed something.
  std::function<bool(PassContext&)> run;
  Keeps keeps = Keeps::nothing;
  // For a heuristic that does not finish its job: its own changes are a reason to call it again.
  bool may_improve_on_itself = false;
};

}  // namespace onnxc::core
