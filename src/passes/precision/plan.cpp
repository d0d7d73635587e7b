#include "passes/precision/plan.h"

#include <algorithm>

#include "ir/clone.h"
#include "ir/locate.h"
#include "passes/call_graph.h"
#include "passes/precision/thresholds.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The numbers that a value is known to hold: all of a constant, the nonzero ones of a sparse initializer, or those of
// an input's default.
Tensor stored_numbers(const Value& value) {
  if (value.sparse_initializer()) return value.sparse_initializer()->values;
  return value.initializer() ? value.initializer() : value.constant();
}

bool is_matrix(const Value& value) {
  const Ints dims = value.sparse_initializer() ? value.sparse_initializer()->dims : stored_numbers(value).dims();
  return std::count_if(dims.begin(), dims.end(), [](int64_t size) { return size > 1; }) >= 2;
}

}  // namespace

PrecisionPlan::PrecisionPlan(Model& model, const PrecisionOptions& options)
    : model_(model),
      options_(options),
      knowledge_(model, {}),
      pinned_(model.pinned_names.begin(), model.pinned_names.end()),
      kept_(options.keep_float.begin(), options.keep_float.end()) {
  callees_first(model);  // Refuses recursion.
  const Graph& graph = model.graph();
  knowledge_.learn(graph);
  for (const Value* input : graph.true_inputs()) {
    // An input with a default keeps its type, as the default may not fit.
    if (!is_float32(input)) continue;
    state(input).is_half = options.convert_io && !input->is_initializer();
    state(input).is_data = true;
  }
  plan_graph(graph);
  for (int i = 0; options.convert_io && i < graph.output_count(); ++i) {
    const Type* type = graph.port(i).declared_type();
    const bool is_default = graph.output(i)->is_input() && !is_half(graph.output(i));
    if (type && type->kind == TypeKind::tensor && type->elem == ElemType::float32 && !is_default)
      read_as_half(graph.return_node(), i);
  }
  narrow_constants();
}

bool PrecisionPlan::is_half(const Value* value) const {
  const auto found = states_.find(value);
  return found != states_.end() && found->second.is_half;
}

bool PrecisionPlan::reads_half(const Node& node, int position) const {
  const auto found = half_operands_.find(&node);
  return found != half_operands_.end() && found->second[position];
}

void PrecisionPlan::read_as_half(const Node& node, int position) {
  std::vector<bool>& operands = half_operands_[&node];
  operands.resize(node.input_count());
  operands[position] = true;
}

bool PrecisionPlan::is_float32(const Value* value) const {
  return is_half(value) || (knowledge_.of(value).is_tensor() && knowledge_.of(value).elem == ElemType::float32);
}

PrecisionPlan::State& PrecisionPlan::state(const Value* value) {
  const auto [entry, is_new] = states_.try_emplace(value);
  const Tensor numbers = is_new && value ? stored_numbers(*value) : Tensor();
  if (numbers && numbers.type() == ElemType::float32)
    entry->second = state_of_constant(*value, NumberRange::of(numbers));
  return entry->second;
}

void PrecisionPlan::warn_of_range(const Value& value, double largest, std::string_view fault, std::string_view nodes) {
  const std::string message = cat(quote(value.name), " reaches ", static_cast<float>(largest), ", which ", fault, ' ',
                                  to_string(options_.type), "; it stays float, and so do the nodes that ", nodes);
  warnings_.push_back(diagnose(model_, message, Severity::warning));
}

PrecisionPlan::State PrecisionPlan::state_of_constant(const Value& value, NumberRange range) {
  const Magnitude magnitude = range.magnitude_in(options_.type);
  const bool is_weight = is_matrix(value);
  if (magnitude == Magnitude::huge) warn_of_range(value, range.largest, "overflows", "it may overflow");
  // Only weights deserve a warning: an epsilon is meant to be this small.
  if (magnitude == Magnitude::delicate && is_weight) warn_of_range(value, range.largest, "underflows", "read it");
  if (magnitude != Magnitude::ordinary) return {.is_data = is_weight, .is_unfit = true, .magnitude = magnitude};
  if (!value.is_input()) constants_.push_back(&value);
  return {.is_data = is_weight, .has_tiny_element = !is_weight && range.loses_digits_in(options_.type)};
}

