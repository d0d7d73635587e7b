#include "report/estimate.h"

#include "ir/locate.h"
#include "shape/algebra.h"
#include "support/text.h"

namespace onnxc::core {

bool is_formula(Expr e) { return !has_trait(e, kAnonymous) && e != INT64_MAX; }

Quantity to_quantity(Expr e) { return is_formula(e) ? Quantity{to_string(e), e.constant()} : Quantity(); }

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
