// Rule: one named rewrite, rooted at the last node of its pattern.
//
// The law for rule authors: a rule makes every check before its first edit; keeps every result on every input that the
// model accepts (it may make a failure disappear); looks only at a bounded neighbourhood; and lowers the measure (calls
// and control flow, costly operators, nodes, chain depth, non-canonical forms), so that no two rules undo each other.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace onnxc::core {

class Rewriter;

enum class Exactness : uint8_t {
  bitwise,   // Keeps every bit, or asks Rewriter::may_round() where it would not.
  rounding,  // May change floating-point rounding or the sign of a zero.
  // A user's rule, which answers for itself: it also runs under --exact, and on operators without a schema.
  unchecked,
};

enum class Stage : uint8_t {
  simplify,
  finish,  // Runs only once layouts are settled, because its result hides what other rules look for.
};

// Some operators, listed or by their family.
class Operators {
 public:
  Operators(std::initializer_list<Op> ops = {}) : ops_(ops) {}
  Operators(bool (*family)(Op));
  const std::vector<Op>& list() const { return ops_; }

 private:
  std::vector<Op> ops_;
};
inline bool any_operator(Op op) { return op != Op::Other; }

struct Rule {
  std::string_view name;
  std::string_view summary;
  Exactness exactness;
  Operators roots;                                      // It is tried on these.
  std::function<bool(Rewriter& rw, Node& root)> apply;  // Returns whether it changed the graph.
  Stage stage = Stage::simplify;
  // If any are listed, one of them comes before the root in every match. Until one occurs, the rule is not tried.
  Operators needs;
  // On a list of sizes, this rule and all later ones wait until the sweep is past the node that uses the list, which
  // often leaves them nothing to do.
  bool waits = false;
};
using Rules = std::vector<Rule>;

// In the order in which they are tried on a node.
const Rules& all_rules();

}  // namespace onnxc::core
