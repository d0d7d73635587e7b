// Making and combining whole facts.
#pragma once

#include <functional>

#include "shape/algebra.h"
#include "shape/fact.h"

namespace onnxc::core {

// Integers, and real numbers among which there is no gap: what elements of this type may be. Empty for other types.
Interval exact_range(ElemType type);
// The types that models compute sizes in: int64, int32 and bool. Their unknown elements are worth a symbol.
bool has_symbolic_elements(ElemType type);
// A symbol for an unknown integer or boolean element.
Expr unknown_element(Algebra& algebra, ElemType type, Interval range = kUnbounded);
// Gives a short integer list, such as a shape that is computed from data, a symbol for each element.
void name_unknown_elements(Algebra& algebra, Fact& fact);

Fact fact_of_tensor(const Tensor& tensor);
Fact fact_of_type(const Type& type, const std::function<Expr(const Dim& dim)>& unknown_dim);
// `fact` without shapes and elements.
Fact type_only(const Fact& fact);

// Where an expression stands in a fact.
enum class FactPart : uint8_t { size, element, size_in_sequence };
void rewrite_exprs(Fact& fact, const std::function<Expr(Expr, FactPart, ElemType)>& rewrite);
// `fact` with a new symbol for each expression that holds one made since `mark`.
Fact forget_since(Algebra& algebra, Fact fact, uint32_t mark);
// A fact about one element, from the one about all elements of a sequence.
Fact pick_element(Algebra& algebra, Fact inner);

struct JoinOptions {
  // For a loop's state: what differs gets a symbol without bounds, and the symbols of `a` made since this mark stay.
  std::optional<uint32_t> widen_since;
  bool in_sequence = false;
};
// What holds whether a value is `a` or `b`.
Fact join_facts(Algebra& algebra, const Fact& a, const Fact& b, JoinOptions options = {});
bool same_facts(const Fact& a, const Fact& b);
// Improves `fact` with `other`, a fact about the same value. `prefer(ours, theirs)` says when to take theirs.
void refine_fact(Fact& fact, const Fact& other, const std::function<bool(Expr, Expr)>& prefer);

}  // namespace onnxc::core
