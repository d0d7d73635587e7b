// Outputs, names and metadata.
#include "edit/edit.h"

#include <algorithm>
#include <set>

#include "cut/lift.h"
#include "cut/lookup.h"
#include "cut/surgery.h"
#include "format/metadata.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void drop_output(Graph& graph, const std::string& name) {
  const std::vector<std::string> names = names_of(graph.outputs());
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    throw Error(diagnose(graph.model(), cat("there is no output ", quote(name), suggest(name, names))));
  }
  for (int i = graph.output_count() - 1; i >= 0; --i) {
    if (names[i] == name) graph.remove_output(i);
  }
}

// All at once, so that two values may swap names.
void rename_values(Graph& graph, const std::map<std::string, std::string>& renames) {
  const ValueNames values(graph);
  std::set<std::string> given;
  for (const auto& [from, to] : renames) {
    if (to.empty()) throw UsageError(cat("the new name of ", quote(from), " is empty"));
    if (!given.insert(to).second) throw UsageError(cat("two values cannot both be called ", quote(to)));
    Value* value = values.at(from);
    if (values.find(to) && !renames.contains(to)) {
      throw Error(
          diagnose(graph.model(), cat("cannot rename ", quote(from), ": there is a value ", quote(to), " already")));
    }
    rename_value(*value, to);
  }
}

void strip_names(Model& model, const std::map<std::string, std::string>& renames) {
  std::unordered_set<std::string> kept(model.pinned_names.begin(), model.pinned_names.end());
  for (const Value* value : model.graph().true_inputs()) kept.insert(value->name);
  for (const Value* value : model.graph().outputs()) kept.insert(value->name);
  for (const auto& [from, to] : renames) kept.insert(to);
  int64_t count = 0;
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [&](Graph& graph) {
      graph.name = "g";
      graph.stray_declarations.clear();
      for (Node& node : graph.nodes()) node.name.clear();
      for (Value* value : values_defined_in(graph)) {
        if (kept.contains(value->name)) continue;
        while (kept.contains(cat('v', count))) ++count;
        rename_value(*value, cat('v', count++));
      }
    });
  }
}

}  // namespace

void edit_outputs(Model& model, const EditOptions& options, std::vector<Diagnostic>& warnings) {
  if (options.add_outputs.empty() && options.drop_outputs.empty()) return;
  Graph& graph = model.graph();
  const std::unordered_set<const Node*> spared = nodes_kept_for_effects(graph);
  for (const std::string& name : std::set(options.drop_outputs.begin(), options.drop_outputs.end()))
    drop_output(graph, name);
  BoundaryTypes types(model);
  Values added = ValueNames(graph).at(options.add_outputs);
  erase_if(added, [](const Value* value) { return is_returned(*value); });
  std::vector<Type> added_types;
  for (Value* value : added) {
    graph.add_output(value, {value->name, declare(added_types.emplace_back(types.type(value)), value->declared)});
    if (!value->is_input()) value->declared = nullptr;
  }
  require_boundary_types(model, added, added_types, warnings);
  if (graph.outputs().empty()) throw Error(diagnose(model, "no output would be left"));
  if (!options.drop_outputs.empty()) erase_unused(graph, spared);
}

void edit_names(Model& model, const EditOptions& options) {
  if (!options.rename.empty()) rename_values(model.graph(), options.rename);
  if (options.strip_names) strip_names(model, options.rename);
}

void edit_metadata(Model& model, const EditOptions& options) {
  if (options.strip_docs) strip_doc_strings(model);
  if (options.strip_metadata) strip_metadata_props(model);
  if (options.doc_string) set_model_field(model, ModelField::doc_string, *options.doc_string);
  for (const auto& entry : options.metadata) {
    if (!entry.second.empty()) {
      set_metadata_prop(model.extras, Holder::model, entry.first, entry.second);
      continue;
    }
    Properties properties = metadata_props(model.extras, Holder::model);
    std::erase_if(properties, [&](const auto& property) { return property.first == entry.first; });
    set_metadata_props(model.extras, Holder::model, properties);
  }
}

std::vector<std::string> pinned_names_in_use(const Model& model) {
  std::vector<std::string> pinned = model.pinned_names;
  if (pinned.empty()) return pinned;
  std::unordered_set<std::string> present;
  for_each_graph(model.graph(), [&](const Graph& graph) {
    for (const Value* value : values_defined_in(graph)) present.insert(value->name);
  });
  std::erase_if(pinned, [&](const std::string& name) { return !present.contains(name); });
  return pinned;
}

void drop_broken_references(Model& model, const std::vector<std::string>& before, std::vector<Diagnostic>& warnings) {
  if (pinned_names_in_use(model) != before) drop_name_references_with_warning(model, warnings);
}

}  // namespace onnxc::core
