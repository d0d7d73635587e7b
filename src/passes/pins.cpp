#include "passes/pins.h"

#include <unordered_set>

#include "format/metadata.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

const OpName kPinOperator{"onnxc", "Pin", {}};

// Training may update an initializer that the model refers to by name, so its readers must not see a constant.
Node& hide_behind_pin(Value& value) {
  Graph& graph = value.graph();
  Node& pin = graph.insert_before(graph.first_node() ? *graph.first_node() : graph.return_node(), Op::Other, {});
  pin.set_op(kPinOperator);
  value.replace_uses_with(pin.output());
  pin.set_input(0, &value);
  return pin;
}

}  // namespace

void pin_values(Model& model, const std::vector<std::string>& kept) {
  if (kept.empty() && model.pinned_names.empty()) return;
  const std::unordered_set<std::string> referred(model.pinned_names.begin(), model.pinned_names.end());
  const std::unordered_set<std::string> asked(kept.begin(), kept.end());
  std::unordered_set<std::string> missing = asked;
  std::vector<std::string> names;
  for (Value* value : values_defined_under(model.graph())) {
    names.push_back(value->name);
    missing.erase(value->name);
    if (value->is_initializer() && referred.contains(value->name)) {
      hide_behind_pin(*value).name = value->name;
    } else if (referred.contains(value->name) || asked.contains(value->name)) {
      value->graph().append(kPinOperator, {value}, 0).name = value->name;
    }
  }
  for (const std::string& name : kept) {
    if (missing.contains(name))
      throw Error(diagnose(model, cat("there is no value ", quote(name), " to keep", suggest(name, names))));
  }
}

std::vector<Diagnostic> unpin_and_legalize(Model& model) {
  const std::vector<std::string> own_pinned_names = model.pinned_names;
  std::unordered_set<const Value*> named;
  for_each_node(model.graph(), [&](Node& pin) {
    if (!pin.is(Op::Other) || pin.op_name() != kPinOperator) return;
    Value* value = pin.input(0);
    if (pin.output()) pin.output()->replace_uses_with(value);
    const bool is_spoken_for = value->name != pin.name && (value->is_input() || named.contains(value));
    if (is_spoken_for) value = pin.graph().insert_before(pin, Op::Identity, {value}).output();
    value->name = pin.name;
    named.insert(value);
    model.pinned_names.push_back(pin.name);
    pin.erase();
  });
  legalize(model);
  model.pinned_names = own_pinned_names;
  // A pinned name still means the same tensor, so its sharding holds wherever the node still has that tensor.
  std::vector<Diagnostic> warnings;
  if (own_pinned_names.empty()) return warnings;
  for_each_node(model.graph(), [&](Node& node) {
    if (!drop_stale_sharding(node)) return;
    const char* message = "the sharding of a tensor that this node no longer reads or writes was left out";
    warnings.push_back(diagnose(node, message, Severity::warning));
  });
  return warnings;
}

}  // namespace onnxc::core