// A tiny element among ordinary ones is harmless in a sum. As a factor, it alone sets the size of its results.
Magnitude PrecisionPlan::operand_magnitude(const Node& node, int position) {
  const State& operand = state(node.input(position));
  const bool is_factor = node.is(Op::Mul) || node.is(Op::Div) || node.is(Op::Reciprocal);
  return is_factor && operand.has_tiny_element ? std::max(operand.magnitude, Magnitude::delicate) : operand.magnitude;
}

// Nothing bounds a wide integer: it may be a count, a position, or a sum of products as MatMulInteger's is.
Magnitude PrecisionPlan::magnitude_after_cast(const Value* source) {
  const ElemType type = knowledge_.of(source).elem;
  if (type == ElemType::float32) return state(source).magnitude;
  if (const Tensor known = knowledge_.constant(source)) return NumberRange::of(known).magnitude_in(options_.type);
  return is_integer(type) && bit_width(type) > 8 ? Magnitude::delicate : state(source).magnitude;
}

bool PrecisionPlan::is_kept(const Node& node) const {
  const auto is_named = [&](const Value* output) { return output && kept_.contains(output->name); };
  return !kept_.empty() && (kept_.contains(node.name) || kept_.contains(std::string(node.op_type())) ||
                            std::any_of(node.outputs().begin(), node.outputs().end(), is_named));
}

void PrecisionPlan::plan_graph(const Graph& graph) {
  if (!graph.owner()) before_thresholds_.merge(nodes_before_thresholds(graph, knowledge_));
  const bool keeps_graph = keeps_float_;
  for (Node& node : graph.nodes()) {
    if (node.is(Op::Constant) && node.output() && node.output()->constant()) continue;
    keeps_float_ = keeps_graph || is_kept(node);
    if (node.has_subgraphs()) plan_bodies(node);
    if (node.callee()) {
      plan_call(node);
    } else if (!node.has_subgraphs()) {
      plan_operator(node);
    }
  }
  keeps_float_ = keeps_graph;
}

// bfloat16 is for accelerators, of which the default group of runtimes has none, so only a single runtime is asked.
bool PrecisionPlan::runtime_lacks_half(const Node& node) const {
  if (options_.type == ElemType::bfloat16 && options_.target->is_group()) return false;
  const auto support = [&](ElemType type) {
    return options_.target->primary().support(node.op_name(), node.opset(), type);
  };
  return is_float32(node.input(0)) && runs(support(ElemType::float32)) && support(options_.type) == Support::none;
}

bool PrecisionPlan::may_narrow(const Node& node) {
  const Schema* cast = find_schema(Op::Cast, node.graph().opset());
  if (!cast || !cast->accepts_input(0, options_.type)) return false;
  if (keeps_float_ || needs_float(node) || before_thresholds_.contains(&node) || runtime_lacks_half(node)) return false;
  for (const Value* output : node.outputs()) {
    if (output && pinned_.contains(output->name)) return false;
  }
  const auto is_half_or_weight = [&](const Value* input) {
    return is_half(input) || (state(input).is_data && input->constant());
  };
  if (only_moves_elements(node.op()) && std::none_of(node.inputs().begin(), node.inputs().end(), is_half_or_weight))
    return false;
  const Magnitude limit = is_heavy(node) ? Magnitude::delicate : Magnitude::ordinary;
  for (int i = 0; i < node.input_count(); ++i) {
    if (state(node.input(i)).is_unfit || operand_magnitude(node, i) > limit) return false;
  }
  return true;
}

