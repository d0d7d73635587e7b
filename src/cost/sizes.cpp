#include "cost/sizes.h"

#include <algorithm>
#include <cmath>

#include "ops/views.h"
#include "shape/algebra.h"

namespace onnxc::core {
namespace {

double estimate_atom(const Atom& atom, double size) {
  if (atom.operands.empty()) return size;
  double value = estimate(atom.operands[0], size);
  for (size_t i = 1; i < atom.operands.size(); ++i) {
    const double other = estimate(atom.operands[i], size);
    if (atom.kind == AtomKind::floor_div) {
      value = std::floor(value / std::max(other, 1.0));
    } else if (atom.kind == AtomKind::min) {
      value = std::min(value, other);
    } else if (atom.kind != AtomKind::nonzero_or) {
      value = std::max(value, other);
    }
  }
  return std::clamp(value, 1.0, double{kMaxDimension});
}

}  // namespace

double estimate(Expr e, double size) {
  auto sum = static_cast<double>(e.offset());
  if (e.is_constant()) return sum;
  for (const Term& term : e.terms()->terms) {
    auto product = static_cast<double>(term.coefficient);
    for (const uint32_t id : term.atoms) product *= id != 0 ? estimate_atom(e.terms()->algebra->atom(id), size) : 1;
    sum += product;
  }
  return sum;
}

double estimated_elements(const Fact& fact) {
  if (fact.inner) return kTypicalSize * estimated_elements(*fact.inner);
  if (!fact.shape) return kTypicalSize;
  double elements = 1;
  for (const Expr dim : *fact.shape) elements *= std::max(estimate(dim), 1.0);
  return elements;
}

double estimated_bytes(const Fact& fact) {
  const int bits = bit_width(fact.inner ? fact.inner->elem : fact.elem);
  return estimated_elements(fact) * (bits != 0 ? bits : 32) / 8;
}

std::optional<Expr> most_trips(const Node& node, const Facts& facts) {
  if (node.is(Op::Loop)) {
    const std::optional<Exprs>& limit = facts.of(node.input(0)).elements;
    // Exporters write a `while` as a loop of INT64_MAX trips.
    if (!limit || limit->size() != 1 || bounds(limit->front()).low >= kMaxDimension) return std::nullopt;
    return maximum(limit->front(), 0);
  }
  if (!node.is(Op::Scan) || node.opset() < 9) return facts.of(node.input(0)).length;
  const Fact& scanned = facts.of(node.input(std::max(node.input_count() - 1, 0)));
  const Ints axes = node.ints_attribute("scan_input_axes");
  const std::optional<int> axis = normalize_axis(axes.empty() ? 0 : axes.back(), scanned.rank().value_or(0));
  return axis ? std::optional((*scanned.shape)[*axis]) : std::nullopt;
}

double estimated_trips(const Node& node, const Facts& facts) {
  if (node.is(Op::If)) return 1;
  const std::optional<Expr> trips = most_trips(node, facts);
  return trips && estimate(*trips) < kMaxDimension ? std::max(estimate(*trips), 0.0) : kTypicalSize;
}

}  // namespace onnxc::core
