// Only LabelEncoder and the tree ensembles have more than one version. Most new versions only add attributes.
#include "passes/opset/ml.h"

#include <algorithm>
#include <numeric>

#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/attributes.h"
#include "ops/schema.h"
#include "passes/opset/knowledge.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Version 1 maps a string to its index in one list, or an index to its string. Later ones have keys and values.
void list_keys_and_values(Node& node, const Knowledge& knowledge) {
  const ElemType type = knowledge.of(node.input(0)).elem;
  if (type == ElemType::undefined) throw Error(diagnose(node, "the type of this node's input is not known"));
  const std::vector<std::string> classes = attribute_or_default(node, "classes_strings").strings();
  Ints indices(classes.size());
  std::iota(indices.begin(), indices.end(), 0);
  const bool encodes = type == ElemType::string;
  node.remove_attribute("classes_strings");
  node.remove_attribute(encodes ? "default_string" : "default_int64");
  node.set_attribute({encodes ? "keys_strings" : "values_strings", classes});
  node.set_attribute({encodes ? "values_int64s" : "keys_int64s", std::move(indices)});
}

}  // namespace

int needed_ml_opset(const Model& model) {
  int needed = 1;
  for (const Graph* root : model.roots()) {
    for_each_node(*root, [&](const Node& node) {
      if (node.domain() != kMlDomain || node.callee()) return;
      const Schema* schema = node.opset() <= newest_opset(kMlDomain) ? schema_of(node) : nullptr;
      needed = std::max(needed, schema ? schema->since : node.opset());
    });
  }
  return needed;
}

void convert_ml_opset(Model& model, int opset) {
  Knowledge knowledge(model, {});
  knowledge.learn_model(model);
  for (const Graph* root : model.roots()) {
    for_each_node(*root, [&](Node& node) {
      if (node.domain() != kMlDomain || node.callee() || node.opset() == opset) return;
      const Schema* goal = opset <= newest_opset(kMlDomain) ? find_schema(node.op(), opset) : nullptr;
      const bool can_change = opset > node.opset() && !node.has_attribute_references();
      if (!goal || goal->deprecated || (goal != schema_of(node) && !can_change)) {
        throw Error(diagnose(node, cat(node.op_type(), " has no form in version ", opset, " of ", kMlDomain,
                                       goal && goal->deprecated ? ", which withdrew it" : "")));
      }
      if (node.is(Op::LabelEncoder) && node.opset() < 2 && opset >= 2) list_keys_and_values(node, knowledge);
    });
  }
  for (const Graph* root : model.roots()) {
    if (root->opset(kMlDomain) != 0) set_imported_version(imports_around(*root), kMlDomain, opset);
  }
}

}  // namespace onnxc::core