// The inputs and outputs whose type variables can go from float to half. None if the node cannot be narrowed.
PrecisionPlan::HalfPositions PrecisionPlan::half_positions(const Node& node, const Schema& schema) const {
  std::vector<bool> narrowed(schema.constraints.size());
  for (int i = 0; i < node.input_count(); ++i) {
    if (!node.input(i)) continue;
    const Fact& fact = knowledge_.of(node.input(i));
    if (!schema.input(i) || (!is_float32(node.input(i)) && (!fact.is_tensor() || fact.elem == ElemType::undefined)))
      return {};
    if (is_float32(node.input(i)) && !is_control_input(node.op(), i) && schema.accepts_input(i, options_.type))
      narrowed[schema.input(i)->constraint] = true;
  }
  HalfPositions half;
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i) && narrowed[schema.input(i)->constraint]) half.inputs.insert(i);
  }
  // Where an attribute sets the type of the result, or it is a sequence, the operands do not decide.
  for (int i = 0; i < node.output_count(); ++i) {
    if (!node.output(i)) continue;
    if (!schema.output(i) || !knowledge_.of(node.output(i)).is_tensor()) return {};
    if (narrowed[schema.output(i)->constraint]) half.outputs.insert(i);
  }
  return is_float32(node.output()) && !half.outputs.contains(0) ? HalfPositions() : half;
}

PrecisionPlan::HalfPositions PrecisionPlan::half_positions(const Node& node) const {
  if (const Schema* schema = schema_of(node)) return half_positions(node, *schema);
  if (options_.type != ElemType::float16 || !is_extension_with_float16(node)) return {};
  HalfPositions half;
  for (const bool of_inputs : {true, false}) {
    const Values& values = of_inputs ? node.inputs() : node.outputs();
    for (int i = 0; i < std::ssize(values); ++i) {
      if (values[i] && knowledge_.of(values[i]).elem == ElemType::undefined) return {};
      if (values[i] && is_float32(values[i])) (of_inputs ? half.inputs : half.outputs).insert(i);
    }
  }
  return half;
}

PrecisionPlan::State PrecisionPlan::state_of_result(const Node& node) {
  const bool is_known = schema_of(node) || is_extension_with_float16(node);
  State result{.is_data = !is_known};
  std::vector<Magnitude> magnitudes;
  for (int i = 0; i < node.input_count(); ++i) {
    magnitudes.push_back(operand_magnitude(node, i));
    result.is_data |= state(node.input(i)).is_data;
    result.has_tiny_element |= only_moves_elements(node.op()) && state(node.input(i)).has_tiny_element;
  }
  if (node.is(Op::Cast) || node.is(Op::CastLike)) {
    result.magnitude = magnitude_after_cast(node.input(0));
  } else if (is_known) {
    result.magnitude = magnitude_of_result(node, magnitudes);
  }
  // Arithmetic on constants that each fit may give one that does not.
  if (!result.is_data && node.output())
    result.magnitude =
        std::max(result.magnitude, NumberRange::of(knowledge_.of(node.output()).value).magnitude_in(options_.type));
  return result;
}

void PrecisionPlan::plan_operator(const Node& node) {
  State result = state_of_result(node);
  const bool has_attributes_in_use = node.domain().empty() || is_extension_with_float16(node);
  const Magnitude stated = has_attributes_in_use ? magnitude_of_attributes(node, options_.type) : Magnitude::ordinary;
  if (stated == Magnitude::huge || !node.attribute("epsilon")) result.magnitude = std::max(result.magnitude, stated);
  const bool narrows = result.is_data && stated == Magnitude::ordinary && may_narrow(node);
  const HalfPositions half = narrows ? half_positions(node) : HalfPositions();
  // These read either precision without loss.
  const bool reads_any = node.is(Op::Shape) || node.is(Op::Size) || node.is(Op::Cast);
  for (int i = 0; i < node.input_count(); ++i) {
    if (reads_any ? is_half(node.input(i)) : half.inputs.contains(i)) read_as_half(node, i);
  }
  for (int i = 0; i < node.output_count(); ++i) {
    const Value* output = node.output(i);
    if (!output || (knowledge_.of(output).is_tensor() && !is_float(knowledge_.of(output).elem))) continue;
    result.is_half =
        node.is(Op::Cast) ? narrows && is_half(node.input(0)) && is_float32(output) : half.outputs.contains(i);
    states_[output] = result;
  }
}

