// Target: what a runtime loads, what it gets wrong, and what it runs fast. It is read from a data file, whose format is
// in docs/contributing/targets.md; the built-in ones are in src/target/data.
//
// `portable` is a group of targets. It supports what all its members do, and avoids what any of them does.
// Any number of threads may read one Target.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "shape/fact.h"

namespace onnxc::core {

struct TargetFile;

// From worst to best.
enum class Support : uint8_t {
  none,
  unsure,    // Nothing was measured for this case.
  expanded,  // There is no kernel, but the runtime inlines the operator's function body.
  widened,   // There is no float16 kernel, but the runtime casts to float and back.
  native,
};
constexpr bool runs(Support support) { return support > Support::unsure; }

enum class Obstacle : uint8_t { none, missing_operator, opset, type, form, rank, computed_input, dynamic_shape };

struct Verdict {
  Support support = Support::native;
  Obstacle obstacle = Obstacle::none;
  std::string reason;  // Follows the target's title: "has no Relu for int64".
};

struct OpsetRange {
  int first = 1, last = INT32_MAX;
  bool contains(int opset) const { return first <= opset && opset <= last; }
};

using FactOf = std::function<const Fact&(const Value*)>;

class Target {
 public:
  // A built-in target by its name, or a target file by its path. Throws UsageError or Error.
  static std::shared_ptr<const Target> load(const std::string& name_or_path);
  static const Target& portable();
  static std::vector<std::string> built_in_names();

  explicit Target(std::shared_ptr<const TargetFile> file);

  const std::string& name() const;
  std::string title() const;  // For messages: "OpenVINO 2026.5".
  // The runtimes of a group; empty for any other target.
  const std::vector<std::shared_ptr<const Target>>& members() const { return members_; }
  bool is_group() const { return !members_.empty(); }
  // Whether every node of a result has to run there. Not so for a group, nor for "onnx", which lists no operators.
  bool is_one_runtime() const;
  // The first member of a group, on which every result must keep running; otherwise this target.
  const Target& primary() const { return is_group() ? *members_.front() : *this; }

  // These are those of primary().
  OpsetRange opsets(std::string_view domain = "") const;
  std::optional<int> max_ir_version() const;
  bool needs_static_shapes() const;
  bool has_functions() const;
  // Whether the runtime infers sizes as formulas while it loads a model, and refuses it where that fails.
  bool has_symbolic_shapes() const;
  bool was_run() const;  // False if the file was written from the runtime's documentation.

  // For an operator whose first input has `type`. A group does not ask a member that lacks the opset or the type
  // altogether, as that member could not run the model before either, and does not count one that is unsure.
  Support support(Op op, int opset, ElemType type = ElemType::undefined) const;
  Support support(const OpName& name, int opset, ElemType type = ElemType::undefined) const;
  // For one node with all its types, attributes and shapes, but not its bodies. A group answers for primary().
  // `opset` is the version of the node's domain to judge it in; by default the one that it stands in.
  Verdict judge(const Node& node, const FactOf& fact_of, std::optional<int> opset = std::nullopt) const;

  // Whether a rewrite must not make this form, because the runtime fails on it or is slower with it.
  bool avoids(std::string_view form) const;
  // Whether the runtime is faster with this form. What `portable` lists holds unless the file says otherwise.
  bool prefers(std::string_view form) const;
  // Whether the runtime gets this pattern of nodes wrong, so that the legalizing pass must rewrite it.
  bool has_fault(std::string_view fault) const;

 private:
  std::shared_ptr<const TargetFile> file_;
  std::vector<std::shared_ptr<const Target>> members_;
};

}  // namespace onnxc::core
