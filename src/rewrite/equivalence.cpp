#include "rewrite/equivalence.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "ops/schema.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "support/hash.h"

namespace onnxc::core {
namespace {

class Comparison {
 public:
  bool nodes(const Node& a, const Node& b) {
    if (a.op() != b.op() || a.output_count() != b.output_count()) return false;
    if (a.is(Op::Other) && a.op_name() != b.op_name()) return false;
    return operands(a, b) && attributes(a, b);
  }

  bool bodies(const Graph& a, const Graph& b) {
    if (a.node_count() != b.node_count() || a.output_count() != b.output_count()) return false;
    if (!pair_up(a.inputs(), b.inputs())) return false;
    for (const Node *x = a.first_node(), *y = b.first_node(); x; x = x->next(), y = y->next()) {
      if (!nodes(*x, *y) || !pair_up(x->outputs(), y->outputs())) return false;
    }
    return operands(a.return_node(), b.return_node());
  }

 private:
  bool pair_up(const Values& a, const Values& b) {
    if (a.size() != b.size()) return false;
    for (size_t i = 0; i < a.size(); ++i) {
      if (!a[i] != !b[i]) return false;
      if (a[i]) partners_[a[i]] = b[i];
    }
    return true;
  }

  bool values(const Value* a, const Value* b) const {
    const auto found = partners_.find(a);
    return (found == partners_.end() ? a : found->second) == b;
  }

  bool operands(const Node& a, const Node& b) const {
    if (is_commutative(a.op()) && values(a.input(0), b.input(1)) && values(a.input(1), b.input(0))) return true;
    for (int i = 0; i < std::max(a.input_count(), b.input_count()); ++i) {
      if (!values(a.input(i), b.input(i))) return false;
    }
    return true;
  }

  bool attributes(const Node& a, const Node& b) {
    for (const Attribute& mine : a.attributes()) {
      const Attribute* theirs = b.attribute(mine.name);
      if (!theirs) {
        if (!is_default(a, mine)) return false;
      } else if (mine.graph() && theirs->graph() ? !bodies(*mine.graph(), *theirs->graph())
                                                 : !same_value(mine, *theirs)) {
        return false;
      }
    }
    return std::all_of(b.attributes().begin(), b.attributes().end(),
                       [&](const Attribute& theirs) { return a.attribute(theirs.name) || is_default(b, theirs); });
  }

  std::unordered_map<const Value*, const Value*> partners_;
};

uint64_t attribute_hash(const Attribute& attribute) {
  uint64_t hash = mix(std::hash<std::string>()(attribute.name), attribute.integer());
  hash = mix(hash, std::bit_cast<uint32_t>(attribute.real()));
  hash = mix(hash, std::hash<std::string>()(attribute.string()));
  for (const int64_t number : attribute.integers()) hash = mix(hash, number);
  for (const float number : attribute.reals()) hash = mix(hash, std::bit_cast<uint32_t>(number));
  if (attribute.graph()) hash = mix(hash, attribute.graph()->node_count());
  return attribute.tensor() ? mix(hash, sample_hash(attribute.tensor())) : hash;
}

}  // namespace

const Attribute* attribute_default(const Node& node, std::string_view name) {
  const Schema* schema = schema_of(node);
  return schema ? schema->default_attribute(name) : nullptr;
}

bool is_default(const Node& node, const Attribute& attribute) {
  const Attribute* fallback = attribute_default(node, attribute.name);
  return fallback && same_value(attribute, *fallback);
}

bool same_computation(const Node& a, const Node& b) { return Comparison().nodes(a, b); }
bool same_body(const Graph& a, const Graph& b) { return Comparison().bodies(a, b); }

uint64_t computation_hash(const Node& node) {
  // Summed, so that the order of attributes and of commuting operands does not count.
  uint64_t sum = 0;
  const bool commutes = is_commutative(node.op());
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i)) sum += mix(mix(1, node.input(i)->id()), commutes ? 0 : i);
  }
  for (const Attribute& attribute : node.attributes()) {
    if (!is_default(node, attribute)) sum += attribute_hash(attribute);
  }
  return mix(mix(sum, static_cast<uint64_t>(node.op())), node.output_count());
}

}  // namespace onnxc::core
