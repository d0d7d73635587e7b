// A name without its prefix is looked for where a connection could lead: an output in any model, an input after it.
#include "cut/prefix.h"

#include <algorithm>

#include "cut/lookup.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void add_prefix(Model& model, const std::string& prefix) {
  for_each_graph(model.graph(), [&](Graph& graph) {
    graph.stray_declarations.clear();
    for (Value* value : values_defined_in(graph)) value->name.insert(0, prefix);
    for (int i = 0; i < graph.output_count(); ++i) graph.port(i).name.insert(0, prefix);
    for (Node& node : graph.nodes()) {
      if (!node.name.empty()) node.name.insert(0, prefix);
    }
  });
}

// The models in [first, last) that have such an input or output, with or without their prefix, and its full name there.
std::vector<std::pair<size_t, std::string>> find_port(const std::vector<std::shared_ptr<Model>>& models,
                                                      const std::vector<std::string>& prefixes, size_t first,
                                                      size_t last, bool is_input, const std::string& name) {
  std::vector<std::pair<size_t, std::string>> found;
  for (const bool adds_prefix : {false, true}) {
    for (size_t i = first; i < last; ++i) {
      const Graph& graph = models[i]->graph();
      const std::vector<std::string> names = names_of(is_input ? graph.inputs() : graph.outputs());
      const std::string full = adds_prefix ? prefixes[i] + name : name;
      if (std::find(names.begin(), names.end(), full) != names.end()) found.emplace_back(i, full);
    }
    if (!found.empty()) break;
  }
  if (found.size() > 1 && found.front().second != found.back().second) {
    throw UsageError(cat(quote(name), " could be ", quote(found.front().second), " or ", quote(found.back().second),
                         "; write it with its prefix"));
  }
  return found;
}

}  // namespace

MergeOptions apply_prefixes(const std::vector<std::shared_ptr<Model>>& models, MergeOptions options) {
  const std::vector<std::string>& prefixes = options.prefixes;
  if (prefixes.empty()) return options;
  if (prefixes.size() != models.size()) {
    throw UsageError(
        cat("give one prefix for each of the ", models.size(), " models, not ", prefixes.size(), "; one may be empty"));
  }
  for (size_t i = 0; i < models.size(); ++i) add_prefix(*models[i], prefixes[i]);
  for (auto& [output, input] : options.connections) {
    const auto sources = find_port(models, prefixes, 0, models.size() - 1, false, output);
    if (sources.empty()) continue;
    output = sources.front().second;
    const auto targets = find_port(models, prefixes, sources.front().first + 1, models.size(), true, input);
    if (!targets.empty()) input = targets.front().second;
  }
  for (std::string& output : options.outputs) {
    const auto sources = find_port(models, prefixes, 0, models.size(), false, output);
    if (!sources.empty()) output = sources.front().second;
  }
  return options;
}

}  // namespace onnxc::core
