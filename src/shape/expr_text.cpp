// Writes formulas as people would: "past + seq", "(height + 1)//2", "max(width - 3, 0)".
#include <algorithm>
#include <cctype>

#include "shape/algebra.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::string operand_text(Expr e) {
  const std::string text = to_string(e);
  return is_plain_name(text) ? text : cat('(', text, ')');
}

// `alone` says that no operator binds it from outside.
std::string atom_text(const Atom& atom, bool alone) {
  std::vector<std::string> operands;
  operands.reserve(atom.operands.size());
  for (const Expr operand : atom.operands) operands.push_back(to_string(operand));
  // These atoms give one of their operands. Of sizes that share a name, that name describes whichever it is.
  for (auto first = operands.begin(); atom.kind != AtomKind::floor_div && first != operands.end(); ++first) {
    if (first->find('?') == std::string::npos)
      operands.erase(std::remove(first + 1, operands.end(), *first), operands.end());
  }
  if (operands.size() == 1) return is_plain_name(operands[0]) ? operands[0] : cat('(', operands[0], ')');
  switch (atom.kind) {
    case AtomKind::symbol:
      if (atom.name.empty()) return "?";
      return is_plain_name(atom.name) ? atom.name : cat('(', atom.name, ')');
    case AtomKind::floor_div: {
      const std::string text = cat(operand_text(atom.operands[0]), "//", operand_text(atom.operands[1]));
      return alone ? text : cat('(', text, ')');
    }
    case AtomKind::nonzero_or:
      return cat('(', join(operands, " or "), ')');
    case AtomKind::broadcast:
      return cat("broadcast(", join(operands), ')');
    default:
      return cat(atom.kind == AtomKind::min ? "min(" : "max(", join(operands), ')');
  }
}

void append_signed(std::string& out, bool negative, const std::string& magnitude) {
  out += out.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
  out += magnitude;
}

std::string magnitude_text(int64_t number) { return std::to_string(number).substr(number < 0 ? 1 : 0); }

void append_term(std::string& out, const Algebra& algebra, const Term& term) {
  const bool unit = term.coefficient == 1 || term.coefficient == -1;
  // Python reads -a//b as (-a)//b.
  const bool alone = unit && term.atoms[1] == 0 && (term.coefficient > 0 || !out.empty());
  std::vector<std::string> factors;
  if (!unit) factors.push_back(magnitude_text(term.coefficient));
  for (auto id = term.atoms.rbegin(); id != term.atoms.rend(); ++id) {
    if (*id != 0) factors.push_back(atom_text(algebra.atom(*id), alone));
  }
  append_signed(out, term.coefficient < 0, join(factors, "*"));
}

}  // namespace

bool is_plain_name(const std::string& name) {
  return std::all_of(name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

std::string to_string(Expr e) {
  if (e.is_constant()) return std::to_string(e.offset());
  if (const Atom* symbol = as_atom(e, AtomKind::symbol); symbol && !symbol->name.empty()) return symbol->name;
  for (const AtomKind kind : {AtomKind::min, AtomKind::max}) {
    const Atom* atom = e.offset() == 0 ? nullptr : as_atom({e.terms(), 0}, kind);
    if (!atom) continue;
    return cat(kind == AtomKind::min ? "min(" : "max(", to_string(atom->operands[0] + e.offset()), ", ",
               to_string(atom->operands[1] + e.offset()), ')');
  }
  std::string out;
  for (const bool negative : {false, true}) {
    for (const Term& term : e.terms()->terms) {
      if ((term.coefficient < 0) == negative) append_term(out, algebra_of(e), term);
    }
  }
  if (e.offset() != 0) append_signed(out, e.offset() < 0, magnitude_text(e.offset()));
  return out;
}

}  // namespace onnxc::core
