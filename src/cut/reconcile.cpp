// Reconciles opsets, IR versions, functions and metadata.
#include "cut/reconcile.h"

#include <algorithm>
#include <map>

#include "cut/freeze.h"
#include "format/metadata.h"
#include "format/write.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/opset.h"
#include "passes/opset/ml.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

template <class Visit>
void for_each_node_of(const Model& model, const Visit& visit) {
  for (const Graph* root : model.roots()) for_each_node(*root, visit);
}

// Only the standard domains can be converted. What a version of another one changes is not known.
void require_same_version(const Model& model, const std::string& domain, int version) {
  for_each_node_of(model, [&](const Node& node) {
    if (node.domain() != domain || node.callee() || node.opset() == version) return;
    throw Error(diagnose(node, cat("this node is of version ", node.opset(), " of ", quote(domain),
                                   ", and cannot be converted to version ", version, ", which another model imports")));
  });
}

void adopt_imports(Model& model, const OpsetImports& imports) {
  for (const OpsetImport& entry : imports) {
    const int have = imported_version(model.imports, entry.domain), want = static_cast<int>(entry.version);
    if (have == 0 || have == want) continue;
    if (entry.domain.empty() || entry.domain == "ai.onnx") {
      convert_opset(model, want);
      legalize(model);
      continue;
    }
    if (entry.domain == kMlDomain) {
      convert_ml_opset(model, want);
      continue;
    }
    require_same_version(model, entry.domain, want);
    for (Function* function : model.functions()) {
      if (imported_version(function->imports, entry.domain) != 0)
        set_imported_version(function->imports, entry.domain, want);
    }
  }
}

void rename_with_calls(Model& model, Function& function, const Model& merged) {
  OpName name = function.name;
  for (int i = 1; model.find_function(name) || merged.find_function(name); ++i)
    name.name = cat(function.name.name, '_', i);
  for_each_node_of(model, [&](Node& node) {
    if (node.callee() == &function) node.set_op(name);
  });
  model.rename_function(function, name);
}

void add_functions(Model& merged, Model& model) {
  // Renaming a function changes its callers, which may then differ from their namesakes in turn.
  for (bool renamed = true; renamed;) {
    renamed = false;
    for (Function* function : model.functions()) {
      const Function* namesake = merged.find_function(function->name);
      if (!namesake || serialize(*namesake) == serialize(*function)) continue;
      rename_with_calls(model, *function, merged);
      renamed = true;
    }
  }
  for (const Function* function : model.functions()) {
    if (!merged.find_function(function->name)) clone_function(merged, *function);
  }
}

void add_metadata(Model& merged, const Model& model) {
  Properties all = metadata_props(merged.extras, Holder::model);
  const size_t earlier = all.size();
  for (const auto& entry : metadata_props(model.extras, Holder::model)) {
    const auto has_key = [&](const auto& other) { return other.first == entry.first; };
    if (std::none_of(all.begin(), all.end(), has_key)) all.push_back(entry);
  }
  if (all.size() > earlier) set_metadata_props(merged.extras, Holder::model, all);
}

}  // namespace

std::unique_ptr<Model> reconcile(const std::vector<std::shared_ptr<Model>>& models) {
  auto merged = std::make_unique<Model>();
  copy_model_fields(*merged, *models.front());
  merged->source_path.clear();
  merged->source_text = nullptr;
  for (const auto& model : models) {
    for (const OpsetImport& entry : model->imports) {
      if (entry.version <= imported_version(merged->imports, entry.domain)) continue;
      set_imported_version(merged->imports, entry.domain, static_cast<int>(entry.version));
    }
  }
  // A version that is imported but not needed may have withdrawn another model's operators, as 5 did the tree
  // ensembles.
  int ml_opset = 0;
  bool ml_opsets_differ = false;
  for (const auto& model : models) {
    const int own = imported_version(model->imports, kMlDomain);
    ml_opset = std::max(ml_opset, needed_ml_opset(*model));
    ml_opsets_differ |= own != 0 && own != imported_version(merged->imports, kMlDomain);
  }
  if (ml_opsets_differ) set_imported_version(merged->imports, kMlDomain, ml_opset);
  for (const auto& model : models) {
    // Before IR version 4 initializers only look like inputs; in a later version they would be.
    const bool lists_weights = model->ir_version < 4;
    adopt_imports(*model, merged->imports);
    if (lists_weights) make_defaults_constant(*model);
    merged->ir_version = std::max(merged->ir_version, model->ir_version);
    add_functions(*merged, *model);
    add_metadata(*merged, *model);
    if (model == models.front()) continue;
    merged->data_files.insert(merged->data_files.end(), model->data_files.begin(), model->data_files.end());
    merged->mapped_files.insert(merged->mapped_files.end(), model->mapped_files.begin(), model->mapped_files.end());
  }
  return merged;
}

}  // namespace onnxc::core