void PrecisionPlan::plan_bodies(const Node& node) {
  State result;
  for (const Graph* body : node.subgraphs()) {
    int position = 0;
    for (const Value* input : body->true_inputs()) {
      const State first = state(node.input(position++));
      states_[input] = {.is_data = first.is_data, .magnitude = first.magnitude};
    }
    plan_graph(*body);
    for (const Value* output : body->outputs()) {
      result.is_data |= state(output).is_data;
      result.magnitude = std::max(result.magnitude, state(output).magnitude);
    }
  }
  for (const Value* output : node.outputs()) {
    if (output && (!knowledge_.of(output).is_tensor() || is_float(knowledge_.of(output).elem)))
      states_[output] = result;
  }
}

void PrecisionPlan::plan_call(Node& call) {
  std::vector<State> arguments;
  for (const Value* input : call.inputs()) {
    State argument = state(input);
    const Tensor weight = input ? input->constant() : Tensor();
    const bool is_worthwhile = !keeps_float_ && (argument.is_data || (weight && weight.size() > 1));
    argument.is_half =
        is_worthwhile && is_float32(input) && argument.magnitude == Magnitude::ordinary && !argument.has_tiny_element;
    if (argument.is_half) read_as_half(call, static_cast<int>(arguments.size()));
    arguments.push_back(argument);
  }
  const Function& variant = variant_for(call, arguments);
  call.set_op(variant.name);
  for (int i = 0; i < std::min(call.output_count(), variant.body->output_count()); ++i) {
    if (call.output(i)) states_[call.output(i)] = State(state(variant.body->output(i)));
  }
}

Function& PrecisionPlan::variant_for(Node& call, const std::vector<State>& arguments) {
  Function* original = originals_.try_emplace(call.callee(), call.callee()).first->second;
  std::string key = keeps_float_ ? "kept " : "";
  for (int i = 0; i < call.input_count(); ++i) {
    const Fact& fact = knowledge_.of(call.input(i));
    const State& argument = arguments[i];
    const int flags = (argument.is_half ? 1 : 0) + (argument.is_data ? 2 : 0) + (argument.is_unfit ? 4 : 0) +
                      (argument.has_tiny_element ? 8 : 0);
    key += cat(static_cast<int>(fact.kind), to_string(fact.elem), flags, static_cast<int>(argument.magnitude), ' ');
  }
  std::map<std::string, Function*>& variants = variants_[original];
  if (const auto found = variants.find(key); found != variants.end()) return *found->second;

  Function* variant = original;
  if (!variants.empty()) {
    OpName name = original->name;
    for (int suffix = 2; model_.find_function(name); ++suffix) name.name = cat(original->name.name, '_', suffix);
    variant = &clone_function(model_, *original);
    model_.rename_function(*variant, std::move(name));
    originals_[variant] = original;
  }
  variants[key] = variant;
  if (++call_depth_ > kMaxNesting) throw Error(diagnose(call, "calls nest too deeply; inline the functions first"));
  const Values& parameters = variant->body->inputs();
  for (int i = 0; i < std::min<int>(call.input_count(), static_cast<int>(parameters.size())); ++i) {
    const Fact& fact = knowledge_.of(call.input(i));
    if (fact.is_tensor()) knowledge_.assume(parameters[i], Fact::tensor(fact.elem));
    states_[parameters[i]] = arguments[i];
  }
  knowledge_.learn(*variant->body);
  plan_graph(*variant->body);
  for (int i = 0; i < variant->body->output_count(); ++i) {
    if (is_half(variant->body->output(i))) read_as_half(variant->body->return_node(), i);
  }
  --call_depth_;
  return *variant;
}

// A constant that some reader wants as float stays so, and is cast for the others: that keeps one copy of it.
void PrecisionPlan::narrow_constants() {
  for (const Value* constant : constants_) {
    bool all_half = !pinned_.contains(constant->name), any_half = false;
    std::vector<const Node*> measures;
    for (const Use& use : constant->uses()) {
      const bool wants_half = reads_half(use.user(), use.index());
      const bool only_measures = use.user().is(Op::Shape) || use.user().is(Op::Size);
      if (only_measures) measures.push_back(&use.user());
      all_half &= wants_half || only_measures;
      any_half |= wants_half;
    }
    if (!all_half || !any_half) continue;
    states_[constant].is_half = true;
    for (const Node* measure : measures) read_as_half(*measure, 0);
  }
}

}  // namespace onnxc::core
