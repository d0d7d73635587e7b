// ShapeContext: what a shape rule sees of its node, and where it puts its results.
//
// Nothing here trusts the node to be well formed: an input that is missing is one of which nothing is known, and an
// output that is missing takes what it is given.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "onnxc/error.h"
#include "ops/views.h"
#include "shape/fact.h"
#include "shape/interval.h"

namespace onnxc::core {

class Algebra;
class Inference;

class ShapeContext {
 public:
  struct Failure {
    std::shared_ptr<const Diagnostic> diagnostic;
  };

  ShapeContext(Inference& inference, const Node& node);
  const Node& node() const { return node_; }
  Op op() const { return node_.op(); }
  int opset() const { return node_.opset(); }
  Inference& inference() const { return inference_; }
  Algebra& algebra() const;

  int input_count() const { return node_.input_count(); }
  bool has(int i) const;
  const Fact& in(int i) const;
  // These are null or nothing when unknown.
  const Shape* shape(int i) const;
  const Exprs* elements(int i) const;
  std::optional<Expr> scalar(int i) const;  // The only element.
  std::optional<Ints> ints(int i) const;
  std::optional<std::vector<double>> reals(int i) const;
  Tensor tensor(int i) const;  // See Fact::value.
  // The entries of an integer list whose length is known, each a new symbol if it is not.
  std::optional<Exprs> list(int i);
  // The same for a list that older opsets hold in an attribute. Empty if the node has neither.
  std::optional<Exprs> list(int i, std::string_view attribute_name);
  // The shape of an input that must have this rank.
  Shape shape_of_rank(int i, int rank);
  // The shape of an input that must have at least this rank; null if its rank is unknown.
  const Shape* shape_of_min_rank(int i, int rank);

  // Attributes, with references resolved.
  const Attribute* attribute(std::string_view name) const;
  bool has_unknown_attribute() const;
  // An omitted one has its schema's default. Give `fallback` where there is no schema, or no default in it.
  int64_t int_attribute(std::string_view name, int64_t fallback = 0) const;
  bool flag(std::string_view name) const { return int_attribute(name) != 0; }
  std::string_view string_attribute(std::string_view name) const;
  Ints ints_attribute(std::string_view name, Ints fallback = {}) const;
  int64_t positive_attribute(std::string_view name, int64_t fallback = 0);
  ElemType type_attribute(std::string_view name, ElemType fallback = ElemType::undefined) const;

  Fact& out(int i = 0);
  void set_type(ElemType type, int i = 0);
  void set_shape(Shape shape, int i = 0);
  void copy_shape(int input = 0, int output = 0);
  // After set_shape(). Ignored unless they fill the shape and are few.
  void set_elements(Exprs elements, int i = 0);

  // New symbols.
  Expr unknown();
  Expr unknown(Interval range);
  Shape unknown_shape(size_t rank);

  // What the node needs in order to run. Each fails if that is impossible, and is learned if the node always runs.
  int axis(int64_t axis, size_t rank);
  Ints axes(Ints axes, size_t rank);
  // `what` completes "Op needs ...": "its inner dimensions to be equal". Returns the more useful of the two.
  Expr require_equal(Expr a, Expr b, std::string_view what);
  Shape broadcast_shapes(const Shape& a, const Shape& b);
  // The same without a check.
  void assume(Expr e, Interval range);
  void assume_equal(Expr a, Expr b);
  // Reports that the node cannot run. A note gives the inputs' types, then `hint`.
  [[noreturn]] void fail(std::string message, std::string_view hint = {}) const;
  std::string input_name(int i) const;

 private:
  bool may_learn() const;
  Expr as_dimension(Expr dim, int axis);

  Inference& inference_;
  const Node& node_;
  Fact first_;
  std::vector<Fact> others_;  // The last takes what is written to outputs that the node lacks.
};

// Of two expressions that are equal at run time, the one that says more.
Expr more_useful(Expr a, Expr b);
inline int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }
// The dimensions from `begin` up to `end`.
inline Shape dims_between(const Shape& shape, int begin, int end) {
  return {shape.begin() + begin, shape.begin() + end};
}
Shape joined_dims(Shape front, const Shape& back);

}  // namespace onnxc::core
