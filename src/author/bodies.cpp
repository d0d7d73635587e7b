// The inputs that each control-flow operator gives its body, and the results that it expects.
#include "author/bodies.h"

#include <algorithm>

#include "format/write.h"
#include "ir/clone.h"
#include "ir/naming.h"
#include "ir/walk.h"
#include "ops/schema.h"
#include "ops/views.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Input i of the body is carried to the next round by result i - shift, for i in [first, end).
struct BodyPlan {
  std::vector<Fact> inputs;
  Values sources;  // The node's input that has each one's element type, if any.
  int first_carried = 0, end_carried = 0, shift = 0;

  void add(Fact fact, Value* source) {
    fact.elements.reset();
    fact.length.reset();
    inputs.push_back(std::move(fact));
    sources.push_back(source);
  }
};

struct WrittenBody {
  Graph* graph;
  Operands results;
};

bool is_known_type(const Type& type) {
  if (type.kind == TypeKind::sequence || type.kind == TypeKind::optional)
    return type.inner && is_known_type(*type.inner);
  return type.kind != TypeKind::unknown && type.elem != ElemType::undefined;
}

Fact scalar_fact(ElemType type) { return {.kind = TypeKind::tensor, .elem = type, .shape = Shape{}}; }

const Attribute* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found =
      std::find_if(attributes.begin(), attributes.end(), [&](const Attribute& a) { return a.name == name; });
  return found == attributes.end() ? nullptr : &*found;
}

BodyPlan plan_loop(const Builder& builder, const Values& inputs) {
  BodyPlan plan{.first_carried = 1, .end_carried = std::max(2, static_cast<int>(inputs.size())), .shift = 1};
  plan.add(scalar_fact(ElemType::int64), nullptr);
  plan.add(inputs.size() > 1 && inputs[1] ? builder.fact(inputs[1]) : scalar_fact(ElemType::boolean), nullptr);
  for (size_t i = 2; i < inputs.size(); ++i) plan.add(builder.fact(inputs[i]), inputs[i]);
  return plan;
}

Fact without_axis(Fact fact, int64_t axis) {
  const std::optional<int> position = fact.shape ? normalize_axis(axis, *fact.rank()) : std::nullopt;
  if (position) {
    fact.shape->erase(fact.shape->begin() + *position);
  } else {
    fact.shape.reset();
  }
  return fact;
}

BodyPlan plan_scan(const Builder& builder, Values inputs, const Attributes& attributes) {
  const bool is_batched = builder.opset() < 9;
  if (is_batched && !inputs.empty()) inputs.erase(inputs.begin());
  const Attribute* count = find_attribute(attributes, "num_scan_inputs");
  if (count && !count->reference.empty()) throw Unresolved("'num_scan_inputs' must be known to write the body");
  if (!count || count->integer() < 1 || count->integer() > static_cast<int64_t>(inputs.size()))
    throw Error(cat("Scan needs the attribute 'num_scan_inputs', from 1 to ", inputs.size()));
  const Attribute* axes = find_attribute(attributes, "scan_input_axes");
  BodyPlan plan{.end_carried = static_cast<int>(inputs.size() - count->integer())};
  for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
    Fact fact = is_batched ? without_axis(builder.fact(inputs[i]), 0) : builder.fact(inputs[i]);
    const size_t scanned = i - plan.end_carried;
    if (i >= plan.end_carried)
      fact = without_axis(fact, axes && scanned < axes->integers().size() ? axes->integers()[scanned] : 0);
    if (axes && !axes->reference.empty()) fact.shape.reset();
    plan.add(fact, inputs[i]);
  }
  return plan;
}

