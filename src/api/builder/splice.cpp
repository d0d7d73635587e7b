// The copied nodes are inferred one by one, so that later steps know their shapes in terms of the flow's own inputs.
#include "api/builder/splice.h"

#include "cut/freeze.h"
#include "cut/lift.h"
#include "edit/declarations.h"
#include "format/metadata.h"
#include "ir/clone.h"
#include "passes/inline.h"
#include "passes/opset.h"
#include "support/text.h"

namespace onnxc::builder {

void prepare_for_splicing(core::Model& model, int opset) {
  core::drop_name_references(model);
  core::make_defaults_constant(model);
  core::inline_functions(model, [](const core::Function&) { return true; });
  if (const int own = core::imported_version(model.imports, ""); own != 0 && own != opset)
    core::convert_opset(model, opset);
  // The model's names for sizes mean nothing in the flow.
  core::change_inner_declared_types(model, [](core::Type& type) {
    for (size_t i = 0; type.dims && i < type.dims->size(); ++i) (*type.dims)[i].name.reset();
  });
}

core::Values splice_model(core::Sketch& sketch, const core::Model& model, const core::Values& inputs) {
  const core::Graph& source = model.graph();
  for (const core::OpsetImport& entry : model.imports) {
    if (!entry.domain.empty() && entry.domain != "ai.onnx")
      sketch.import(entry.domain, static_cast<int>(entry.version));
  }
  core::Cloner cloner;
  for (size_t i = 0; i < inputs.size(); ++i) cloner.map(source.inputs()[i], inputs[i]);
  for (const core::Value* weight : source.initializers())
    cloner.map(weight, sketch.named(core::add_weight(sketch.model().graph(), *weight)));
  for (const core::Node& node : source.nodes()) {
    const core::Node& copy = cloner.clone_before(sketch.position(), node);
    if (!sketch.facts().infer(copy) && !sketch.facts().contradictions().empty()) {
      Diagnostic problem = sketch.facts().contradictions().back().diagnostic;
      problem.message = core::cat("the model cannot take these values: ", problem.message);
      throw Error(problem);
    }
    for (core::Value* result : copy.outputs()) {
      if (result) sketch.named(result);
      if (result && !copy.is(core::Op::Other)) result->declared = nullptr;
    }
  }
  core::Values outputs;
  for (int i = 0; i < source.output_count(); ++i) {
    core::Value* output = outputs.emplace_back(cloner.mapped(source.output(i)));
    const core::Type* declared = source.port(i).declared_type();
    const core::Fact& known = sketch.fact(output);
    const bool is_vague = known.kind == core::TypeKind::unknown || (known.is_tensor() && !known.shape);
    if (declared && is_vague && !output->is_input()) sketch.declare_type(output, *declared);
  }
  return outputs;
}

}  // namespace onnxc::builder
