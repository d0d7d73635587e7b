// Facts from tensors and declarations, and the join and meet of two facts.
#include "shape/lattice.h"

#include <cmath>

#include "ir/elements.h"
#include "onnxc/error.h"
#include "support/limits.h"

namespace onnxc::core {
namespace {

// Longer lists of other types than int32 and int64 are weights, which are not to be read.
constexpr int kMaxShortList = 8;

std::optional<Exprs> read_elements(const Tensor& tensor) {
  const ElemType type = tensor.type();
  const Interval range = exact_range(type);
  const int most = has_symbolic_elements(type) ? kMaxTrackedElements : kMaxShortList;
  if (range.low > range.high || tensor.size() > most) return std::nullopt;
  Exprs elements;
  if (is_float(type)) {
    const Bytes bytes = tensor.bytes();
    // One by one, as most weights fail at the first.
    for (int64_t i = 0; i < tensor.size(); ++i) {
      double number = 0;
      load_elements(type, bytes.view.data(), i, 1, &number);
      const bool exact = std::abs(number) <= static_cast<double>(range.high) && number == std::floor(number);
      if (!exact || (number == 0 && std::signbit(number))) return std::nullopt;
      elements.emplace_back(static_cast<int64_t>(number));
    }
    return elements;
  }
  elements.reserve(tensor.size());
  for (const int64_t number : tensor.to_ints()) {
    if (number < range.low || number > range.high) return std::nullopt;
    elements.emplace_back(number);
  }
  return elements;
}

// The name of the input dimensions that `e` is sure to equal one of; empty if there is none.
std::string name_of(Expr e) {
  const std::string text = e.is_constant() || has_trait(e, kAnonymous) ? "" : to_string(e);
  return as_atom(e, AtomKind::symbol) || is_plain_name(text) ? text : "";
}

Expr unknown_part(Algebra& algebra, FactPart part, ElemType type, Interval range, std::string name = {}) {
  if (part == FactPart::element) return unknown_element(algebra, type, range);
  const int traits = kDerived | (name.empty() ? kAnonymous : 0) | (part == FactPart::size_in_sequence ? kVarying : 0);
  return algebra.new_symbol(overlap(range, {0, std::max(range.low, kMaxDimension)}), traits, std::move(name));
}

void rewrite_parts(Fact& fact, const std::function<Expr(Expr, FactPart, ElemType)>& rewrite, FactPart size) {
  if (fact.shape) {
    for (Expr& dim : *fact.shape) dim = dim.is_constant() ? dim : rewrite(dim, size, fact.elem);
  }
  if (fact.elements) {
    for (Expr& e : *fact.elements) e = e.is_constant() ? e : rewrite(e, FactPart::element, fact.elem);
  }
  if (fact.length && !fact.length->is_constant()) fact.length = rewrite(*fact.length, size, fact.elem);
  if (fact.inner) {
    Fact inner = *fact.inner;
    rewrite_parts(inner, rewrite, fact.kind == TypeKind::optional ? size : FactPart::size_in_sequence);
    fact.inner = std::make_shared<const Fact>(std::move(inner));
  }
  if (fact.items) {
    std::vector<Fact> items = *fact.items;
    for (Fact& item : items) rewrite_parts(item, rewrite, size);
    fact.items = std::make_shared<const std::vector<Fact>>(std::move(items));
  }
}

Expr join_exprs(Algebra& algebra, Expr a, Expr b, FactPart part, ElemType type, const JoinOptions& options) {
  if (simplest(a) == simplest(b)) return a;
  const std::string name = name_of(a), shared = name == name_of(b) ? name : "";
  if (!options.widen_since) return unknown_part(algebra, part, type, hull(bounds(a), bounds(b)), shared);
  const bool stays = has_symbol_since(a, *options.widen_since) && name == shared;
  return stays ? a : unknown_part(algebra, part, type, kUnbounded, shared);
}

std::optional<Shape> join_lists(Algebra& algebra, const std::optional<Shape>& a, const std::optional<Shape>& b,
                                FactPart part, ElemType type, const JoinOptions& options) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  if (part == FactPart::element && is_float(type) && a != b) return std::nullopt;
  Shape joined = *a;
  for (size_t i = 0; i < joined.size(); ++i) joined[i] = join_exprs(algebra, joined[i], (*b)[i], part, type, options);
  return joined;
}

Fact join_inner(Algebra& algebra, const Fact& a, const Fact& b, JoinOptions options) {
  options.in_sequence = options.in_sequence || a.kind != TypeKind::optional;
  if (b.length == 0) return *a.inner;
  if (a.length != 0) return join_facts(algebra, *a.inner, *b.inner, options);
  Fact inner = *b.inner;
  if (!options.widen_since) return inner;
  rewrite_exprs(inner, [&](Expr e, FactPart, ElemType type) {
    return has_symbol_since(e, *options.widen_since)
               ? unknown_part(algebra, FactPart::size_in_sequence, type, kUnbounded)
               : e;
  });
  return inner;
}

void refine_list(std::optional<Shape>& list, const std::optional<Shape>& other,
                 const std::function<bool(Expr, Expr)>& prefer) {
  if (!list) list = other;
  if (!list || !other || list->size() != other->size()) return;
  for (size_t i = 0; i < list->size(); ++i) {
    if ((*list)[i] != (*other)[i] && prefer((*list)[i], (*other)[i])) (*list)[i] = (*other)[i];
  }
}

}  // namespace