BodyPlan plan_body(const Builder& builder, Op op, const Values& inputs, const Attributes& attributes,
                   const Body& body) {
  const size_t optional_inputs = op == Op::Loop ? 2 : op == Op::Scan && builder.opset() < 9 ? 1 : 0;
  for (size_t i = optional_inputs; op != Op::Other && i < inputs.size(); ++i) {
    if (!inputs[i]) throw Error(cat("input ", i, " of ", name_of(op), " cannot be omitted"));
  }
  if (op == Op::Loop) return plan_loop(builder, inputs);
  if (op == Op::Scan) return plan_scan(builder, inputs, attributes);
  BodyPlan plan;
  if (op == Op::SequenceMap) {
    for (const Value* input : inputs) {
      const Fact& fact = builder.fact(input);
      plan.add(fact.inner ? *fact.inner : fact.is_tensor() ? fact : Fact{}, nullptr);
    }
  }
  for (size_t i = 0; op == Op::Other && body.inputs && i < body.inputs->size(); ++i) plan.add({}, nullptr);
  return plan;
}

void add_body_input(Builder& builder, Graph& graph, const Body::Input& input, const Fact& derived, Value* source) {
  Value* value = graph.add_input(input.name);
  if (input.type) require_compatible(derived, unranked(*input.type), quote(input.name));
  if (input.type && (input.type->dims || !is_known_type(to_type(derived)))) {
    builder.facts().assume(value, *input.type);
    value->declared = declare(*input.type);
  } else {
    builder.facts().assume(value, derived);
    value->declared = declare_if_known(to_type(derived));
  }
  if (source) builder.set_like(value, builder.like(source));
}

WrittenBody write_body(Builder& builder, const NamedOperand& named, const BodyPlan& plan) {
  const Body& body = *named.operand.body;
  if (body.inputs && body.inputs->size() != plan.inputs.size()) {
    throw Error(cat("the graph ", quote(named.name), " is given ",
                    counted(static_cast<int64_t>(plan.inputs.size()), "input"), ", but takes ", body.inputs->size()));
  }
  Graph& graph = builder.model().new_graph();
  graph.name = body.name.empty() ? named.name : body.name;
  const Builder::Scope scope(builder, graph);
  for (size_t i = 0; i < plan.inputs.size(); ++i)
    add_body_input(builder, graph, body.inputs ? (*body.inputs)[i] : Body::Input{}, plan.inputs[i], plan.sources[i]);
  return {&graph, body.write(graph.inputs())};
}

void close_body(Builder& builder, const WrittenBody& written, const Body& body, const std::vector<Like>& likes) {
  const Builder::Scope scope(builder, *written.graph);
  for (size_t i = 0; i < written.results.size(); ++i) {
    Value* value = builder.materialize(written.results[i], i < likes.size() ? likes[i] : Like{});
    if (!value) throw Error(cat("result ", i, " of the graph ", quote(written.graph->name), " is missing"));
    const bool is_annotated = i < body.result_types.size() && body.result_types[i];
    // The shape of a Loop's stacked result comes from here when there are no rounds.
    written.graph->add_output(
        value, {{}, declare_if_known(is_annotated ? *body.result_types[i] : to_type(builder.fact(value)))});
  }
}

Graph* write_repeated_body(Builder& builder, const NamedOperand& named, BodyPlan plan) {
  for (Shape open;;) {
    const WrittenBody written = write_body(builder, named, plan);
    const int carried = plan.end_carried - plan.shift;
    if (static_cast<int>(written.results.size()) < carried) {
      throw Error(cat("the graph ", quote(named.name), " must return at least ", counted(carried, "value"),
                      plan.shift ? ": the condition, then each carried value" : ": one for each state"));
    }
    std::vector<Like> likes;
    {
      const Builder::Scope scope(builder, *written.graph);
      for (int i = plan.first_carried; i < plan.end_carried; ++i)
        likes.push_back(builder.like(written.graph->inputs()[i]));
    }
    close_body(builder, written, *named.operand.body, likes);
    bool changed = false;
    for (int i = plan.first_carried; i < plan.end_carried; ++i) {
      const Fact& next = builder.fact(written.graph->output(i - plan.shift));
      if (plan.inputs[i].kind != TypeKind::optional)
        require_compatible(next, unranked(to_type(plan.inputs[i])),
                           cat("result ", i - plan.shift, " of ", quote(named.name)));
      changed |= widen(builder.facts(), plan.inputs[i], next, open);
      // Naming the result after its input says that it is carried on as it is, and needs no Identity.
      if (const Value* input = written.graph->inputs()[i]; written.graph->output(i - plan.shift) == input)
        written.graph->port(i - plan.shift).name = input->name;
    }
    if (!changed) return written.graph;
    written.graph->clear();
  }
}

