// Knowledge: what a conversion knows about values, that is their facts and, for small ones, their contents.
//
// A node is learned while it is spelled for the opset that is imported around it. Conversion does not change what a
// value holds, so what was learned stays true while the graph is a mix of two opsets.
#pragma once

#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "shape/facts.h"

namespace onnxc::core {

// Those of the enclosing function, or else the model's.
OpsetImports& imports_around(const Graph& graph);

// Imports another version of the standard opset around a graph, for as long as it lives.
class OpsetScope {
 public:
  OpsetScope(const Graph& graph, int opset);
  ~OpsetScope();
  OpsetScope(const OpsetScope&) = delete;
  OpsetScope& operator=(const OpsetScope&) = delete;

 private:
  OpsetImports& imports_;
  int saved_;
};

class Knowledge {
 public:
  Knowledge(const Model& model, FactOptions options) : facts_(model, options) {}

  void learn_model(const Model& model);
  void learn(const Graph& graph);
  void learn(const Node& node) { facts_.infer(node); }
  void assume(const Value* value, Fact fact) { facts_.assume(value, std::move(fact)); }
  // The new `value` holds the same as `replaced`.
  void carry_over(const Value* value, const Value* replaced);

  const Fact& of(const Value* value) const { return facts_.of(value); }
  // No tensor if it is only known at run time.
  Tensor constant(const Value* value) const;
  // Whether it is a function's input that some call omits.
  bool may_be_absent(const Value* value) const { return absent_.contains(value); }

 private:
  // Gives the function's inputs what is common to the arguments of all calls, which must have been learned.
  void learn_calls(const Function& function, const std::vector<const Node*>& calls);

  Facts facts_;
  std::unordered_set<const Value*> absent_;
};

}  // namespace onnxc::core
