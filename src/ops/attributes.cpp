#include "ops/attributes.h"

#include "ops/schema.h"

namespace onnxc::core {

const Attribute* default_attribute(Op op, int opset, std::string_view name) {
  const Schema* own = find_schema(op, opset);
  if (const Attribute* found = own ? own->default_attribute(name) : nullptr) return found;
  const std::span<const Schema> versions = schema_versions(op);
  const Schema* nearest = nullptr;
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    if (!version->attribute(name)) continue;
    nearest = &*version;
    if (version->since <= opset) break;
  }
  return nearest ? nearest->default_attribute(name) : nullptr;
}

const Attribute& attribute_or_default(const Node& node, std::string_view name) {
  static const Attribute kEmpty;
  const Attribute* found = node.attribute(name);
  if (!found) found = default_attribute(node.op(), node.opset(), name);
  return found ? *found : kEmpty;
}

}  // namespace onnxc::core
