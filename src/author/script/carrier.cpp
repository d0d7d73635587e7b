// The common type of two operands, and the values that stand in for a variable that a path lacks.
#include "author/script/carrier.h"

#include <algorithm>

#include "author/bodies.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

constexpr int64_t kMaxListedLiterals = 16;
constexpr int64_t kMaxPlaceholderElements = 16;

bool is_carriable(const Operand& operand) { return operand.is_typed() || operand.is_untyped(); }

// Without the shape. It is empty if that is not known.
std::string type_text(const Builder& builder, const Operand& operand) {
  if (operand.is_literal()) return to_string(*operand.literal);
  if (operand.is_weak()) {
    constexpr std::string_view kNouns[] = {"bool", "int", "float", "str"};
    return cat(builder.rank(operand) == 1 ? "a list of " : "a ", kNouns[static_cast<int>(operand.category())]);
  }
  if (operand.tensor) return to_string(operand.tensor.type());
  if (!operand.value) return operand.is_none() ? "None" : "an attribute";
  const Fact& fact = builder.fact(operand.value);
  if (!declare_unranked(fact)) return {};
  return fact.is_tensor() ? to_string(fact.elem) : to_string(unranked(to_type(fact)));
}

[[noreturn]] void refuse_clash(const Builder& builder, const Operand& a, const Operand& b) {
  const auto text = [&](const Operand& operand) {
    const std::string known = type_text(builder, operand);
    return known.empty() ? "a tensor" : known;
  };
  throw Error(cat("is ", text(a), " on one path and ", text(b), " on another, but must have one type"));
}

std::shared_ptr<const Literal> united_literals(const Operand& a, const Operand& b) {
  if (!a.literal || !b.literal || b.literal->size() > kMaxListedLiterals) return nullptr;
  Literal all = concatenate(*a.literal, Literal::list(Ints{}));
  for (int64_t i = 0; i < b.literal->size(); ++i) {
    const Literal longer = concatenate(all, b.literal->item(i));
    bool is_new = true;
    for (int64_t j = 0; j < all.size(); ++j) is_new &= !(longer.item(j) == longer.item(all.size()));
    if (is_new) all = longer;
  }
  return all.size() > kMaxListedLiterals ? nullptr : std::make_shared<const Literal>(std::move(all));
}

bool can_take(const Builder& builder, const Operand& untyped, const Operand& typed) {
  const TypeKind kind = typed.value ? builder.fact(typed.value).kind : TypeKind::tensor;
  const ElemType elem = builder.like(typed).elem;
  if (elem == ElemType::undefined) return kind == TypeKind::tensor || kind == TypeKind::unknown;
  if (!untyped.literal) {
    const Category to = category_of(elem);
    return untyped.category() == to || (untyped.category() < to && to != Category::string);
  }
  try {
    require_fits(*untyped.literal, elem);
  } catch (const Error&) {
    return false;
  }
  return true;
}

Tensor zeros(ElemType elem, const Fact& fact) {
  Ints dims = fact.constant_shape().value_or(Ints(fact.rank().value_or(0), 1));
  if (element_count(dims).value_or(INT64_MAX) > kMaxPlaceholderElements) std::fill(dims.begin(), dims.end(), 1);
  const int64_t count = element_count(dims).value_or(1);
  if (elem == ElemType::string) return Tensor::from_strings(std::move(dims), std::vector<std::string>(count));
  return Tensor::from_bytes(elem, std::move(dims), std::vector<std::byte>((count * bit_width(elem) + 7) / 8));
}

}  // namespace

Operand Carrier::carrying(Builder& builder, Value* value) const {
  builder.set_like(value, like);
  if (!weak) return value;
  Operand operand = Operand::weak(value, *weak);
  operand.literal = literals;
  return operand;
}

Carrier carrier_of(const Builder& builder, const Operand& operand) {
  if (!is_carriable(operand))
    throw Error(cat("is ", type_text(builder, operand), " on some paths only, which a model cannot express"));
  if (operand.is_typed()) return {builder.like(operand)};
  return {{exact_type(operand.category())}, operand.category(), operand.literal};
}

Carrier common_carrier(const Builder& builder, const Operand& a, const Operand& b) {
  if (!is_carriable(a) || !is_carriable(b)) refuse_clash(builder, a, b);
  if (a.is_untyped() && b.is_untyped()) {
    const bool mixes_text = (a.category() == Category::string) != (b.category() == Category::string);
    if (mixes_text || (builder.rank(a) == 1) != (builder.rank(b) == 1)) refuse_clash(builder, a, b);
    const Category category = std::max(a.category(), b.category());
    return {{exact_type(category)}, category, united_literals(a, b)};
  }
  if (a.is_typed() && b.is_typed()) {
    const std::string first = type_text(builder, a), second = type_text(builder, b);
    if (first != second && !first.empty() && !second.empty()) refuse_clash(builder, a, b);
  } else if (!can_take(builder, a.is_typed() ? b : a, a.is_typed() ? a : b)) {
    refuse_clash(builder, a, b);
  }
  // A witness from inside an arm cannot be read outside it.
  const Like like = builder.common_like({a, b});
  return {like.witness && !builder.is_visible(*like.witness) ? builder.common_like({b, a}) : like};
}

bool same_carrier(const Carrier& a, const Carrier& b) {
  const auto listed = [](const Carrier& carrier) { return carrier.literals ? carrier.literals->size() : -1; };
  return a.weak == b.weak && listed(a) == listed(b);
}

Value* placeholder(Builder& builder, const Carrier& carrier, const Fact& fact) {
  if (builder.decide(fact.kind == TypeKind::sequence || fact.kind == TypeKind::optional)) {
    if (!declare_unranked(fact)) throw Unresolved("the type of this value is not known; annotate the parameters");
    if (fact.kind == TypeKind::sequence)
      return builder.emit(Op::SequenceEmpty, {}, {{"dtype", static_cast<int>(fact.inner->elem)}});
    return builder.emit(Op::Optional, {placeholder(builder, carrier, *fact.inner)});
  }
  const ElemType elem = fact.elem != ElemType::undefined ? fact.elem : carrier.like.elem;
  if (elem != ElemType::undefined) return builder.constant(zeros(elem, fact));
  return builder.materialize(Literal::integer(0), carrier.like);
}

// A value from elsewhere is returned through Identity, which takes sequences only from opset 14.
Value* returnable(Builder& builder, Value* value) {
  const Fact fact = builder.fact(value);
  if (!builder.decide(builder.opset() < 14 && fact.kind == TypeKind::sequence) || !fact.inner) return value;
  Value* longer = builder.emit(Op::SequenceInsert, {value, placeholder(builder, {}, *fact.inner)});
  return builder.emit(Op::SequenceErase, {longer});
}

void restore_rank(Builder& builder, const Value* value, std::optional<int> rank) {
  const Fact& fact = builder.fact(value);
  if (rank && fact.is_tensor() && !fact.shape)
    builder.facts().assume(value, Type::tensor(fact.elem, std::vector<Dim>(*rank)));
}

Fact type_and_shape(const Fact& fact) {
  Fact plain{.kind = fact.kind, .elem = fact.elem, .shape = fact.shape};
  if (fact.inner) plain.inner = std::make_shared<const Fact>(type_and_shape(*fact.inner));
  return plain;
}

DeclarationPtr declare_unranked(const Fact& fact) { return declare_if_known(unranked(to_type(fact))); }

}  // namespace onnxc::core::script
