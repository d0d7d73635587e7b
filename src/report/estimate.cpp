#include "report/estimate.h"

#include "ir/locate.h"
#include "shape/algebra.h"
#include "support/text.h"

namespace onnxc::core {

bool is_formula(Expr e) { return !has_trait(e, kAnonymous) && e != INT64_MAX; }

Quantity to_quantity(Expr e) { return is_formula(e) ? Quantity{to_string(e), e.constant()} : Quantity(); }

int64_t at_typical_size(Expr e, int64_t size) {
  if (e.is_constant()) return e.offset();
  Assignments sizes;
  std::vector<Expr> pending{e};
  while (!pending.empty()) {
    const Expr next = pending.back();
    pending.pop_back();
    for (const Term& term : next.is_constant() ? Terms() : next.terms()->terms) {
      for (size_t i = 0; i < term.atoms.size() && term.atoms[i] != 0; ++i) {
        const Atom& atom = algebra_of(e).atom(term.atoms[i]);
        if (atom.kind == AtomKind::symbol) sizes.emplace_back(&atom, size);
        pending.insert(pending.end(), atom.operands.begin(), atom.operands.end());
      }
    }
  }
  return substitute(e, sizes).constant().value_or(INT64_MAX);
}

void Omissions::add(const std::string& what, const Node& node) {
  auto& [count, first] = found_.try_emplace(what, 0, &node).first->second;
  ++count;
}

void Omissions::write(std::vector<std::string>& notes) const {
  for (const auto& [what, where] : found_) {
    const auto [count, first] = where;
    notes.push_back(cat(what, ": ", path_of(*first), count > 1 ? cat(" and ", count - 1, " more") : ""));
  }
}

}  // namespace onnxc::core
