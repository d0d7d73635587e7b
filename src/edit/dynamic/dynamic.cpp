// Names the dimensions, repairs the nodes in order, and then infers the result at other sizes to find what still
// clashes.
#include "edit/dynamic/dynamic.h"

#include <algorithm>
#include <map>

#include "cut/lookup.h"
#include "cut/surgery.h"
#include "edit/declarations.h"
#include "edit/dynamic/trace.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

const std::vector<Dim>* declared_dims(const Value& input) {
  return input.declared_type() && input.declared_type()->dims ? &*input.declared_type()->dims : nullptr;
}

void declare_dim(Value& input, int axis, Dim dim) {
  Type type = *input.declared_type();
  dim.extras = (*type.dims)[axis].extras;
  (*type.dims)[axis] = std::move(dim);
  input.declared = declare(std::move(type), input.declared);
}

// The size is -1 for an axis that is dynamic already.
std::vector<FreedAxis> find_axes(const Model& model, const std::vector<DynamicAxis>& requests) {
  std::vector<FreedAxis> axes;
  for (const DynamicAxis& request : requests) {
    if (request.name.empty() || request.name == "?") throw UsageError("a dynamic dimension needs a name");
    const bool is_all = request.input == "*";
    const size_t earlier = axes.size();
    for (Value* input : is_all ? model.graph().true_inputs() : Values{find_model_input(model, request.input)}) {
      const std::vector<Dim>* dims = declared_dims(*input);
      const auto axis = dims ? normalize_axis(request.axis, static_cast<int>(dims->size())) : std::nullopt;
      if (!axis || (is_all && input->is_initializer())) continue;
      axes.push_back({input, *axis, (*dims)[*axis].size.value_or(-1), request.name});
    }
    if (axes.size() == earlier)
      throw Error(diagnose(model, cat("the input ", quote(request.input), " has no axis ", request.axis)));
  }
  return axes;
}

void require_one_size_per_name(const Model& model, const std::vector<FreedAxis>& axes) {
  std::map<std::string, int64_t> sizes;
  for (const FreedAxis& freed : axes) {
    const int64_t size = freed.size < 0 ? freed.size : sizes.try_emplace(freed.name, freed.size).first->second;
    if (size == freed.size) continue;
    throw Error(
        diagnose(model, cat(quote(freed.name), " cannot name both a size of ", size, " and one of ", freed.size)));
  }
}

void name_axis(Model& model, const FreedAxis& freed) {
  const std::optional<std::string> old = (*declared_dims(*freed.input))[freed.axis].name;
  declare_dim(*freed.input, freed.axis, Dim::named(freed.name));
  if (!old || old->empty() || old == "?") return;
  change_declared_types(model, [&](Type& type) {
    for (size_t i = 0; type.dims && i < type.dims->size(); ++i) {
      if ((*type.dims)[i].name == old) (*type.dims)[i].name = freed.name;
    }
  });
}

void blank_sizes(Type& type) {
  if (type.dims) type.dims.emplace(type.dims->size());
  if (!type.inner) return;
  Type inner = *type.inner;
  blank_sizes(inner);
  type.inner = std::make_shared<const Type>(std::move(inner));
}

// Any size that the model declares behind its inputs may have been the fixed one.
void forget_declared_sizes(Model& model) {
  std::vector<DeclarationPtr> kept;
  for (const Value* input : model.graph().inputs()) kept.push_back(input->declared);
  change_declared_types(model, blank_sizes);
  for (size_t i = 0; i < kept.size(); ++i) model.graph().inputs()[i]->declared = kept[i];
}

// What held before the dimensions were freed.
struct Baseline {
  std::unordered_set<const Node*> clashing;
  std::unordered_set<const Value*> steady_states;  // Inputs of Loop and Scan bodies that keep their first shape.
};

// For an input of a body that is carried from one iteration to the next; otherwise another value, or null.
const Value* initial_value(const Graph& body, size_t input) {
  const bool is_loop = body.owner() && (body.owner()->is(Op::Loop) ? input >= 2 : body.owner()->is(Op::Scan));
  return is_loop ? body.owner()->input(static_cast<int>(input)) : nullptr;
}

