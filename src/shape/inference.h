// Inference: the engine behind Facts. It keeps the table of facts, runs each node's rule, and enters bodies and calls.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "shape/algebra.h"
#include "shape/fact_table.h"
#include "shape/facts.h"

namespace onnxc::core {

class ShapeContext;

class Inference {
 public:
  // Takes over the memory of `earlier`, if given, and what it knew of constants.
  Inference(const Model& model, FactOptions options, Inference* earlier = nullptr);
  std::unique_ptr<Inference> successor(bool inherits) {
    return std::make_unique<Inference>(model_, options_, inherits ? this : nullptr);
  }

  void infer_model();
  bool infer(const Node& node);
  void adopt(const Value* value, const Value* replaced);
  const Fact& of(const Value* value) { return value ? entry_of(*value).fact : nothing_; }
  FactTable* const& table() const { return table_; }
  std::vector<Contradiction>& contradictions() { return contradictions_; }

  // For the rules.
  Algebra& algebra() { return algebra_; }
  // Whether the current node runs on every run, so that what its success proves may be learned.
  bool is_certain() const { return certain_; }
  // Infers a body from the facts of its inputs, and returns those of its results.
  std::vector<Fact> infer_body(const Graph& body, std::vector<Fact> inputs);
  // The same for the function that `call` calls; nothing if calls nest too deeply or have cost too much.
  std::vector<Fact> infer_call(const Node& call, const Function& function);
  // Null for an input of the current function that its caller omitted.
  const Value* present(const Value* value) const;
  // Follows a reference to what the callers supply; null if they omit it. Outside a call it stays a reference.
  const Attribute* resolve(const Attribute* attribute) const;
  // What the file says of a value that cannot be derived.
  Fact declared_fact(const Value& value);
  Fact declared_fact(const Type& type);
  void store(const Value& value, Fact fact);

  // How often a result has depended on more than its operands' types, shapes and elements: on a tensor or a
  // declaration.
  int64_t particulars_read = 0;
  int loop_depth = 0;
  // How many of the enclosing loops are past their first pass over their body.
  int repeating_loops = 0;
  // Whether such passes have so far cost little, beside the first ones for the same outermost node.
  bool can_afford_repeats() const { return repeated_visits_ <= 16 * first_visits_ + 1024; }
  std::function<void(const Node&)> observer;

 private:
  using Answer = std::array<FactEntry*, 4>;  // For each output.
  struct Call {
    const Node* node;
    const Function* function;
    const Call* caller;
    std::vector<const Value*> omitted;
  };

  FactEntry& entry_of(const Value& value) {
    FactEntry* entry = table_->find(value.id());
    return entry && entry->epoch == algebra_.epoch() ? *entry : refresh(value, entry);
  }
  FactEntry& refresh(const Value& value, FactEntry* entry);
  Fact initial_fact(const Value& value);
  Fact input_fact(const Value& input);

  Interval input_range() const { return {options_.assume_nonempty ? 1 : 0, kMaxDimension}; }
  bool describe_question(const Node& node, Words& question);
  bool infer_node(const Node& node, bool keep_earlier);
  bool apply_rule(const Node& node, const Words* question, bool keep_earlier);
  void store_result(const Value& output, FactEntry& shared, bool keep_earlier, uint32_t mark);
  void store_result(const Value& output, Fact fact, bool keep_earlier, uint32_t mark);
  std::vector<Fact> infer_graph(const Graph& graph, std::vector<Fact> inputs);
  void report(const Node& node, Diagnostic diagnostic);
  void drop_repeated_contradictions(size_t first_new);

  const Model& model_;
  FactOptions options_;
  Algebra algebra_;
  std::unordered_map<std::string, int> name_counts_;  // How many dimensions of inputs have each name.
  Fact nothing_;
  SharedFacts shared_;
  // What a call finds out about a function's values holds for that call only, and has its own table.
  FactTable main_table_, call_table_;
  FactTable* table_ = &main_table_;
  WordTable<Answer> answers_;  // What the rules gave, by describe_question().
  std::vector<Contradiction> contradictions_;
  std::unordered_set<uint32_t> reported_;
  const Call* call_ = nullptr;
  bool certain_ = false;
  bool conditional_ = false;
  int depth_ = 0;
  int64_t first_visits_ = 0, repeated_visits_ = 0;
  int64_t call_budget_ = 0;  // In nodes. Calls can multiply at each level, and we must not.
};

}  // namespace onnxc::core
