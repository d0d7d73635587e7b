// Trace: follows freed dimensions through a graph, node by node, and knows what size each formula used to have.
#pragma once

#include <string>
#include <unordered_map>
#include <utility>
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
struct Hindrance {
  const Node* node;
  std::string reason;
};

// What an axis was merged from, outermost first: batch*4 may be [batch, 4] or [4, batch].
using Factors = Exprs;

// An axis as [outer, size, inner], where only `size` is freed, and used to be `former`.
struct Blocks {
  int64_t outer, former, inner;
  Expr size;
};

// The shapes from before the dimensions were freed, with -1 for a size that was not a known number.
using FormerShapes = std::unordered_map<const Value*, Ints>;

// New nodes go before the one being repaired, and are inferred at once.
class Trace : public Emitter {
 public:
  Trace(const Model& model, const std::vector<FreedAxis>& axes, FormerShapes former_shapes);

  Node& node(Op op, Values inputs, int outputs, Attributes attributes) override;
  // Infers a node whose repairs are done. If it `is_affected`, its results must be known, and be as before at the old
  // sizes.
  void advance(const Node& node, bool is_affected);
  void infer_bodies(const Node& node) { facts_.infer(node); }
  // Takes a body's input to keep the sizes of `initial` on the axes that never changed before.
  void assume_steady(const Value* state, const Value* initial);
  void note_sizes(Value* value);

  const Fact& fact(const Value* value) const { return value ? facts_.of(value) : nothing_; }
  // What it was before the dimensions were freed.
  Expr former(Expr size) const { return substitute(size, former_sizes_); }
  bool is_freed(Expr size) const { return former(size) != substitute(size, other_sizes_); }
  bool has_freed(const std::optional<Shape>& sizes) const;
  // The shape of a tensor, or of the elements of a sequence; empty if it is not known.
  Shape sizes_in(const Value* value) const;
  // Whether the node or its bodies read a value with a freed size in its shape or among its elements.
  bool reads_freed(const Node& node) const;

  // The freed dimensions that were 1. See proof.h.
  const Shape& batches() const { return batches_; }
  bool depends_on(Expr size, Expr dimension) const;
  bool has_all_dimensions_of(const Shape& sizes, const Shape& others) const;
  bool is_batch(Expr size) const;
  bool has_batch(const std::optional<Shape>& sizes) const;
  // The latest size of a visible value that used to be `target` and follows the same dimensions as `like`.
  std::optional<Expr> earlier_size(Expr like, int64_t target) const;
  // Refuses unless the axis of `other` follows the freed axis of `value`, with any samples in the same places.
  void require_matching(const Value* value, int axis, const Value* other, int other_axis) const;

  Factors factors(const Value* value, int axis) const;
  void set_factors(const Value* value, Expr size, const Factors& factors);
  // An axis of `to` that has the size of one of `from` is taken to have its order too.
  void inherit_factors(const Value* from, const Value* to);
  // Nothing unless one factor is freed and the others are numbers.
  std::optional<Blocks> blocks(const Factors& factors) const;
  // A list that holds `sizes` at run time.
  Value* list_of(const Shape& sizes);
  void set_target(Node& reshape, const Shape& result);
  Value* reshape_to(Value* data, const Shape& result);

  [[noreturn]] void refuse(std::string reason) const { throw Hindrance{&position(), std::move(reason)}; }
  [[noreturn]] void refuse_positions(Expr size) const;
  const Node* first_guess = nullptr;  // A Reshape that had several axes in which a batch could go.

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
  void compare_with_former_shape(const Value* result);

  Facts facts_;
  Fact nothing_;
  Assignments former_sizes_, other_sizes_;
  std::vector<Source> sources_;
  std::unordered_map<const Value*, std::vector<std::pair<Expr, Factors>>> factors_;
  FormerShapes former_shapes_;
  Shape dimensions_, batches_;
};

// For an elementwise operator of several operands. Sum, Mean, Max and Min broadcast only from opset 8.
bool broadcasts_operands(const Node& node);

// Repairs and proves the nodes of `graph` and of its bodies, in order. Throws Hindrance.
void repair_graph(Trace& trace, Graph& graph);

// The repairs. Each leaves alone the nodes that it does not know.
void repair_reshape(Trace& trace, Node& node);
void repair_sizes(Trace& trace, Node& node);
void repair_positions(Trace& trace, Node& node);
void repair_operands(Trace& trace, Node& node);
void repair_stacking(Trace& trace, Node& node);
// For an axis that stacks copies of a freed one: the start and end at any size, if `slice` takes whole copies.
std::optional<std::pair<Expr, Expr>> range_of_layers(Trace& trace, const Node& slice, int axis, Expr start, Expr end);

}  // namespace onnxc::core