// A literal in one branch takes the type of the other's result.
int write_branches(Builder& builder, const std::vector<NamedOperand>& bodies, Attributes& attributes) {
  const WrittenBody first = write_body(builder, bodies[0], {}), second = write_body(builder, bodies[1], {});
  if (first.results.size() != second.results.size())
    throw Error(cat("the branches of If return ", first.results.size(), " and ", second.results.size(), " values"));
  std::vector<Like> likes(first.results.size());
  for (size_t i = 0; i < likes.size(); ++i) likes[i] = builder.common_like({first.results[i], second.results[i]});
  close_body(builder, first, *bodies[0].operand.body, likes);
  close_body(builder, second, *bodies[1].operand.body, likes);
  for (int i = 0; i < first.graph->output_count(); ++i) {
    const Fact &a = builder.fact(first.graph->output(i)), &b = builder.fact(second.graph->output(i));
    const Type first_type = unranked(to_type(a)), second_type = unranked(to_type(b));
    if (is_known_type(first_type) && is_known_type(second_type) && to_string(first_type) != to_string(second_type))
      throw Error(cat("result ", i, " of If is ", to_string(a), " in one branch and ", to_string(b), " in the other"));
  }
  attributes.emplace_back(bodies[0].name, first.graph);
  attributes.emplace_back(bodies[1].name, second.graph);
  return first.graph->output_count();
}

// Gives the outer values that `body` reads new inputs in their place.
Values pass_captures_as_inputs(Graph& body) {
  Values captured = captured_values(body);
  std::unordered_map<const Value*, Value*> inputs;
  for (const Value* value : captured) inputs[value] = body.add_input(value->name);
  const auto redirect = [&](Node& node) {
    for (int i = 0; i < node.input_count(); ++i) {
      if (const auto found = inputs.find(node.input(i)); found != inputs.end()) node.set_input(i, found->second);
    }
  };
  for_each_node(body, redirect);
  for_each_graph(body, [&](Graph& graph) { redirect(graph.return_node()); });
  return captured;
}

// The function's bytes, apart from the names that its values were given.
std::string fingerprint(Model& model, Function& function, const OpName& name) {
  Model scratch;
  scratch.imports = model.imports;
  Function& copy = clone_function(scratch, function);
  scratch.rename_function(copy, name);
  for_each_graph(*copy.body, [](Graph& graph) {
    for (Value* input : graph.inputs()) input->name.clear();
    for (const Node& node : graph.nodes()) {
      for (Value* output : node.outputs()) {
        if (output) output->name.clear();
      }
    }
  });
  make_names_unique(*copy.body);
  return serialize(copy);
}

OpName numbered(OpName name, int number) {
  if (number > 1) name.name += cat('_', number);
  return name;
}

