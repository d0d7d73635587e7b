// Turning what a builder wrote into a model that can be saved.
#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "author/builder.h"
#include "ir/legalize.h"
#include "ir/walk.h"
#include "ops/schema.h"

namespace onnxc::core {
namespace {

using NameSet = std::unordered_set<std::string_view>;

// Backwards, so that erasing a node exposes those that only it read. Marks instead of trusting use counts, as a body
// that was abandoned may still read a value.
void erase_unneeded(Graph& graph, std::vector<bool>& needed, const NameSet& pinned) {
  const auto mark = [&](const Values& values) {
    for (const Value* value : values) {
      if (value) needed[value->id()] = true;
    }
  };
  const auto is_needed = [&](const Value* value) {
    return value && (needed[value->id()] || pinned.contains(value->name));
  };
  mark(graph.outputs());
  for (Node* node = graph.last_node(); node;) {
    Node& current = *std::exchange(node, node->previous());
    if (std::none_of(current.outputs().begin(), current.outputs().end(), is_needed)) {
      current.erase();
      continue;
    }
    mark(current.inputs());
    for (Graph* body : current.subgraphs()) erase_unneeded(*body, needed, pinned);
  }
  if (pinned.empty()) graph.remove_unused_initializers();
}

// The domains that `root` uses itself, and the functions that it calls.
std::set<std::string> domains_used(const Graph& root, std::vector<Function*>& callees) {
  std::set<std::string> domains;
  for_each_node(root, [&](const Node& node) {
    domains.emplace(node.domain());
    if (Function* callee = node.callee()) callees.push_back(callee);
  });
  return domains;
}

void keep_called_functions(Model& model) {
  std::vector<Function*> pending;
  std::unordered_set<const Function*> reached;
  std::set<std::string> all_domains = domains_used(model.graph(), pending);
  while (!pending.empty()) {
    Function& function = *pending.back();
    pending.pop_back();
    if (!reached.insert(&function).second) continue;
    std::set<std::string> domains = domains_used(*function.body, pending);
    domains.emplace();  // Legalizing may add an Identity.
    for (const std::string& domain : domains) {
      if (imported_version(function.imports, domain) == 0)
        set_imported_version(function.imports, domain, imported_version(model.imports, domain));
    }
    all_domains.merge(domains);
  }
  std::vector<Function*> unreached = model.functions();
  std::erase_if(unreached, [&](const Function* function) { return reached.contains(function); });
  model.remove_functions(unreached);
  std::erase_if(model.imports, [&](const OpsetImport& entry) {
    return !entry.domain.empty() && entry.domain != "ai.onnx" && !all_domains.contains(entry.domain);
  });
}

int lowest_ir_version(const Model& model) {
  int version = model.functions().empty() ? 3 : 8;
  for (const OpsetImport& entry : model.imports) {
    if (entry.version <= newest_opset(entry.domain))
      version = std::max(version, ir_version_for_opset(entry.domain, static_cast<int>(entry.version)));
  }
  for (const Function* function : model.functions()) {
    if (!function->attribute_defaults.empty()) version = std::max(version, 9);
  }
  return version;
}

}  // namespace

void finish_model(Model& model) {
  const NameSet pinned(model.pinned_names.begin(), model.pinned_names.end());
  std::vector<bool> needed(model.value_id_limit());
  for (Graph* root : model.roots()) erase_unneeded(*root, needed, pinned);
  keep_called_functions(model);
  const int lowest = lowest_ir_version(model);
  if (model.ir_version < 4 && lowest >= 4) {
    // They were listed as inputs only because the old version demanded it, and must stay constants.
    Graph& graph = model.graph();
    for (int i = static_cast<int>(graph.inputs().size()) - 1; i >= 0; --i) {
      if (graph.inputs()[i]->is_initializer()) graph.remove_input(i);
    }
  }
  model.ir_version = std::max<int64_t>(model.ir_version, lowest);
  legalize(model);
}

}  // namespace onnxc::core
