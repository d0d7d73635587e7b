// Trace: follows freed dimensions through a graph, node by node, and knows what size each formula used to have.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ops/emitter.h"
#include "shape/algebra.h"
#include "shape/facts.h"

namespace onnxc::core {

// A dimension of an input that has been given a name in place of its size.
struct FreedAxis {
  Value* input;
  int axis;
  int64_t size;
  std::string name;
};

// Thrown for a node whose constants cannot be made to follow the freed dimensions.
struct Obstacle {
  const Node* node;
  std::string reason;
};

// What an axis was merged from, outermost first: batch*4 may be [batch, 4] or [4, batch].
using Factors = std::vector<Expr>;

// An axis as [outer, size, inner], where only `size` is freed, and used to be `former`.
struct Blocks {
  int64_t outer, former, inner;
  Expr size;
};

// New nodes go before the one being repaired, and are inferred at once.
class Trace : public Emitter {
 public:
  Trace(const Model& model, const std::vector<FreedAxis>& axes);

  Node& node(Op op, Values inputs, int outputs, Attributes attributes) override;
  // Infers a node whose repairs are done.
  void advance(const Node& node);
  void infer_bodies(const Node& node) { facts_.infer(node); }
  // Takes a body's input to keep the shape of `initial`.
  void assume_steady(const Value* state, const Value* initial);
  void note_sizes(Value* value);

  const Fact& fact(const Value* value) const { return value ? facts_.of(value) : nothing_; }
  // What it was before the dimensions were freed.
  Expr former(Expr size) const { return substitute(size, former_sizes_); }
  bool is_freed(Expr size) const { return former(size) != substitute(size, other_sizes_); }
  bool has_freed(const std::optional<Shape>& sizes) const;
  // Whether its shape may depend on a freed dimension in a way that is not known.
  bool is_lost(const Value* value) const { return lost_.contains(value); }

  Factors factors(const Value* value, int axis) const;
  void set_factors(const Value* value, Expr size, Factors factors);
  // Nothing unless one factor is freed and the others are numbers.
  std::optional<Blocks> blocks(const Factors& factors) const;
  // A list that holds `sizes` at run time.
  Value* list_of(const Shape& sizes);
  void set_target(Node& reshape, const Shape& result);
  Value* reshape_to(Value* data, const Shape& result);

  [[noreturn]] void refuse(std::string reason) const { throw Obstacle{&position(), std::move(reason)}; }
  const Node* first_guess = nullptr;  // A node whose repair was one of several that fit.

 private:
  // An axis from which a size can be read at run time.
  struct Source {
    Expr size;
    Value* value;
    int axis;
    Value* read = nullptr;  // The size as a list of one, once it has been read.
  };
  Value* list_of_one(Expr size);
  Value* read(size_t source);
  void inherit_factors(const Node& node, const Value* result);

  Facts facts_;
  Fact nothing_;
  Assignments former_sizes_, other_sizes_;
  std::vector<Source> sources_;
  std::unordered_map<const Value*, std::vector<std::pair<Expr, Factors>>> factors_;
  std::unordered_set<const Value*> lost_;
};

// The repairs. Each leaves alone the nodes that it does not know.
void repair_reshape(Trace& trace, Node& node);
void repair_sizes(Trace& trace, Node& node);
void repair_positions(Trace& trace, Node& node);
void repair_operands(Trace& trace, Node& node);

}  // namespace onnxc::core
