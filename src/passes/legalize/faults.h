// Faults: small patterns of valid nodes that some runtime refuses, crashes on or miscomputes, and how to avoid each.
//
// A target file says which faults its runtime has. python/onnxc/_probe/faults holds the model that shows each one.
#pragma once

#include <span>

#include "passes/opset/lowering.h"
#include "target/target.h"

namespace onnxc::core {

enum class Symptom : uint8_t { refusal, wrong_values };

// When a group of targets, such as `portable`, rewrites the pattern. A single target always does.
enum class InGroup : uint8_t {
  always,         // The safe form costs nothing.
  if_introduced,  // Only where the runtime would otherwise fare worse than with the input model.
  never,          // The safe form is slower elsewhere, or differs in extreme cases, and no rewrite makes the pattern.
};

struct Fault {
  std::string_view name;
  std::string_view pattern;  // For messages: "a Conv after ...".
  Symptom symptom;
  InGroup in_group;
  std::vector<Op> roots;
  // The facts may be unknown throughout, as the input model is scanned without inference.
  bool (*matches)(const Node& root, const FactOf& fact);
  LoweringRule mend;          // Null to write the root out in other operators.
  std::string_view drawback;  // Of the safe form, if users should be told.
};

const std::vector<Fault>& all_faults();

struct FaultSite {
  const Fault* fault;
  Node* root;
};
// Where the model has a fault of `target`, in the order of the nodes.
std::vector<FaultSite> find_faults(const Model& model, const Facts& facts, const Target& target);

// Whether every standard node under `root` has the operands that its operator requires, which patterns rely on.
bool has_required_operands(const Graph& root);

// The tables, by subject.
std::vector<Fault> layer_faults();
std::vector<Fault> quantization_faults();
std::vector<Fault> size_faults();
std::vector<Fault> loop_faults();

// The longest chain of nodes that a pattern follows.
constexpr int kLongestFaultChain = 8;

// Whether the node works element by element, counting activations with parameters.
bool is_pointwise(const Node& node);

}  // namespace onnxc::core
