// The read-only handles.
#include "onnxc/graph_view.h"

#include <algorithm>

#include "api/document.h"
#include "api/model_access.h"
#include "cut/lift.h"
#include "cut/lookup.h"
#include "ir/locate.h"
#include "support/text.h"

namespace onnxc {
namespace {

template <class Targets>
auto handles_of(core::Document& document, const Targets& targets) {
  std::vector<decltype(document.handle(targets.front()))> handles;
  handles.reserve(targets.size());
  for (auto* target : targets) {
    if (target) handles.push_back(document.handle(target));
  }
  return handles;
}

std::vector<std::optional<ValueView>> operand_handles(core::Document& document, const core::Values& values) {
  std::vector<std::optional<ValueView>> handles(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]) handles[i] = document.handle(values[i]);
  }
  return handles;
}

// Worked out at each call, as the graph may have been edited since the last.
core::View current_view(core::Document& document, const GraphView& graph,
                        const std::optional<std::vector<core::Node*>>& subset) {
  core::Graph& target = document.target(graph);
  if (!subset) return core::view_of_graph(target);
  for (const core::Node* node : *subset) document.target(document.handle(node));
  return core::view_of_nodes(target, *subset);
}

}  // namespace

std::string ValueView::name() const { return handle_.document->target(*this).name; }

std::string ValueView::type() const {
  return to_string(handle_.document->types().type(&handle_.document->target(*this)));
}

int ValueView::element_type() const {
  const core::Type type = handle_.document->types().type(&handle_.document->target(*this));
  return type.kind == core::TypeKind::map ? 0 : static_cast<int>(type.elem);
}

std::optional<std::vector<Dimension>> ValueView::shape() const {
  const core::Type type = handle_.document->types().type(&handle_.document->target(*this));
  if (!type.dims) return std::nullopt;
  std::vector<Dimension> shape(type.dims->size());
  for (size_t i = 0; i < shape.size(); ++i) {
    const core::Dim& dim = (*type.dims)[i];
    if (dim.size && *dim.size >= 0) shape[i] = *dim.size;
    if (core::has_name(dim)) shape[i] = *dim.name;
  }
  return shape;
}

GraphView ValueView::graph() const { return handle_.document->handle(&handle_.document->target(*this).graph()); }

std::optional<NodeView> ValueView::producer() const {
  const core::Node* producer = handle_.document->target(*this).producer();
  return producer ? std::optional(handle_.document->handle(producer)) : std::nullopt;
}

std::vector<NodeView> ValueView::readers() const {
  std::vector<const core::Node*> readers;
  for (const core::Use& use : handle_.document->target(*this).uses()) {
    if (!use.user().is(core::Op::Return)) readers.push_back(&use.user());
  }
  std::sort(readers.begin(), readers.end(), [](const core::Node* a, const core::Node* b) { return a->id() < b->id(); });
  readers.erase(std::unique(readers.begin(), readers.end()), readers.end());
  return handles_of(*handle_.document, readers);
}

bool ValueView::is_input() const {
  const core::Value& value = handle_.document->target(*this);
  return value.is_input() && !core::is_weight(value);
}

bool ValueView::is_output() const { return core::is_returned(handle_.document->target(*this)); }
bool ValueView::is_constant() const { return core::is_weight(handle_.document->target(*this)); }

std::optional<TensorView> ValueView::tensor() const {
  const core::Value& value = handle_.document->target(*this);
  const core::Tensor tensor = value.is_initializer() ? value.initializer() : value.constant();
  return tensor ? std::optional(core::view_of_tensor(tensor)) : std::nullopt;
}

bool ValueView::is_erased() const { return core::has_been_erased(*handle_.target); }
size_t ValueView::hash() const { return handle_.target->id(); }

std::string NodeView::name() const { return handle_.document->target(*this).name; }
std::string NodeView::op_type() const { return std::string(handle_.document->target(*this).op_type()); }
std::string NodeView::domain() const { return std::string(handle_.document->target(*this).domain()); }

std::vector<std::optional<ValueView>> NodeView::inputs() const {
  return operand_handles(*handle_.document, handle_.document->target(*this).inputs());
}

