// extract, merge and edit.
#include "api/document.h"
#include "api/model_access.h"
#include "api/processing.h"
#include "cut/extract.h"
#include "cut/freeze.h"
#include "cut/half_scatters.h"
#include "cut/lift.h"
#include "cut/lookup.h"
#include "cut/merge.h"
#include "edit/dynamic/dynamic.h"
#include "edit/edit.h"
#include "edit/signature.h"
#include "ir/legalize.h"
#include "onnxc/extract.h"
#include "onnxc/partition.h"

namespace onnxc {
namespace {

Model merge_in_order(std::vector<Model> models, const MergeOptions& options,
                     const std::vector<std::string>& input_order) {
  if (models.empty()) throw UsageError("there is no model to merge");
  std::vector<std::shared_ptr<core::Model>> taken;
  taken.reserve(models.size());
  for (Model& model : models) taken.push_back(core::ModelAccess::take(std::move(model)));
  std::vector<Diagnostic> warnings;
  std::shared_ptr<core::Model> merged = core::merge_models(taken, options, input_order, warnings);
  return core::ModelAccess::wrap(std::move(merged), std::move(warnings));
}

core::View view_to_extract(core::Graph& graph, const ExtractOptions& options) {
  if (options.inputs.empty() && options.outputs.empty() && options.before.empty()) return core::view_of_graph(graph);
  const core::ValueNames values(graph);
  const core::Values outputs = !options.before.empty()   ? core::outputs_before(graph, options.before)
                               : options.outputs.empty() ? graph.outputs()
                                                         : values.at(options.outputs);
  return core::view_between(graph, options.inputs.empty() ? std::nullopt : std::optional(values.at(options.inputs)),
                            outputs);
}

}  // namespace

Model extract(const Model& model, const ExtractOptions& options) {
  if (!options.outputs.empty() && !options.before.empty()) {
    throw UsageError("give either the outputs or the operators to stop before, not both");
  }
  const core::Model& whole = core::ModelAccess::read(model);
  core::Graph& graph = options.body.empty() ? whole.graph() : core::find_body(whole.graph(), options.body);
  core::BoundaryTypes types(whole);
  std::vector<Diagnostic> warnings;
  std::shared_ptr<core::Model> piece = core::lift_model(view_to_extract(graph, options), types, warnings);
  core::widen_scatters_at_cut(*piece, graph);
  return core::ModelAccess::wrap(std::move(piece), std::move(warnings));
}

Model merge(std::vector<Model> models, const MergeOptions& options) {
  return merge_in_order(std::move(models), options, {});
}

Model merge(const Partition& partition) {
  std::vector<Model> models;
  models.reserve(partition.parts.size());
  for (const Part& part : partition.parts) models.push_back(part.model);
  return merge_in_order(std::move(models), {.outputs = partition.outputs}, partition.inputs);
}

Model edit(Model model, const EditOptions& options) {
  std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  const std::vector<std::string> pinned = core::pinned_names_in_use(*edited);
  std::vector<Diagnostic> warnings;
  std::map<std::string, core::Tensor> frozen;
  for (const auto& [name, content] : options.freeze) frozen[name] = core::tensor_from_view(content);
  core::freeze_inputs(*edited, frozen);
  if (options.freeze_defaults) core::make_defaults_constant(*edited);
  core::edit_outputs(*edited, options, warnings);
  if (!options.dynamic.empty()) core::make_dynamic(*edited, options.dynamic, warnings);
  const auto extend = [&](const auto& add_steps, const auto& steps) {
    if (!steps) return;
    core::legalize(*edited);
    Model extended = add_steps(core::ModelAccess::wrap(std::move(edited)), *steps);
    for (const Diagnostic& warning : extended.warnings()) warnings.push_back(warning);
    edited = core::ModelAccess::take(std::move(extended));
  };
  extend(with_image_input, options.image_input);
  extend(with_postprocessing, options.postprocessing);
  core::change_signature_types(*edited, options);
  core::reorder_signature(*edited, options);
  core::edit_names(*edited, options);
  core::edit_metadata(*edited, options);
  core::drop_broken_references(*edited, pinned, warnings);
  core::legalize(*edited);
  return core::ModelAccess::wrap(edited, std::move(warnings));
}

}  // namespace onnxc
