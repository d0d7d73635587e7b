// The messages that refer to values by name.
#include "format/pinned_names.h"

#include <algorithm>
#include <initializer_list>

#include "format/fields.h"
#include "format/wire.h"
#include "support/limits.h"

namespace onnxc::core {
namespace {

// Calls `visit` on everything reached from `message` through the fields of `path`.
template <class Visit>
void follow_fields(std::string_view message, std::span<const uint32_t> path, const Visit& visit) {
  if (path.empty()) return visit(message);
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(path[0])) follow_fields(field.payload, path.subspan(1), visit);
  }
}

void pin_at(Model& model, std::string_view message, std::initializer_list<uint32_t> path) {
  follow_fields(message, path, [&](std::string_view name) {
    if (!name.empty()) model.pinned_names.emplace_back(name);
  });
}

// A training graph continues the main graph, and may read any of its values.
void pin_operands(Model& model, std::string_view graph, int depth) {
  if (depth > kMaxNesting) return;
  pin_at(model, graph, {proto::graph::node, proto::node::input});
  pin_at(model, graph, {proto::graph::output, proto::value_info::name});
  constexpr uint32_t kBodies[] = {proto::graph::node, proto::node::attribute, proto::attribute::g};
  follow_fields(graph, kBodies, [&](std::string_view body) { pin_operands(model, body, depth + 1); });
}

}  // namespace

void pin_names_in_node(const Node& node) {
  pin_at(node.model(), node.extras.wire(),
         {proto::node::device_configurations, proto::device::sharding_spec, proto::device::tensor_name});
}

void pin_names_in_graph(const Graph& graph) {
  constexpr uint32_t kAnnotation = proto::graph::quantization_annotation;
  pin_at(graph.model(), graph.extras.wire(), {kAnnotation, proto::annotation::tensor_name});
  pin_at(graph.model(), graph.extras.wire(), {kAnnotation, proto::annotation::parameters, proto::entry::value});
}

void pin_names_in_model(Model& model) {
  using namespace proto::training;
  for (const uint32_t binding : {initialization_binding, update_binding}) {
    pin_at(model, model.extras.wire(), {proto::model::training_info, binding, proto::entry::key});
    pin_at(model, model.extras.wire(), {proto::model::training_info, binding, proto::entry::value});
  }
  constexpr uint32_t kAlgorithms[] = {proto::model::training_info, algorithm};
  follow_fields(model.extras.wire(), kAlgorithms, [&](std::string_view graph) { pin_operands(model, graph, 0); });
  std::vector<std::string>& names = model.pinned_names;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

}  // namespace onnxc::core
