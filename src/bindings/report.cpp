// Binds onnxc/info.h and onnxc/diff.h, and the data that `view` draws. Each result crosses as JSON.
#include "api/model_access.h"
#include "bindings/bindings.h"
#include "report/changes.h"
#include "report/drawing.h"
#include "report/matching.h"
#include "report/node_costs.h"
#include "report/summary.h"

namespace onnxc::bindings {
namespace {

std::string info_as_json(const Model& model, const InputSizes& sizes) {
  return core::to_json(info(model, sizes)).to_compact_text();
}

std::string diff_as_json(const Model& before, const Model& after) {
  return core::to_json(diff(before, after)).to_compact_text();
}

std::string drawing_as_json(const Model& model, const Model* earlier) {
  const core::Model* before = earlier ? &core::ModelAccess::read(*earlier) : nullptr;
  return core::describe_drawing(core::ModelAccess::read(model), before).to_compact_text();
}

std::vector<std::pair<std::string, std::string>> matching_values(const Model& before, const Model& after) {
  return core::matching_values(core::ModelAccess::read(before), core::ModelAccess::read(after));
}

// Operations and bytes moved.
std::vector<std::pair<double, double>> node_costs(const Model& model,
                                                  const std::map<std::string, std::vector<int64_t>>& shapes) {
  std::vector<std::pair<double, double>> costs;
  for (const core::NodeCost& cost :
       core::costs_at_shapes(core::ModelAccess::read(model), {shapes.begin(), shapes.end()})) {
    costs.emplace_back(cost.operations, cost.bytes_moved);
  }
  return costs;
}

}  // namespace

void bind_report(nb::module_& module) {
  module.def("info", info_as_json, ReleaseGil());
  module.def("diff", diff_as_json, ReleaseGil());
  module.def("matching_values", matching_values, ReleaseGil());
  module.def("node_costs", node_costs, ReleaseGil());
  module.def("drawing", drawing_as_json, nb::arg(), nb::arg().none(), ReleaseGil());
}

}  // namespace onnxc::bindings
