// Names the dimensions, repairs and proves the nodes in order, and then infers the result at other sizes to find sizes
// that follow the dimensions in ways that do not agree.
#include "edit/dynamic/dynamic.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "cut/boundary.h"
#include "cut/lookup.h"
#include "cut/surgery.h"
#include "edit/declarations.h"
#include "edit/dynamic/trace.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/inline.h"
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

// What held before the dimensions were freed.
struct Baseline {
  std::unordered_set<const Node*> clashing;
  FormerShapes shapes;
};

Baseline measure_baseline(const Model& model) {
  Facts facts(model);
  facts.infer_model();
  Baseline baseline;
  for (const Contradiction& clash : facts.contradictions()) baseline.clashing.insert(clash.node);
  for (const Value* value : values_defined_under(model.graph())) {
    if (!facts.of(value).shape) continue;
    Ints& dims = baseline.shapes[value];
    for (const Expr size : *facts.of(value).shape) dims.push_back(size.constant().value_or(-1));
  }
  return baseline;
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
  return diagnose(node, cat("this node prevents a dynamic size: ", reason));
}

// What follows a hindrance was never repaired, so only an earlier clash says more than the hindrance does.
void require_no_clash(const Model& model, const std::vector<FreedAxis>& axes,
                      const std::unordered_set<const Node*>& excused, const std::optional<Hindrance>& hindrance) {
  const auto outermost = [&](const Node* node) {
    while (node->graph().owner()) node = node->graph().owner();
    return node;
  };
  for (const Contradiction& clash : contradictions_at_other_sizes(model, axes)) {
    if (excused.contains(clash.node)) continue;
    if (hindrance && !outermost(clash.node)->comes_before(*outermost(hindrance->node))) break;
    Diagnostic problem = prevented_by(*clash.node, cat("at another size, ", clash.diagnostic.message));
    problem.notes.insert(problem.notes.begin(), clash.diagnostic.notes.begin(), clash.diagnostic.notes.end());
    throw Error(problem);
  }
  if (hindrance) throw Error(prevented_by(*hindrance->node, hindrance->reason));
}

// An output that was folded to a constant has lost its tie to the dimension, and only its size still shows it.
void require_no_constant_output(const Model& model, const Trace& trace, const std::vector<FreedAxis>& axes) {
  const Graph& graph = model.graph();
  std::unordered_set<const Value*> varying(graph.inputs().begin(), graph.inputs().end());
  for (const Node& node : graph.nodes()) {
    const Values read = values_read_by(node);
    if (std::any_of(read.begin(), read.end(), [&](const Value* value) { return varying.contains(value); }))
      varying.insert(node.outputs().begin(), node.outputs().end());
  }
  for (const Value* output : graph.outputs()) {
    const Shape shape = varying.contains(output) ? Shape() : trace.sizes_in(output);
    for (const FreedAxis& freed : axes) {
      if (freed.size < 2 || std::find(shape.begin(), shape.end(), freed.size) == shape.end()) continue;
      const std::string reason = cat("the output ", quote(output->name), " is a constant with an axis of size ",
                                     freed.size, ", which may stand for ", freed.name);
      throw Error(output->producer() ? prevented_by(*output->producer(), reason)
                                     : diagnose(model, cat("a weight prevents a dynamic size: ", reason)));
    }
  }
}

// Only the trace knows that freed axes of one name are one size, so inference alone would leave these sizes unnamed.
void name_freed_output_sizes(Graph& graph, const Trace& trace) {
  for (int i = 0; i < graph.output_count(); ++i) {
    const Fact& fact = trace.fact(graph.output(i));
    Port& port = graph.port(i);
    if (!fact.shape || !port.declared_type() || !port.declared_type()->dims) continue;
    Type type = *port.declared_type();
    const std::vector<Dim> proved = *to_type(fact).dims;
    for (size_t axis = 0; type.dims->size() == proved.size() && axis < proved.size(); ++axis) {
      if (trace.is_freed((*fact.shape)[axis])) (*type.dims)[axis].name = proved[axis].name;
    }
    port.declared = declare(std::move(type), port.declared);
  }
}

std::optional<Hindrance> repair_model(Model& model, const std::vector<FreedAxis>& axes, const Baseline& baseline,
                                      std::vector<Diagnostic>& warnings) {
  Trace trace(model, axes, baseline.shapes);
  try {
    repair_graph(trace, model.graph());
  } catch (const Hindrance& hindrance) {
    return hindrance;
  }
  require_no_constant_output(model, trace, axes);
  name_freed_output_sizes(model.graph(), trace);
  for (const Value* output : model.graph().outputs()) {
    for (int axis = 0; trace.first_guess && axis < trace.fact(output).rank().value_or(0); ++axis) {
      const Factors factors = trace.factors(output, axis);
      if (factors.size() < 2 || !trace.has_batch(factors)) continue;
      const std::string message =
          cat("a size of 1 leaves open where the samples go in this node's result, so the output ", quote(output->name),
              " has them in axis ", axis, ", the likeliest");
      warnings.push_back(diagnose(*trace.first_guess, message, Severity::warning));
    }
  }
  return std::nullopt;
}

}  // namespace

void make_dynamic(Model& model, const std::vector<DynamicAxis>& axes, std::vector<Diagnostic>& warnings) {
  std::vector<FreedAxis> freed = find_axes(model, axes);
  require_one_size_per_name(model, freed);
  // Each call may need other repairs, so the bodies are repaired where they are called.
  if (std::any_of(freed.begin(), freed.end(), [](const FreedAxis& axis) { return axis.size >= 0; }))
    inline_functions(model, [](const Function&) { return true; });
  const std::unordered_set<const Node*> spared = nodes_kept_for_effects(model.graph());
  const Baseline baseline = measure_baseline(model);
  for (const FreedAxis& axis : freed) name_axis(model, axis);
  std::erase_if(freed, [](const FreedAxis& axis) { return axis.size < 0 || axis.size > kMaxDimension; });
  if (freed.empty()) return;

  // Any size that the model declares behind its inputs may have been the fixed one.
  change_inner_declared_types(model, blank_sizes);
  require_no_clash(model, freed, baseline.clashing, repair_model(model, freed, baseline, warnings));
  erase_unused(model.graph(), spared);
  redeclare_after_edits(model);
}

}  // namespace onnxc::core
