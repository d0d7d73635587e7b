#include "rewrite/user/versions.h"

#include <algorithm>

#include "ops/schema.h"

namespace onnxc::core {
namespace {

// Versions that changed an operator's meaning in a way that its attributes and arity do not show.
constexpr std::pair<Op, int> kSilentChanges[] = {
    {Op::GroupNormalization, 21}, {Op::Resize, 11}, {Op::RoiAlign, 16}, {Op::Scan, 9}, {Op::DFT, 20}};

bool changed_silently(const Node& node, int from, int to) {
  const auto crosses = [&](int version) { return (from < version) != (to < version); };
  // From opset 18 an even Split must be told its number of outputs.
  if (node.is(Op::Split) && crosses(18) && !node.input(1)) return true;
  return std::any_of(std::begin(kSilentChanges), std::end(kSilentChanges),
                     [&](const auto& change) { return node.is(change.first) && crosses(change.second); });
}

// Opset 13 changed what these do on every axis but the last.
bool normalizes_last_axis(const Node& node) {
  return (node.is(Op::Softmax) || node.is(Op::LogSoftmax) || node.is(Op::Hardmax)) &&
         node.int_attribute("axis", 0) == -1;
}

}  // namespace

bool means_the_same_in(const Node& node, int opset) {
  if (node.is(Op::Other)) return node.opset() == opset;
  const Schema *own = schema_of(node), *other = find_schema(node.op(), opset);
  if (own == other || normalizes_last_axis(node)) return true;
  if (!other || other->deprecated || changed_silently(node, node.opset(), opset)) return false;
  if (node.input_count() < other->min_inputs || node.input_count() > other->max_inputs) return false;
  if (node.output_count() > other->max_outputs) return false;
  for (const Attribute& attribute : node.attributes()) {
    if (!other->attribute(attribute.name)) return false;
  }
  return std::all_of(other->attributes.begin(), other->attributes.end(), [&](const AttributeSchema& attribute) {
    const Attribute *ours = own->default_attribute(attribute.name), *theirs = other->default_attribute(attribute.name);
    return (!attribute.required || node.attribute(attribute.name)) && (!ours || !theirs || same_value(*ours, *theirs));
  });
}

}  // namespace onnxc::core
