// Turns nodes into items and uses into edges. Weights are listed with their readers instead of being drawn.
#include "report/drawing.h"

#include <unordered_map>

#include "report/changes.h"
#include "report/weights.h"
#include "shape/facts.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

class Drawing {
 public:
  Drawing(const Model& model, const Model* earlier) : model_(model), facts_(model) {
    facts_.infer_model();
    if (!earlier) return;
    earlier_facts_.emplace(*earlier).infer_model();
    changes_ = list_changes(*earlier, model, matching_.emplace(*earlier, model));
    for (const LocatedChange& found : changes_) {
      if (found.before || found.after) marks_[found.after ? found.after : found.before] = &found.change;
    }
  }

  Json run() {
    add_graph(model_.graph(), -1);
    for (const Function* function : model_.functions()) {
      add_graph(*function->body, add_item("body", cat("function ", to_string(function->name)), "", -1));
    }
    Json notes = Json::array();
    for (const auto& [change, before, after] : changes_) {
      if (before || after) continue;
      const std::string& place = change.after.empty() ? change.before : change.after;
      notes.push(cat(name_of(change.kind), ' ', place, change.details.empty() ? "" : ": ", join(change.details, "; ")));
    }
    if (matching_) add_removed_nodes(*matching_);
    return Json::object()
        .set("items", Json::array_of(items_))
        .set("edges", std::move(edges_))
        .set("notes", std::move(notes));
  }

 private:
  std::string type_text(const Value* value) const {
    const bool earlier = earlier_facts_ && &value->graph().model() != &model_;
    const Fact& fact = (earlier ? *earlier_facts_ : facts_).of(value);
    return fact.kind == TypeKind::unknown ? "" : to_string(fact);
  }

  std::string value_text(const Value* value) const {
    if (!value) return "none";
    return cat(value->name, ": ", value->constant() ? brief_text(value->constant()) : type_text(value));
  }

  int add_item(std::string_view kind, std::string_view label, std::string_view name, int within) {
    items_.push_back(Json::object().set("kind", kind).set("label", label).set("name", name).set("within", within));
    return static_cast<int>(items_.size()) - 1;
  }

  // A value of the earlier model is drawn as its partner, if it has one.
  int source_of(const Value* value) const {
    auto found = sources_.find(value);
    if (found == sources_.end() && value && matching_ && &value->graph().model() != &model_) {
      found = sources_.find(matching_->partner(*value));
    }
    return found == sources_.end() ? -1 : found->second;
  }

  void add_edge(const Value* value, int reader) {
    if (source_of(value) < 0) return;
    Json edge = Json::object();
    edge.set("from", source_of(value)).set("to", reader).set("name", value->name).set("type", type_text(value));
    edges_.push(std::move(edge));
  }

  void add_port(std::string_view kind, const std::string& name, const Value* value, int within) {
    const int item = add_item(kind, name, name, within);
    items_[item].set("details", Json::array().push(Json::array().push(kind).push(value_text(value))));
    if (kind == "input") sources_[value] = item;
    if (kind == "output") add_edge(value, item);
  }

  void add_graph(const Graph& graph, int within) {
    graph_items_[&graph] = within;
    for (const Value* input : graph.true_inputs()) add_port("input", input->name, input, within);
    for (const Node& node : graph.nodes()) {
      if (!is_weight_node(node)) add_node(node, within);
    }
    for (int i = 0; i < graph.output_count(); ++i) add_port("output", graph.port(i).name, graph.output(i), within);
  }

  Json details_of(const Node& node, const Change* change) const {
    Json details = Json::array();
    const auto add = [&](std::string_view key, const std::string& text) {
      details.push(Json::array().push(key).push(text));
    };
    for (size_t i = 0; change && i < change->details.size(); ++i) add("change", change->details[i]);
    for (const Attribute& attribute : node.attributes()) add(attribute.name, brief_text(attribute));
    for (const Value* input : node.inputs()) add("input", value_text(input));
    for (const Value* output : node.outputs()) add("output", value_text(output));
    return details;
  }

  void add_node(const Node& node, int within) {
    const int item = add_item("node", node.op_type(), node.name, within);
    const auto mark = marks_.find(&node);
    const Change* change = mark == marks_.end() ? nullptr : mark->second;
    items_[item].set("details", details_of(node, change));
    if (change) items_[item].set("mark", name_of(change->kind));
    node_items_[&node] = item;
    for (const Value* input : node.inputs()) add_edge(input, item);
    for (const Attribute& attribute : node.attributes()) {
      for (const Graph* body : attribute.graphs()) add_graph(*body, add_item("body", attribute.name, "", item));
    }
    Json results = Json::array();
    for (const Value* output : node.outputs()) {
      if (!output) continue;
      sources_[output] = item;
      // The names of an earlier model may mean other values now.
      if (&node.graph().model() == &model_) results.push(output->name);
    }
    items_[item].set("results", std::move(results));
  }

  // Each is joined to what it read, and to the nodes that read it and are still there.
  void add_removed_nodes(const Matching& matching) {
    for (const auto& [before, after] : matching.graphs()) {
      for (const Node& node : before->nodes()) {
        const Node* partner = matching.partner(node);
        if (!partner && !is_weight_node(node)) add_node(node, graph_items_.at(after));
        for (const Value* input : partner ? node.inputs() : Values()) {
          if (input && input->producer() && node_items_.contains(input->producer()))
            add_edge(input, node_items_.at(partner));
        }
      }
    }
  }

  const Model& model_;
  Facts facts_;
  std::optional<Facts> earlier_facts_;
  std::optional<Matching> matching_;
  std::vector<LocatedChange> changes_;
  std::unordered_map<const Node*, const Change*> marks_;
  std::unordered_map<const Value*, int> sources_;
  std::unordered_map<const Node*, int> node_items_;
  std::unordered_map<const Graph*, int> graph_items_;
  std::vector<Json> items_;
  Json edges_ = Json::array();
};

}  // namespace

Json describe_drawing(const Model& model, const Model* earlier) { return Drawing(model, earlier).run(); }

}  // namespace onnxc::core
