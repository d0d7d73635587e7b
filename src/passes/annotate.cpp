// Merges facts with what a file already declares.
#include "passes/annotate.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "ir/walk.h"
#include "rewrite/failing_bodies.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool is_complete_type(const Fact& fact) {
  if (fact.is_tensor()) return fact.elem != ElemType::undefined;
  return fact.inner && is_complete_type(*fact.inner);
}

// "unk__12" and "Addoutput_dim_0" are how exporters write "unknown".
bool is_exporter_placeholder(const std::string& name) {
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem == "unk__" || (stem != name && stem.ends_with("_dim_"));
}

// The first of a body's outputs that its Loop stacks; past the end for other graphs.
int first_stacked_output(const Graph& graph) {
  const Node* owner = graph.owner();
  return owner && owner->is(Op::Loop) ? std::max(owner->input_count() - 1, 1) : graph.output_count();
}

std::string declared_rows(const Graph& graph) {
  std::string rows;
  for (int i = first_stacked_output(graph); i < graph.output_count(); ++i) {
    if (const Type* type = graph.port(i).declared_type()) rows += to_string(*type);
  }
  return rows;
}

// ONNX's inference goes on past a node that must fail, and may then find other sizes than we do.
void drop_new_sizes(Type& type, const Type& earlier) {
  for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
    const bool had_it = earlier.dims && earlier.dims->size() == type.dims->size() &&
                        (*earlier.dims)[axis].size == (*type.dims)[axis].size;
    if (!had_it) (*type.dims)[axis].size.reset();
  }
}

void forget_rank(DeclarationPtr& declared) {
  if (!declared || !declared->type || !declared->type->dims) return;
  Type type = *declared->type;
  type.dims.reset();
  declared = declare(std::move(type), declared);
}

// What a declaration is for, which decides how much of it stays where inference knows less.
enum class Role : uint8_t {
  hint,       // Often stale.
  scanned,    // Of a Scan's body. A runtime allocates the Scan's results by its numbers.
  interface,  // An output of the model: the user's word.
};

Role role_at_border(const Graph& graph) {
  return !graph.owner() ? Role::interface : graph.owner()->is(Op::Scan) ? Role::scanned : Role::hint;
}

// Which results of nodes get a fresh declaration.
enum class Reach : uint8_t { all, declared, declared_with_shape };

class Annotator {
 public:
  Annotator(const Model& model, const Facts& facts, FrozenNodes frozen = {})
      : facts_(facts), frozen_(std::move(frozen)) {
    for (const Value* input : model.graph().true_inputs()) {
      const Type* type = input->declared_type();
      const std::optional<Shape>& shape = facts.of(input).shape;
      for (size_t axis = 0; type && type->dims && shape && axis < shape->size(); ++axis) {
        const Dim& dim = (*type->dims)[axis];
        if (has_name(dim)) input_dims_.try_emplace(*dim.name, (*shape)[axis]);
      }
    }
  }

  void annotate(Graph& graph) const {
    update_values(graph, Reach::all);
    annotate_outputs(graph);
  }

  void annotate_outputs(Graph& graph) const {
    for (int i = 0; i < graph.output_count(); ++i) update_output(graph, i, true);
  }

  void refresh(Graph& graph, bool sizes_were_bound) const {
    if (graph.owner() && frozen_.contains(*graph.owner())) return;
    // In the order of definition, declarations come out the same whichever nodes are new.
    for (const Node& node : graph.nodes()) {
      for (Value* output : node.outputs()) {
        if (output) output->declared_order = UINT32_MAX;
      }
    }
    // A new shape changes which kernels a runtime picks, at times for the worse, so it is added only on request.
    update_values(graph, sizes_were_bound ? Reach::declared : Reach::declared_with_shape);
    // Beside a node that must fail, our facts and ONNX's may differ, so nothing is added there.
    const bool adds = !is_under_frozen_node(graph);
    for (int i = 0; i < graph.output_count(); ++i) {
      if (adds || graph.port(i).declared_type()) update_output(graph, i, adds && (graph.owner() || sizes_were_bound));
    }
  }

 private:
  bool is_under_frozen_node(const Graph& graph) const {
    return graph.owner() && (frozen_.contains(*graph.owner()) || is_under_frozen_node(*graph.parent()));
  }

  bool reaches(Reach reach, const Value& value) const {
    if (!value.declared) return reach == Reach::all;
    const Type* type = value.declared_type();
    if (reach != Reach::declared_with_shape || !type || type->dims) return true;
    // A stale type is replaced all the same.
    const Fact& fact = facts_.of(&value);
    return !fact.is_tensor() || !same_kind_of_type(*type, fact);
  }

  void update_values(Graph& graph, Reach reach) const {
    graph.stray_declarations.clear();
    for (Value* input : graph.owner() ? graph.true_inputs() : Values())
      update(input->declared, input, role_at_border(graph));
    for (Value* value : graph.initializers()) {
      if (value->declared && !value->is_input() && value->initializer()) update(value->declared, value, Role::hint);
    }
    for (const Node& node : graph.nodes()) {
      if (frozen_.contains(node)) continue;
      for (Value* output : node.outputs()) {
        if (output && reaches(reach, *output)) update(output->declared, output, Role::hint);
      }
    }
  }

