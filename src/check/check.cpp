// Runs the checks in order.
#include "check/check.h"

#include <algorithm>

#include "check/checks.h"
#include "format/read.h"
#include "ir/walk.h"
#include "support/progress.h"

namespace onnxc::core {
namespace {

void run_checks(const Model& model, Findings& findings, bool infers = true) {
  const Activity activity("checking");
  check_header(model, findings);
  check_functions(model, findings);
  TensorChecker tensors(findings);
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [&](const Graph& graph) {
      check_graph(graph, findings);
      tensors.check_initializers(graph);
      for (const Node& node : graph.nodes()) {
        check_operator(node, findings);
        tensors.check_attributes(node);
      }
    });
  }
  if (infers) check_types_and_shapes(model, findings);
}

// Text is read from the top. What has no line concerns the whole model, and comes first.
std::vector<Diagnostic> in_reading_order(std::vector<Diagnostic> diagnostics, Findings& findings) {
  std::vector<Diagnostic>& listed = findings.listed();
  listed.insert(listed.begin(), std::move_iterator(diagnostics.begin()), std::move_iterator(diagnostics.end()));
  std::stable_sort(listed.begin(), listed.end(), [](const auto& a, const auto& b) { return a.line < b.line; });
  return findings.finish();
}

std::vector<Diagnostic> check_loaded(const Loaded& loaded, bool infers) {
  Findings findings(*loaded.model, true, loaded.placeholders);
  run_checks(*loaded.model, findings, infers);
  std::vector<Diagnostic> while_reading = loaded.diagnostics;
  for (Diagnostic& diagnostic : while_reading) diagnostic.severity = Severity::error;
  return in_reading_order(std::move(while_reading), findings);
}

}  // namespace

std::vector<Diagnostic> require_runnable(const Model& model) {
  Findings findings(model, false);
  run_checks(model, findings);
  std::vector<Diagnostic> diagnostics = in_reading_order({}, findings);
  if (!findings.has_errors()) return diagnostics;
  std::erase_if(diagnostics, [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::error; });
  throw Error(std::move(diagnostics));
}

bool has_misfit_operands(const Node& node, const Facts& facts) {
  const Schema* schema = binding_schema(node);
  if (!schema || node.has_attribute_references() || node.input_count() < schema->min_inputs || !node.output())
    return false;
  return !node.is(Op::PRelu) && !fault_in_operand_shapes(node, facts).empty();
}

std::vector<Diagnostic> check_strictly(const Model& model) {
  Findings findings(model, true);
  run_checks(model, findings);
  return in_reading_order({}, findings);
}

std::vector<Diagnostic> check_strictly(const Loaded& loaded) { return check_loaded(loaded, /*infers=*/true); }

std::vector<Diagnostic> check_structure(const Loaded& loaded) { return check_loaded(loaded, /*infers=*/false); }

}  // namespace onnxc::core
