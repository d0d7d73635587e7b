// Counts, limits and words what the checks find.
#include "check/findings.h"

#include "format/print.h"
#include "ir/locate.h"
#include "support/text.h"

namespace onnxc::core {

Severity Findings::severity_of(Gravity gravity) const {
  const bool is_illegal = gravity == Gravity::tolerated || gravity == Gravity::formality;
  return gravity == Gravity::fatal || (strict_ && is_illegal) ? Severity::error : Severity::warning;
}

bool Findings::admit(Gravity gravity, const Node* node) {
  if (!strict_ && (gravity == Gravity::formality || gravity == Gravity::remark)) return false;
  if (node && gravity == Gravity::fatal) {
    broken_.resize(model_.node_id_limit());
    broken_[node->id()] = true;
  }
  Tally& tally = severity_of(gravity) == Severity::error ? errors_ : warnings_;
  return ++tally.found <= tally.limit;
}

void Findings::list(Gravity gravity, const Node* node, Diagnostic diagnostic, std::string note) {
  diagnostic.severity = severity_of(gravity);
  if (node && diagnostic.excerpt.empty()) diagnostic.excerpt = print_node(*node);
  if (!note.empty()) diagnostic.notes.push_back(std::move(note));
  listed_.push_back(std::move(diagnostic));
}

void Findings::add(Gravity gravity, const Node& node, std::string message, std::string note) {
  if (admit(gravity, &node)) list(gravity, &node, diagnose(node, std::move(message)), std::move(note));
}

void Findings::add(Gravity gravity, const Node& node, Diagnostic diagnostic) {
  if (admit(gravity, &node)) list(gravity, &node, std::move(diagnostic), {});
}

void Findings::add(Gravity gravity, const Graph& graph, std::string message, std::string note) {
  if (!admit(gravity, nullptr)) return;
  const Node* owner = graph.owner();
  const Function* function = owner ? nullptr : graph.function();
  if (function) message = cat("function ", quote(to_string(function->name)), ": ", message);
  Diagnostic diagnostic = owner ? diagnose(*owner, std::move(message)) : diagnose(model_, std::move(message));
  list(gravity, owner, std::move(diagnostic), std::move(note));
}

std::vector<Diagnostic> Findings::finish() {
  if (errors_.found > errors_.limit) {
    listed_.push_back(diagnose(model_, cat(counted(errors_.found - errors_.limit, "more error"), " not listed")));
  }
  if (warnings_.found > warnings_.limit) {
    const std::string rest = cat(counted(warnings_.found - warnings_.limit, "more warning"), " not listed");
    listed_.push_back(diagnose(model_, strict_ ? rest : rest + "; see 'onnxc check'", Severity::warning));
  }
  return std::move(listed_);
}

std::string one_of(std::vector<std::string> choices) {
  if (choices.size() < 2) return join(choices);
  const std::string last = std::move(choices.back());
  choices.pop_back();
  return cat(join(choices), " or ", last);
}

}  // namespace onnxc::core
