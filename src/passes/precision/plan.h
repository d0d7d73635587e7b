// PrecisionPlan: which float values get half precision, and in which precision each operand is read.
//
// One forward pass. A node is narrowed if it reads data, its schema takes the type, and half precision is safe for it.
// Floats that come from sizes, indices and scalars alone are not data, so they keep their precision. The bodies of
// control flow are narrowed inside and keep float at their borders, as a loop's state may be a running sum.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ops/schema.h"
#include "passes/opset/knowledge.h"
#include "passes/precision.h"
#include "passes/precision/traits.h"

namespace onnxc::core {

class PrecisionPlan {
 public:
  // Its only edit is to copy functions, so that all calls of each have the same precisions.
  PrecisionPlan(Model& model, const PrecisionOptions& options);

  bool is_half(const Value* value) const;
  bool reads_half(const Node& node, int position) const;
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  struct State {
    bool is_half = false;
    bool is_data = false;           // It depends on a float input or on a matrix of weights.
    bool is_unfit = false;          // A constant that half precision would make infinite, or zero.
    bool has_tiny_element = false;  // A constant vector that fits as a whole, but not in every element.
    Magnitude magnitude = Magnitude::ordinary;
  };
  struct HalfPositions {
    std::set<int> inputs, outputs;
  };

  State& state(const Value* value);
  void warn_of_range(const Value& value, double largest, std::string_view fault, std::string_view nodes);
  State state_of_constant(const Value& value, NumberRange range);
  State state_of_result(const Node& node);
  Magnitude operand_magnitude(const Node& node, int position);
  Magnitude magnitude_after_cast(const Value* source);
  bool is_float32(const Value* value) const;
  bool is_kept(const Node& node) const;
  void plan_graph(const Graph& graph);
  void plan_operator(const Node& node);
  void plan_bodies(const Node& node);
  void plan_call(Node& call);
  Function& variant_for(Node& call, const std::vector<State>& arguments);
  bool runtime_lacks_half(const Node& node) const;
  bool may_narrow(const Node& node);
  HalfPositions half_positions(const Node& node) const;
  HalfPositions half_positions(const Node& node, const Schema& schema) const;
  void read_as_half(const Node& node, int position);
  void narrow_constants();

  Model& model_;
  const PrecisionOptions& options_;
  Knowledge knowledge_;
  std::unordered_set<std::string> pinned_, kept_;
  std::unordered_map<const Value*, State> states_;
  std::unordered_map<const Node*, std::vector<bool>> half_operands_;
  std::unordered_set<const Node*> before_thresholds_;
  std::vector<const Value*> constants_;
  // By the user's function, then by what is known of the arguments.
  std::unordered_map<const Function*, std::map<std::string, Function*>> variants_;
  std::unordered_map<const Function*, Function*> originals_;
  std::vector<Diagnostic> warnings_;
  int call_depth_ = 0;
  bool keeps_float_ = false;  // The user keeps the node being planned, or one that holds or calls it.
};

}  // namespace onnxc::core