// Gives `traced` a free name, or drops it for an earlier trace that is the same.
OpName settle_function(Builder& builder, Function& traced, const OpName& name) {
  Model& model = builder.model();
  Builder::Traces& traces = builder.traces[to_string(name)];
  const std::hash<std::string> hash;
  // Functions of that name may also have come with the model.
  while (Function* earlier = model.find_function(numbered(name, traces.next_number))) {
    traces.number_by_hash.emplace(hash(fingerprint(model, *earlier, name)), traces.next_number++);
  }
  const std::string bytes = fingerprint(model, traced, name);
  for (auto [entry, end] = traces.number_by_hash.equal_range(hash(bytes)); entry != end; ++entry) {
    Function* earlier = model.find_function(numbered(name, entry->second));
    if (!earlier || fingerprint(model, *earlier, name) != bytes) continue;
    model.remove_functions({&traced});
    return earlier->name;
  }
  model.rename_function(traced, numbered(name, traces.next_number));
  traces.number_by_hash.emplace(hash(bytes), traces.next_number++);
  return traced.name;
}

}  // namespace

bool widen(Facts& facts, Fact& carried, const Fact& next, Shape& open) {
  if (carried.inner) {
    Fact inner = *carried.inner;
    const bool changed = widen(facts, inner, next.inner ? *next.inner : next, open);
    carried.inner = std::make_shared<const Fact>(std::move(inner));
    return changed;
  }
  if (!carried.shape) return false;
  if (carried.rank() != next.rank()) return carried.shape.reset(), true;
  bool changed = false;
  for (size_t axis = 0; axis < carried.shape->size(); ++axis) {
    Expr& size = (*carried.shape)[axis];
    if (size == (*next.shape)[axis] || std::find(open.begin(), open.end(), size) != open.end()) continue;
    size = open.emplace_back(facts.new_size());
    changed = true;
  }
  return changed;
}

DeclarationPtr declare_if_known(Type type) { return is_known_type(type) ? declare(std::move(type)) : nullptr; }

int write_bodies(Builder& builder, Op op, const Values& inputs, const std::vector<NamedOperand>& bodies,
                 Attributes& attributes) {
  if (op == Op::If && bodies.size() == 2) return write_branches(builder, bodies, attributes);
  int results = 0;
  for (const NamedOperand& named : bodies) {
    Graph* graph = write_repeated_body(builder, named, plan_body(builder, op, inputs, attributes, *named.operand.body));
    attributes.emplace_back(named.name, graph);
    results = graph->output_count() - (op == Op::Loop ? 1 : 0);
  }
  return results;
}

Values call_traced(Builder& builder, const OpName& name, const Body& body, const Operands& arguments) {
  if (name.name.empty() || newest_opset(name.domain) > 0)
    throw UsageError("a local function needs a name, and a domain that is not one of the standard's");
  Values inputs;
  BodyPlan plan;
  for (const Operand& argument : arguments) {
    if (argument.is_none()) throw Error(cat("an argument of ", quote(name.name), " is missing"));
    plan.add(builder.fact(inputs.emplace_back(builder.materialize(argument))), nullptr);
  }
  if (body.inputs && body.inputs->size() != inputs.size())
    throw Error(cat(quote(name.name), " takes ", counted(static_cast<int64_t>(body.inputs->size()), "argument"),
                    ", not ", inputs.size()));
  Model& model = builder.model();
  Function& function = model.add_function({name.domain, name.name, cat("trace", model.graph_id_limit())});
  Graph& graph = *function.body;
  {
    const Builder::Scope scope(builder, graph);
    for (size_t i = 0; i < inputs.size(); ++i)
      builder.facts().assume(graph.add_input(body.inputs ? (*body.inputs)[i].name : ""), plan.inputs[i]);
    for (const Operand& result : body.write(graph.inputs())) {
      if (result.is_none()) throw Error(cat("a result of ", quote(name.name), " is missing"));
      graph.add_output(builder.materialize(result));
    }
  }
  const int outputs = graph.output_count();
  if (outputs == 0) throw Error(cat(quote(name.name), " returns nothing"));
  for (Value* captured : pass_captures_as_inputs(graph)) inputs.push_back(captured);
  return builder.node(settle_function(builder, function, name), std::move(inputs), outputs, {}).outputs();
}

}  // namespace onnxc::core
