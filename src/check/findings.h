// Findings: collects what the checks find, and decides by the audience what is an error, a warning or not worth a word.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

enum class Gravity : uint8_t {
  // clang-format off
              //                                              `check`   other commands
  fatal,      // No runtime accepts it.                        error     error
  tolerated,  // Against the standard, yet runtimes cope.      error     warning
  formality,  // Against the standard, and of no consequence.  error     -
  doubtful,   // Legal, but it bears on what we can do.        warning   warning
  remark,     // Legal, but probably a slip.                   warning   -
  // clang-format on
};

class Findings {
 public:
  Findings(const Model& model, bool strict, const Values& placeholders = {})
      : model_(model), strict_(strict), placeholders_(placeholders.begin(), placeholders.end()) {}

  // Whether formalities and remarks are wanted. Checks that find only those need not run otherwise.
  bool is_strict() const { return strict_; }

  // A `note` says what would be right. A graph stands for the node that holds it, its function, or the model.
  void add(Gravity gravity, const Node& node, std::string message, std::string note = {});
  void add(Gravity gravity, const Graph& graph, std::string message, std::string note = {});
  void add(Gravity gravity, const Node& node, Diagnostic diagnostic);

  // Whether the node has a fatal fault, from which others would only follow.
  bool is_broken(const Node& node) const { return node.id() < broken_.size() && broken_[node.id()]; }
  // Whether the reader made the value up, and has said so, to stand for one that is missing.
  bool is_placeholder(const Value* value) const { return placeholders_.contains(value); }
  // What has been listed so far, in the order of finding.
  std::vector<Diagnostic>& listed() { return listed_; }
  bool has_errors() const { return errors_.found > 0; }
  // Ends with a count of those that were too many to list.
  std::vector<Diagnostic> finish();

 private:
  struct Tally {
    int64_t found = 0, limit = 0;
  };
  Severity severity_of(Gravity gravity) const;
  bool admit(Gravity gravity, const Node* node);
  void list(Gravity gravity, const Node* node, Diagnostic diagnostic, std::string note);

  const Model& model_;
  bool strict_;
  std::unordered_set<const Value*> placeholders_;
  // Quoting a line takes a pass over the text, and the warnings of other commands must not bury their results.
  Tally errors_{.limit = strict_ ? 1000 : 100}, warnings_{.limit = strict_ ? 1000 : 3};
  std::vector<bool> broken_;
  std::vector<Diagnostic> listed_;
};

// "a", "a or b", "a, b or c".
std::string one_of(std::vector<std::string> choices);

}  // namespace onnxc::core
