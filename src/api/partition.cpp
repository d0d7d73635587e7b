// Turns the partitioners' plans into parts.
#include "onnxc/partition.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "api/document.h"
#include "api/model_access.h"
#include "check/check.h"
#include "cost/node_cost.h"
#include "cost/weights.h"
#include "cut/half_scatters.h"
#include "cut/lift.h"
#include "cut/lookup.h"
#include "cut/offload.h"
#include "cut/quantized_units.h"
#include "cut/stages.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "passes/legalize/legalize.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc {
namespace {

constexpr const char* kAccelerator = "accelerator";

Part part_of_view(const core::View& view, core::BoundaryTypes& types, std::string target) {
  std::vector<Diagnostic> warnings;
  std::shared_ptr<core::Model> model = core::lift_model(view, types, warnings);
  // An accelerator gets only the nodes that it asked for.
  if (target != kAccelerator) core::widen_scatters_at_cut(*model, *view.graph);
  Part part{.model = core::ModelAccess::wrap(std::move(model), std::move(warnings)),
            .inputs = core::names_of(view.inputs),
            .outputs = core::names_of(view.outputs),
            .nodes = std::ssize(view.nodes)};
  std::unordered_set<const core::Value*> weights(view.initializers.begin(), view.initializers.end());
  for (const core::Node* node : view.nodes) {
    part.flops += core::cost_of(*node, types.facts()).operations;
    for (const core::Value* weight : core::weights_read_by(*node)) weights.insert(weight);
  }
  for (const core::Value* weight : weights) part.weight_bytes += core::weight_bytes(*weight);
  part.target = std::move(target);
  return part;
}

Partition assemble_partition(core::Graph& graph, const std::vector<core::View>& views, core::BoundaryTypes& types,
                             const std::function<std::string(size_t)>& target_of) {
  Partition partition{core::names_of(graph.true_inputs()), core::names_of(graph.outputs())};
  const size_t digits = std::to_string(views.size() - 1).size();
  for (const core::View& view : views) {
    const std::string number = std::to_string(partition.parts.size());
    partition.parts.push_back(part_of_view(view, types, target_of(partition.parts.size())));
    partition.parts.back().file = core::cat("part_", std::string(digits - number.size(), '0'), number, ".onnx");
  }
  return partition;
}

// Why nodes are not supported, where there is more to say than that.
using Objections = std::unordered_map<const core::Node*, std::string>;

Partition offload(core::Graph& graph, core::BoundaryTypes& types,
                  const std::function<bool(const core::Node&)>& supports, int64_t min_nodes,
                  const Objections& objections) {
  if (min_nodes < 1) throw UsageError("the least size of a part must be 1 or more");
  const core::Units units = core::find_units(graph, types);
  const core::Offload plan = core::plan_offload(units, supports, min_nodes);
  Partition partition =
      assemble_partition(graph, core::views_of_parts(graph, units, plan.part_of), types,
                         [&](size_t part) { return plan.is_accelerated[part] ? kAccelerator : "host"; });
  for (const auto& [node, reason] : plan.host_reasons)
    partition.host_nodes.push_back({core::describe(*node), objections.contains(node) ? objections.at(node) : reason});
  return partition;
}

// A list may be meant for a newer opset or another library, so only a name that differs in case alone is a mistake.
void require_right_case(const std::vector<std::string>& operators) {
  for (const std::string& name : operators) {
    for (int i = static_cast<int>(core::Op::Return) + 1; i < core::kOpCount; ++i) {
      const std::string_view standard = name_of(static_cast<core::Op>(i));
      if (standard.size() != name.size() || standard == name || core::lower_case(standard) != core::lower_case(name))
        continue;
      throw UsageError(
          core::cat("there is no operator ", core::quote(name), "; did you mean ", core::quote(standard), "?"));
    }
  }
}

}  // namespace

Partition partition_by_support(const Model& model, const SupportOptions& options) {
  require_right_case(options.operators);
  const auto document = std::make_shared<core::Document>(model);
  const std::set<std::string, std::less<>> listed(options.operators.begin(), options.operators.end());
  const auto supports = [&](const core::Node& node) {
    const bool is_listed = listed.contains(core::qualified_op_type(node)) ||
                           (!node.is(core::Op::Other) && listed.contains(node.op_type()));
    return is_listed || (options.supports && options.supports(document->handle(&node)));
  };
  core::BoundaryTypes types(document->model());
  return offload(document->model().graph(), types, supports, options.min_nodes, {});
}

Partition partition_for_target(Model model, const std::string& target, int64_t min_nodes) {
  const std::shared_ptr<const core::Target> loaded = core::Target::load(target);
  if (!loaded->is_one_runtime()) throw UsageError(core::cat(core::quote(target), " is not one runtime or accelerator"));
  std::vector<Diagnostic> warnings = core::require_runnable(core::ModelAccess::read(model));
  const std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  std::ranges::move(core::fit_to_target(*edited, *loaded, {}, /*allows_misfits=*/true), std::back_inserter(warnings));
  core::legalize(*edited);
  core::BoundaryTypes types(*edited);
  Objections objections;
  const auto supports = [&](const core::Node& node) {
    const core::Verdict verdict =
        loaded->judge(node, [&](const core::Value* value) -> const core::Fact& { return types.fact(value); });
    if (!runs(verdict.support) && !node.callee()) objections[&node] = core::cat(loaded->title(), ' ', verdict.reason);
    return runs(verdict.support);
  };
  Partition partition = offload(edited->graph(), types, supports, min_nodes, objections);
  partition.warnings = std::move(warnings);
  return partition;
}

Partition partition_into_stages(const Model& model, int count, Balance balance) {
  if (count < 1) throw UsageError("the number of stages must be 1 or more");
  const std::shared_ptr<core::Model> copy = core::ModelAccess::take(model);
  const core::Model& whole = *copy;
  const auto joined =
      count > 1 ? core::separate_quantized_units(whole.graph()) : std::unordered_set<const core::Value*>();
  core::BoundaryTypes types(whole);
  core::Units units = core::find_units(whole.graph(), types, joined);
  if (count > std::max(units.size(), 1)) {
    throw Error(core::diagnose(
        whole, core::cat("the model can be cut into at most ", core::counted(std::max(units.size(), 1), "stage"))));
  }
  const std::vector<int> stages =
      count == 1 ? std::vector<int>(units.size()) : core::plan_stages(units, types, count, balance == Balance::flops);
  core::pair_signed_quantizers(units, stages, types);
  return assemble_partition(whole.graph(), core::views_of_parts(whole.graph(), units, stages), types,
                            [](size_t) { return "stage"; });
}

}  // namespace onnxc