Baseline measure_baseline(const Model& model) {
  Facts facts(model);
  facts.infer_model();
  Baseline baseline;
  for (const Contradiction& clash : facts.contradictions()) baseline.clashing.insert(clash.node);
  for_each_graph(model.graph(), [&](const Graph& body) {
    for (size_t i = 0; i < body.inputs().size(); ++i) {
      const Value *state = body.inputs()[i], *initial = initial_value(body, i);
      if (initial && facts.of(initial).shape && facts.of(initial).shape == facts.of(state).shape)
        baseline.steady_states.insert(state);
    }
  });
  return baseline;
}

void repair_graph(Trace& trace, Graph& graph, const Baseline& baseline) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (baseline.steady_states.contains(graph.inputs()[i]))
      trace.assume_steady(graph.inputs()[i], initial_value(graph, i));
    trace.note_sizes(graph.inputs()[i]);
  }
  for (Node& node : graph.nodes()) {
    if (node.has_subgraphs()) trace.infer_bodies(node);
    for (Graph* body : node.subgraphs()) repair_graph(trace, *body, baseline);
    trace.set_position(node);
    repair_reshape(trace, node);
    repair_sizes(trace, node);
    repair_positions(trace, node);
    repair_operands(trace, node);
    trace.advance(node);
  }
}

// Each name gets another multiple of its former size, so that sizes which had to be even, say, still are.
std::vector<Contradiction> contradictions_at_other_sizes(const Model& model, const std::vector<FreedAxis>& axes) {
  std::map<std::string, int64_t> multiples;
  for (const FreedAxis& freed : axes) {
    const int64_t multiple = multiples.try_emplace(freed.name, std::ssize(multiples) + 2).first->second;
    declare_dim(*freed.input, freed.axis, Dim::of(multiple * std::max<int64_t>(freed.size, 1)));
  }
  Facts facts(model);
  facts.infer_model();
  for (const FreedAxis& freed : axes) declare_dim(*freed.input, freed.axis, Dim::named(freed.name));
  return facts.contradictions();
}

Diagnostic prevented_by(const Node& node, const std::string& reason) {
  Diagnostic problem = diagnose(node, cat("this node prevents a dynamic size: ", reason));
  if (node.callee()) problem.notes.emplace_back("constants inside functions are not traced; inline them first");
  return problem;
}

// What follows an obstacle was never repaired, so only an earlier clash says more than the obstacle does.
void require_no_clash(const Model& model, const std::vector<FreedAxis>& axes,
                      const std::unordered_set<const Node*>& excused, const std::optional<Obstacle>& obstacle) {
  const auto outermost = [&](const Node* node) {
    while (node->graph().owner()) node = node->graph().owner();
    return node;
  };
  for (const Contradiction& clash : contradictions_at_other_sizes(model, axes)) {
    if (excused.contains(clash.node)) continue;
    if (obstacle && !outermost(clash.node)->comes_before(*outermost(obstacle->node))) break;
    Diagnostic problem = prevented_by(*clash.node, cat("at another size, ", clash.diagnostic.message));
    problem.notes.insert(problem.notes.begin(), clash.diagnostic.notes.begin(), clash.diagnostic.notes.end());
    throw Error(problem);
  }
  if (obstacle) throw Error(prevented_by(*obstacle->node, obstacle->reason));
}

std::optional<Obstacle> repair_model(Model& model, const std::vector<FreedAxis>& axes, const Baseline& baseline,
                                     std::vector<Diagnostic>& warnings) {
  Trace trace(model, axes);
  try {
    repair_graph(trace, model.graph(), baseline);
  } catch (const Obstacle& obstacle) {
    return obstacle;
  }
  if (trace.first_guess) {
    const char* message =
        "a size of 1 leaves open where it goes in this node's result, and the likeliest axis was taken";
    warnings.push_back(
        diagnose(*trace.first_guess, cat(message, "; check the results at another size"), Severity::warning));
  }
  return std::nullopt;
}

}  // namespace

void make_dynamic(Model& model, const std::vector<DynamicAxis>& axes, std::vector<Diagnostic>& warnings) {
  std::vector<FreedAxis> freed = find_axes(model, axes);
  require_one_size_per_name(model, freed);
  const Baseline baseline = measure_baseline(model);
  for (const FreedAxis& axis : freed) name_axis(model, axis);
  std::erase_if(freed, [](const FreedAxis& axis) { return axis.size < 0 || axis.size > kMaxDimension; });
  if (freed.empty()) return;

  forget_declared_sizes(model);
  require_no_clash(model, freed, baseline.clashing, repair_model(model, freed, baseline, warnings));
  erase_unused(model.graph());
  redeclare_after_edits(model);
}

}  // namespace onnxc::core