Interval exact_range(ElemType type) {
  const auto up_to_bit = [](int bit) { return Interval{-(int64_t{1} << bit), int64_t{1} << bit}; };
  if (type == ElemType::int64) return kUnbounded;
  if (type == ElemType::uint64) return at_least(0);
  if (type == ElemType::boolean) return {0, 1};
  if (type == ElemType::float64) return up_to_bit(53);
  if (type == ElemType::float32) return up_to_bit(24);
  if (type == ElemType::float16) return up_to_bit(11);
  if (!is_integer(type)) return {1, 0};
  const int64_t count = int64_t{1} << bit_width(type);
  return is_signed_integer(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

bool has_symbolic_elements(ElemType type) {
  return type == ElemType::int64 || type == ElemType::int32 || type == ElemType::boolean;
}

Expr unknown_element(Algebra& algebra, ElemType type, Interval range) {
  return algebra.new_symbol(overlap(range, exact_range(type)), kAnonymous | kDerived | kData);
}

void name_unknown_elements(Algebra& algebra, Fact& fact) {
  if (!has_symbolic_elements(fact.elem)) return;
  if (fact.elements || !fact.is_tensor() || !fact.shape || fact.shape->size() > 1) return;
  const int64_t count = product(*fact.shape).constant().value_or(INT64_MAX);
  if (count > kMaxShortList) return;
  Exprs& elements = fact.elements.emplace();
  for (int64_t i = 0; i < count; ++i) elements.push_back(unknown_element(algebra, fact.elem));
}

Fact fact_of_tensor(const Tensor& tensor) {
  Fact fact = Fact::tensor(tensor.type());
  if (tensor.rank() > kMaxRank || !element_count(tensor.dims())) return fact;
  fact.shape.emplace(tensor.dims().begin(), tensor.dims().end());
  fact.value = tensor;
  try {
    fact.elements = read_elements(tensor);
  } catch (const Error&) {
    fact.value = {};  // The checker reports data that is missing or of the wrong size.
  }
  return fact;
}

Fact fact_of_type(const Type& type, const std::function<Expr(const Dim&)>& unknown_dim) {
  Fact fact{.kind = type.kind, .elem = type.elem};
  if (type.dims && type.dims->size() <= kMaxRank) {
    Shape& shape = fact.shape.emplace();
    for (const Dim& dim : *type.dims) {
      shape.push_back(dim.size && *dim.size >= 0 ? Expr(*dim.size) : unknown_dim(dim));
    }
  }
  if (type.inner) fact.inner = std::make_shared<const Fact>(fact_of_type(*type.inner, unknown_dim));
  return fact;
}

Fact type_only(const Fact& fact) {
  Fact type{.kind = fact.kind, .elem = fact.elem};
  if (fact.inner) type.inner = std::make_shared<const Fact>(type_only(*fact.inner));
  return type;
}

void rewrite_exprs(Fact& fact, const std::function<Expr(Expr, FactPart, ElemType)>& rewrite) {
  rewrite_parts(fact, rewrite, FactPart::size);
}

Fact forget_since(Algebra& algebra, Fact fact, uint32_t mark) {
  rewrite_exprs(fact, [&](Expr e, FactPart part, ElemType type) {
    return has_symbol_since(e, mark) ? unknown_part(algebra, part, type, bounds(e), name_of(e)) : e;
  });
  return fact;
}

Fact pick_element(Algebra& algebra, Fact inner) {
  rewrite_exprs(inner, [&](Expr e, FactPart part, ElemType type) {
    return has_trait(e, kVarying) ? unknown_part(algebra, part, type, bounds(e), name_of(e)) : e;
  });
  return inner;
}

Fact join_facts(Algebra& algebra, const Fact& a, const Fact& b, JoinOptions options) {
  // A type cannot depend on the run, so the one that is known holds for both.
  if (a.kind != b.kind) {
    const bool take_b = a.kind == TypeKind::unknown || b.kind == TypeKind::optional;
    return type_only(take_b && a.kind != TypeKind::optional ? b : a);
  }
  Fact joined{.kind = a.kind, .elem = a.elem == ElemType::undefined ? b.elem : a.elem};
  const FactPart size = options.in_sequence ? FactPart::size_in_sequence : FactPart::size;
  joined.shape = join_lists(algebra, a.shape, b.shape, size, joined.elem, options);
  if (a.shape == b.shape && a.elem == b.elem && !options.in_sequence) {
    joined.elements = join_lists(algebra, a.elements, b.elements, FactPart::element, joined.elem, options);
  }
  if (a.length && b.length) joined.length = join_exprs(algebra, *a.length, *b.length, size, joined.elem, options);
  if (a.inner && b.inner) joined.inner = std::make_shared<const Fact>(join_inner(algebra, a, b, options));
  if (a.items == b.items) joined.items = a.items;
  return joined;
}

bool same_facts(const Fact& a, const Fact& b) {
  return a.kind == b.kind && a.elem == b.elem && a.shape == b.shape && a.elements == b.elements &&
         a.length == b.length && a.items == b.items && static_cast<bool>(a.value) == static_cast<bool>(b.value) &&
         (a.inner && b.inner ? same_facts(*a.inner, *b.inner) : a.inner == b.inner);
}

void refine_fact(Fact& fact, const Fact& other, const std::function<bool(Expr, Expr)>& prefer) {
  if (fact.kind == TypeKind::unknown) fact.kind = other.kind;
  if (fact.elem == ElemType::undefined) fact.elem = other.elem;
  if (fact.kind != other.kind || (fact.elem != other.elem && other.elem != ElemType::undefined)) return;
  refine_list(fact.shape, other.shape, prefer);
  if (fact.shape == other.shape) refine_list(fact.elements, other.elements, prefer);
  if (!fact.value && fact.shape == other.shape) fact.value = other.value;
  if (other.length && (!fact.length || prefer(*fact.length, *other.length))) fact.length = other.length;
  if (!fact.items) fact.items = other.items;
  if (!other.inner) return;
  Fact inner = fact.inner ? *fact.inner : Fact();
  refine_fact(inner, *other.inner, prefer);
  fact.inner = std::make_shared<const Fact>(std::move(inner));
}

}  // namespace onnxc::core
