// Reading and printing facts.
#include "shape/fact.h"

#include <algorithm>

#include "shape/algebra.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

Dim to_dim(Expr dim) {
  if (dim.is_constant()) return Dim::of(dim.offset());
  if (has_trait(dim, kAnonymous)) return {};
  const std::string text = to_string(dim);
  // An input's dimension may be called "past + 1" without being that. Equal names must mean equal sizes.
  const bool taken = !as_atom(dim, AtomKind::symbol) && !is_plain_name(text) && algebra_of(dim).find_input_symbol(text);
  return Dim::named(taken ? cat(text, " + 0") : text);
}

}  // namespace

Fact Fact::tensor(ElemType elem, std::optional<Shape> shape) {
  return {.kind = TypeKind::tensor, .elem = elem, .shape = std::move(shape)};
}

Fact Fact::container(TypeKind kind, Fact inner) {
  return {.kind = kind, .inner = std::make_shared<const Fact>(std::move(inner))};
}

std::optional<Ints> constants_of(const Exprs& list) {
  if (!std::all_of(list.begin(), list.end(), [](Expr e) { return e.is_constant(); })) return std::nullopt;
  Ints numbers(list.size());
  std::transform(list.begin(), list.end(), numbers.begin(), [](Expr e) { return e.offset(); });
  return numbers;
}

std::optional<Ints> Fact::constant_shape() const { return shape ? constants_of(*shape) : std::nullopt; }
std::optional<Ints> Fact::constant_elements() const { return elements ? constants_of(*elements) : std::nullopt; }

bool has_name(const Dim& dim) {
  return dim.name && !dim.name->empty() && *dim.name != "?" && *dim.name != "-1" && *dim.name != "None";
}

std::string to_string(const Fact& fact) { return to_string(to_type(fact)); }

Type to_type(const Fact& fact) {
  Type type{.kind = fact.kind, .elem = fact.elem};
  if (fact.shape) {
    std::vector<Dim>& dims = type.dims.emplace();
    for (const Expr dim : *fact.shape) dims.push_back(to_dim(dim));
  }
  if (fact.inner) type.inner = std::make_shared<const Type>(to_type(*fact.inner));
  return type;
}

bool same_kind_of_type(const Type& type, const Fact& fact) {
  if (type.kind != fact.kind || type.elem != fact.elem) return false;
  return !type.inner || !fact.inner || same_kind_of_type(*type.inner, *fact.inner);
}

bool agrees(const Type& written, const Fact& fact) {
  if (!same_kind_of_type(written, fact)) return false;
  if (!written.dims || !fact.shape) return true;
  const auto fits = [](const Dim& dim, Expr size) {
    return dim.size.value_or(-1) < 0 || !proved_different(size, *dim.size);
  };
  return std::equal(written.dims->begin(), written.dims->end(), fact.shape->begin(), fact.shape->end(), fits);
}

}  // namespace onnxc::core
