// Rewrites declared types.
#include "edit/declarations.h"

#include "cut/boundary.h"
#include "cut/joint.h"
#include "cut/lookup.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "rewrite/failing_bodies.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// What is proved wins. A name of the model's own for a size that varies is kept, unless it is that of an input's size.
Type corrected(Type proved, const Type* declared, const std::set<std::string>& input_dims) {
  if (!declared) return proved;
  if (!has_element_type(proved)) return *declared;
  if (proved.kind != declared->kind) return proved;
  if (proved.inner && declared->inner) {
    proved.inner = std::make_shared<const Type>(corrected(*proved.inner, declared->inner.get(), input_dims));
  }
  if (!proved.dims) proved.dims = declared->dims;
  if (!proved.dims || !declared->dims || proved.dims->size() != declared->dims->size()) return proved;
  for (size_t i = 0; i < proved.dims->size(); ++i) {
    Dim& dim = (*proved.dims)[i];
    const Dim& written = (*declared->dims)[i];
    if (dim.size ? written.size == dim.size : !dim.name || (written.name && !input_dims.contains(*written.name)))
      dim = written;
  }
  return proved;
}

void correct(DeclarationPtr& declared, const Fact& fact, const std::set<std::string>& input_dims) {
  const Type* written = declared && declared->type ? &*declared->type : nullptr;
  if (Type type = corrected(to_type(fact), written, input_dims); has_element_type(type))
    declared = declare(std::move(type), declared);
}

// Whether nothing but a declaration says what the node's results are.
bool is_opaque(const Node& node) { return node.is(Op::Other) && !node.callee(); }

}  // namespace

void change_declared_types(Model& model, const std::function<void(Type&)>& change) {
  const auto apply = [&](DeclarationPtr& declared) {
    if (!declared || !declared->type) return;
    Type type = *declared->type;
    change(type);
    declared = declare(std::move(type), declared);
  };
  for_each_graph(model.graph(), [&](Graph& graph) {
    for (Value* value : values_defined_in(graph)) apply(value->declared);
    for (int i = 0; i < graph.output_count(); ++i) apply(graph.port(i).declared);
  });
}

void change_inner_declared_types(Model& model, const std::function<void(Type&)>& change) {
  std::vector<DeclarationPtr> kept;
  for (const Value* input : model.graph().inputs()) kept.push_back(input->declared);
  change_declared_types(model, change);
  for (size_t i = 0; i < kept.size(); ++i) model.graph().inputs()[i]->declared = kept[i];
}

void redeclare_after_edits(Model& model) {
  std::set<std::string> input_dims;
  for (const Value* input : model.graph().inputs()) {
    if (input->declared_type()) collect_dim_names(*input->declared_type(), input_dims);
  }
  FactCache cache(model, {});
  const FrozenNodes frozen = nodes_behind_failures(cache);
  const Facts& facts = cache.current();
  const auto update = [&](DeclarationPtr& declared, const Value* value, bool is_inner) {
    const Node* source = value->is_input() ? value->graph().owner() : value->producer();
    const bool holds = declared && declared->type ? agrees(*declared->type, facts.of(value)) : is_inner;
    if (!(holds && source && frozen.contains(*source))) correct(declared, facts.of(value), input_dims);
  };
  for_each_graph(model.graph(), [&](Graph& graph) {
    for (int i = 0; i < graph.output_count(); ++i) {
      Port& port = graph.port(i);
      if (graph.output(i)) update(port.declared, graph.output(i), graph.owner() != nullptr);
      if (graph.owner() || port.declared_type()) continue;
      throw Error(diagnose(model, cat("the type of the output ", quote(port.name), " cannot be inferred")));
    }
    graph.stray_declarations.clear();
    for (Value* value : values_defined_in(graph)) {
      if (value->is_input()) {
        if (graph.owner() && value->declared_type()) update(value->declared, value, true);
      } else if (!value->producer() || !is_opaque(*value->producer())) {
        value->declared = nullptr;
      }
    }
  });
}

}  // namespace onnxc::core
