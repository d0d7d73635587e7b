#include "rewrite/user/matcher.h"

#include <algorithm>
#include <cmath>

#include "ops/traits.h"
#include "rewrite/equivalence.h"

namespace onnxc::core {
namespace {

// Each commuting node doubles the search, though a wrong order usually fails at once.
constexpr int kMaxMatchSteps = 20'000;
// A number typed in a rule has seven digits or so.
constexpr double kConstantTolerance = 1e-6;

bool same_constant(const Tensor& wanted, const Tensor& found) {
  if (wanted.type() != found.type() || wanted.dims() != found.dims()) return false;
  if (!is_float(wanted.type())) return identical(wanted, found);
  const std::vector<double> a = wanted.to_doubles(), b = found.to_doubles();
  return std::equal(a.begin(), a.end(), b.begin(), [](double x, double y) {
    return x == y || (std::isfinite(x) && std::abs(x - y) <= kConstantTolerance * std::abs(x));
  });
}

// `tensor` as the Constant attribute `name` would hold it.
std::optional<Attribute> constant_as(const std::string& name, const Tensor& tensor) {
  if (name == "value") return Attribute(name, tensor);
  const bool is_list = name.ends_with('s');
  if (tensor.rank() != (is_list ? 1 : 0)) return std::nullopt;
  if (name.starts_with("value_int") && tensor.type() == ElemType::int64) {
    return is_list ? Attribute(name, tensor.to_ints()) : Attribute(name, tensor.to_ints()[0]);
  }
  if (!name.starts_with("value_float") || tensor.type() != ElemType::float32) return std::nullopt;
  const std::vector<double> numbers = tensor.to_doubles();
  const std::vector<float> floats(numbers.begin(), numbers.end());
  return is_list ? Attribute(name, floats) : Attribute(name, floats[0]);
}

bool bind_value(Binding& binding, const Value* wanted, Value* found) {
  if (!wanted || (!found && !wanted->is_input())) return !wanted && !found;
  return binding.values.try_emplace(wanted->id(), found).first->second == found;
}

bool bind_attribute(Binding& binding, const Attribute& wanted, const Attribute* found) {
  if (wanted.reference.empty()) return found && same_value(wanted, *found);
  const auto [entry, is_new] = binding.attributes.try_emplace(wanted.reference);
  if (is_new && found) entry->second = *found;
  if (is_new) return true;
  return entry->second ? found && same_value(*entry->second, *found) : !found;
}

bool bind_constant(Binding& binding, const Node& wanted) {
  const Value* found = binding.of(wanted.output());
  const Tensor tensor = found ? found->constant() : Tensor();
  if (!tensor) return false;
  if (!wanted.has_attribute_references()) return same_constant(wanted.output()->constant(), tensor);
  const Attribute& variable = wanted.attributes().front();
  const std::optional<Attribute> content = constant_as(variable.name, tensor);
  return content && bind_attribute(binding, variable, &*content);
}

// An attribute that the pattern leaves out must have its default, or the replacement would silently drop it.
bool bind_attributes(Binding& binding, const Node& wanted, const Node& found) {
  for (const Attribute& attribute : wanted.attributes()) {
    const Attribute* given = found.attribute(attribute.name);
    if (!bind_attribute(binding, attribute, given ? given : attribute_default(found, attribute.name))) return false;
  }
  return std::all_of(found.attributes().begin(), found.attributes().end(), [&](const Attribute& attribute) {
    return wanted.attribute(attribute.name) || is_default(found, attribute);
  });
}

bool same_operator(const Node& a, const Node& b) {
  return a.op() == b.op() && (!a.is(Op::Other) || a.op_name() == b.op_name());
}

class BindingSearch {
 public:
  BindingSearch(Node& root, const std::function<bool(const Binding&)>& accept) : root_(root), accept_(accept) {}

  // The pattern's nodes after `wanted` are bound, and one of them reads it.
  std::optional<Binding> from(const Node* wanted, Binding binding) {
    if (!wanted) return accept_(binding) ? std::optional(std::move(binding)) : std::nullopt;
    if (++steps_ > kMaxMatchSteps) return std::nullopt;
    if (wanted->is(Op::Constant)) {
      return bind_constant(binding, *wanted) ? from(wanted->previous(), std::move(binding)) : std::nullopt;
    }
    Node* found = wanted->next() ? producer_bound_to(*wanted, binding) : &root_;
    if (!found || !bind_node(binding, *wanted, *found)) return std::nullopt;
    const bool commutes = is_commutative(wanted->op()) && wanted->input_count() == 2 && found->input_count() == 2 &&
                          found->input(0) != found->input(1);
    for (int swapped = 0; swapped <= (commutes ? 1 : 0); ++swapped) {
      Binding attempt = binding;
      bool fits = true;
      for (int i = 0; fits && i < std::max(wanted->input_count(), found->input_count()); ++i) {
        fits = bind_value(attempt, wanted->input(i), found->input(i ^ swapped));
      }
      if (auto result = fits ? from(wanted->previous(), std::move(attempt)) : std::nullopt) return result;
    }
    return std::nullopt;
  }

 private:
  static Node* producer_bound_to(const Node& wanted, const Binding& binding) {
    for (const Value* output : wanted.outputs()) {
      if (const Value* found = binding.of(output)) return found->producer();
    }
    return nullptr;
  }

  bool bind_node(Binding& binding, const Node& wanted, Node& found) const {
    if (!same_operator(wanted, found) || &found.graph() != &root_.graph()) return false;
    if (found.has_attribute_references() || found.has_subgraphs()) return false;
    // The number of outputs decides how Split cuts, and whether BatchNormalization trains.
    if ((found.is(Op::Split) || found.is(Op::BatchNormalization)) && found.output_count() != wanted.output_count()) {
      return false;
    }
    if (std::find(binding.nodes.begin(), binding.nodes.end(), &found) == binding.nodes.end()) {
      binding.nodes.push_back(&found);
    } else if (!is_deterministic(found)) {
      return false;
    }
    for (int i = 0; i < wanted.output_count(); ++i) {
      if (wanted.output(i) && !bind_value(binding, wanted.output(i), found.output(i))) return false;
    }
    return bind_attributes(binding, wanted, found);
  }

  Node& root_;
  const std::function<bool(const Binding&)>& accept_;
  int steps_ = 0;
};

}  // namespace

Value* Binding::of(const Value* pattern_value) const {
  const auto entry = pattern_value ? values.find(pattern_value->id()) : values.end();
  return entry == values.end() ? nullptr : entry->second;
}

std::optional<Binding> find_binding(const Pattern& pattern, Node& root,
                                    const std::function<bool(const Binding&)>& accept) {
  if (!same_operator(pattern.root(), root)) return std::nullopt;
  return BindingSearch(root, accept).from(&pattern.root(), {});
}

}  // namespace onnxc::core