  void update_output(Graph& graph, int i, bool refine) const {
    Value* output = graph.output(i);
    if (!output) return;
    Port& port = graph.port(i);
    const Type* written = port.declared_type();
    // After no trips, some runtimes take the shape of a stacked output from this declaration.
    if (written && i >= first_stacked_output(graph)) refine = false;
    // A false declaration that control flow hid from ONNX's inference would make the simpler graph invalid.
    if (written && !agrees(*written, facts_.of(output))) refine = true;
    if (refine || !written) update(port.declared, output, role_at_border(graph));
    // So would the rank of a Loop's state that may change it. A runtime has no use for that declaration.
    const bool is_state = graph.owner() && graph.owner()->is(Op::Loop) && i > 0 && i < first_stacked_output(graph);
    if (is_state && facts_.of(output).is_tensor() && !facts_.of(output).shape) forget_rank(port.declared);
    const bool repeats_port = port.declared_type() && (port.declared_type()->dims || !output->declared_type());
    if (repeats_port && output->producer() && &output->graph() == &graph) output->declared = nullptr;
  }

  bool keeps(const Dim& written, const Dim& inferred, Expr size, Role role) const {
    if (inferred.size) return false;
    if (!has_name(written)) return role != Role::hint && !inferred.name && written.size.value_or(-1) >= 0;
    const bool is_interface = role == Role::interface;
    const auto input = input_dims_.find(*written.name);
    if (input != input_dims_.end()) return input->second == size || (is_interface && !inferred.name);
    return !inferred.name || (is_interface && !is_exporter_placeholder(*written.name));
  }

  Type merged(const Type& written, const Fact& fact, Role role) const {
    Type type = written;
    if (written.inner && fact.inner) {
      type.inner = std::make_shared<const Type>(merged(*written.inner, *fact.inner, role));
    }
    if (!fact.shape) return type;
    std::vector<Dim> dims = to_type(fact).dims.value_or(std::vector<Dim>());
    for (size_t axis = 0; written.dims && written.dims->size() == dims.size() && axis < dims.size(); ++axis) {
      const Dim& old = (*written.dims)[axis];
      if (keeps(old, dims[axis], (*fact.shape)[axis], role)) dims[axis] = old;
      dims[axis].extras = old.extras;
    }
    type.dims = std::move(dims);
    return type;
  }

  void update(DeclarationPtr& declared, const Value* value, Role role) const {
    const bool is_interface = role == Role::interface;
    const Fact& fact = facts_.of(value);
    if (!is_complete_type(fact)) return;
    const Type* written = declared && declared->type ? &*declared->type : nullptr;
    if (written && same_kind_of_type(*written, fact)) {
      Type type = merged(*written, fact, role);
      if (!frozen_.empty() && !is_interface) drop_new_sizes(type, *written);
      declared = declare(std::move(type), declared);
    } else if (!written || written->kind == TypeKind::unknown ||
               (!is_interface && written->kind != TypeKind::optional)) {
      declared = declare(to_type(fact), declared);
    }
  }

  const Facts& facts_;
  FrozenNodes frozen_;
  std::map<std::string, Expr> input_dims_;
};

std::string new_dim_name(const Value& input, size_t axis, std::set<std::string>& taken) {
  std::string name = cat(input.name, "_dim", axis);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) name.insert(0, "input_");
  while (!taken.insert(name).second) name += '_';
  return name;
}

}  // namespace

void name_input_dims(Model& model) {
  Values inputs = model.graph().true_inputs();
  erase_if(inputs, [](const Value* input) { return !input->declared_type() || !input->declared_type()->dims; });
  std::set<std::string> taken;
  for (const Value* input : inputs) {
    for (const Dim& dim : *input->declared_type()->dims) taken.insert(dim.name.value_or(""));
  }
  for (Value* input : inputs) {
    Type type = *input->declared_type();
    for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
      Dim& dim = (*type.dims)[axis];
      if (dim.size.value_or(-1) < 0 && !has_name(dim))
        dim = {std::nullopt, new_dim_name(*input, axis, taken), dim.extras};
    }
    input->declared = declare(std::move(type), input->declared);
  }
}

void annotate_shapes(Model& model, const Facts& facts) {
  const Annotator annotator(model, facts);
  for_each_graph(model.graph(), [&](Graph& graph) { annotator.annotate(graph); });
}

void annotate_outputs(Model& model, const Facts& facts) { Annotator(model, facts).annotate_outputs(model.graph()); }

bool refresh_declarations(FactCache& cache, bool sizes_were_bound) {
  Model& model = cache.model();
  model.graph().stray_declarations.clear();
  FrozenNodes frozen = nodes_behind_failures(cache);
  const Annotator annotator(model, cache.current(), std::move(frozen));
  bool rows_changed = false;
  for_each_graph(model.graph(), [&](Graph& graph) {
    const std::string earlier = declared_rows(graph);
    annotator.refresh(graph, sizes_were_bound);
    rows_changed |= declared_rows(graph) != earlier;
  });
  return rows_changed;
}

}  // namespace onnxc::core