std::vector<std::optional<ValueView>> NodeView::outputs() const {
  return operand_handles(*handle_.document, handle_.document->target(*this).outputs());
}

std::vector<std::string> NodeView::attribute_names() const {
  std::vector<std::string> names;
  for (const core::Attribute& attribute : handle_.document->target(*this).attributes()) names.push_back(attribute.name);
  return names;
}

AttributeValue NodeView::attribute(const std::string& name) const {
  const core::Attribute* found = handle_.document->target(*this).attribute(name);
  if (!found || !found->reference.empty()) return {};
  if (found->tensor()) return core::view_of_tensor(found->tensor());
  if (found->graph()) return handle_.document->handle(found->graph());
  switch (found->kind) {
    case core::AttrKind::integer:
      return found->integer();
    case core::AttrKind::real:
      return double{found->real()};
    case core::AttrKind::string:
      return found->string();
    case core::AttrKind::integers:
      return found->integers().to_vector();
    case core::AttrKind::reals:
      return std::vector<double>(found->reals().begin(), found->reals().end());
    case core::AttrKind::strings:
      return found->strings();
    default:
      return {};
  }
}

std::vector<GraphView> NodeView::bodies() const {
  return handles_of(*handle_.document, handle_.document->target(*this).subgraphs());
}
GraphView NodeView::graph() const { return handle_.document->handle(&handle_.document->target(*this).graph()); }
bool NodeView::is_erased() const { return handle_.target->is_erased(); }
size_t NodeView::hash() const { return handle_.target->id(); }

GraphView::GraphView(const Model& model)
    : handle_(std::make_shared<core::Document>(model), &core::ModelAccess::read(model).graph()) {}

GraphView GraphView::body(const std::string& node) const {
  return handle_.document->handle(&core::find_body(handle_.document->target(*this), node));
}

GraphView GraphView::subset(const std::vector<NodeView>& nodes) const {
  const core::Graph& graph = handle_.document->target(*this);
  GraphView part(handle_);
  part.subset_.emplace();
  for (const NodeView& node : nodes) {
    core::Node* member = part.subset_->emplace_back(&handle_.document->target(node));
    if (&member->graph() != &graph) throw UsageError(core::cat(core::path_of(*member), " is in another graph"));
  }
  return part;
}

ValueView GraphView::value(const std::string& name) const {
  core::Graph& graph = handle_.document->target(*this);
  core::Value* found = core::find_value(graph, name);
  return handle_.document->handle(found ? found : core::ValueNames(graph).at(name));
}

std::string GraphView::name() const { return handle_.document->target(*this).name; }

std::optional<NodeView> GraphView::owner() const {
  const core::Node* owner = handle_.document->target(*this).owner();
  return owner ? std::optional(handle_.document->handle(owner)) : std::nullopt;
}

std::vector<NodeView> GraphView::nodes() const {
  return handles_of(*handle_.document, current_view(*handle_.document, *this, subset_).nodes);
}
std::vector<ValueView> GraphView::inputs() const {
  return handles_of(*handle_.document, current_view(*handle_.document, *this, subset_).inputs);
}
std::vector<ValueView> GraphView::outputs() const {
  return handles_of(*handle_.document, current_view(*handle_.document, *this, subset_).outputs);
}

std::vector<ValueView> GraphView::initializers() const {
  return handles_of(*handle_.document, current_view(*handle_.document, *this, subset_).initializers);
}

std::vector<ValueView> GraphView::outer_values() const {
  return handles_of(*handle_.document, current_view(*handle_.document, *this, subset_).outer_values);
}

std::string GraphView::to_graph(bool include_initializers, bool include_outer_scope) const {
  core::Document& document = *handle_.document;
  return core::serialize_view(current_view(document, *this, subset_), document.types(), include_initializers,
                              include_outer_scope);
}

Model GraphView::to_model() const {
  core::Document& document = *handle_.document;
  std::vector<Diagnostic> warnings;
  std::shared_ptr<core::Model> model =
      core::lift_model(current_view(document, *this, subset_), document.types(), warnings);
  return core::ModelAccess::wrap(std::move(model), std::move(warnings));
}

}  // namespace onnxc
