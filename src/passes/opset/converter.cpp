#include "passes/opset/converter.h"

#include <algorithm>
#include <utility>

#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/dead_code.h"
#include "passes/expand/expansions.h"
#include "passes/opset.h"
#include "passes/opset/fit.h"
#include "passes/opset/steps.h"
#include "passes/opset/tidy.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Optimizers for transformers write LayerNormalization into opsets that lack it, with the meaning of its first version.
const Schema* schema_as_written(const Node& node, int opset) {
  const Schema* schema = find_schema(node.op(), opset);
  return !schema && node.is(Op::LayerNormalization) ? &schema_versions(node.op()).front() : schema;
}

// For an operator that has no schema: it takes any inputs, and gives no defaults.
constexpr Parameter kAnyOperands[] = {{"input", Arity::variadic, false, 0}};
constexpr TypeConstraint kAnyType[] = {{"T", ~ElemTypeSet{0}, 0, 0, 0, false}};
constexpr Schema kNoSchema{Op::Other, 1, false, 0, INT32_MAX, 1, 1, kAnyOperands, kAnyOperands, kAnyType, {}};

void restore(Node& node, const Values& inputs, const Attributes& attributes) {
  node.set_inputs(inputs);
  if (node.has_subgraphs()) return;  // No expansion starts from such a node after a step has edited it.
  while (!node.attributes().empty()) node.remove_attribute(std::string(node.attributes().back().name));
  for (const Attribute& attribute : attributes) node.append_attribute(attribute);
}

// A runtime needs the rank of what a Scan's body returns, and ONNX's inference finds less in older opsets.
void declare_ranks(Graph& body, const Knowledge& knowledge) {
  for (int i = 0; i < body.output_count(); ++i) {
    const Fact& fact = knowledge.of(body.output(i));
    Port& port = body.port(i);
    if ((port.declared_type() && port.declared_type()->dims) || !fact.shape || fact.elem == ElemType::undefined)
      continue;
    port.declared = declare(Type::tensor(fact.elem, std::vector<Dim>(fact.shape->size())), port.declared);
  }
}

std::string why_absent(Op op, int opset) {
  for (const Schema& version : schema_versions(op)) {
    if (version.since > opset && !version.deprecated) return cat("the operator came with opset ", version.since);
  }
  return "the operator is deprecated there";
}

}  // namespace

Converter::Converter(const Model& model, ConversionOptions options)
    : options_(std::move(options)),
      knowledge_(model, options_.facts),
      pinned_(model.pinned_names.begin(), model.pinned_names.end()) {}

void Converter::convert(const Graph& graph, int opset) {
  for (Node& node : graph.nodes()) convert(node, opset);
}

void Converter::take_in(Node* before, Node& end, int opset) {
  const std::vector<Node*> nodes = nodes_between(before, end);
  if (opset == 0) opset = end.graph().opset();
  if (opset == 0) return;
  {
    const OpsetScope scope(end.graph(), opset);
    for (const Node* node : nodes) knowledge_.learn(*node);
  }
  for (Node* node : nodes) convert(*node, opset);
}

void Converter::convert(Node& node, int opset) {
  if (node.graph().owner() && !converted_.insert(&node).second) return;
  const int target = node.graph().opset();
  if (relearns_ && !origin_) {
    const OpsetScope scope(node.graph(), opset);
    knowledge_.learn(node);
  }
  for (Graph* body : node.subgraphs()) {
    if (node.is(Op::Scan) && target < opset) declare_ranks(*body, knowledge_);
    convert(*body, opset);
  }
  if (!node.domain().empty() || node.callee()) return;
  const bool is_listed = std::ranges::count(options_.expand, node.op()) > 0;
  // The nodes that replace one of the user's have their types checked even if their opset is right.
  if (!is_listed && !origin_ && opset == target) return;
  if (!origin_) must_run_ = ran_before(node, opset);
  try {
    const Schema* schema = schema_as_written(node, opset);
    if (const LoweringRule withdrawn = schema ? nullptr : find_withdrawn_expansion(node)) {
      relearns_ = true;
      return apply(withdrawn, node, kNoSchema);
    }
    // Any other unknown operator is a plug-in of some runtime. It has no versions, so it passes through.
    if (node.is(Op::Other)) return;
    if (!schema) refuse(cat("opset ", opset, " has no such operator"));
    if (is_listed) return expand(node, schema);
    if (origin_ || schema != find_schema(node.op(), target)) convert_operator(node, schema);
    if (!node.is_erased()) keep_running(node, find_schema(node.op(), target));
  } catch (const Refusal& refusal) {
    report(node, refusal.reason);
  }
}

bool Converter::restate(Node& node, LoweringRule rule, Obstacle obstacle) {
  const Schema* schema = schema_as_written(node, node.opset());
  must_run_ = !rule && schema && obstacle == Obstacle::type;
  if (must_run_) rule = retyping_rule(node, *schema, *this);
  must_run_ = must_run_ && rule;
  if (!rule && !schema && node.domain().empty()) rule = find_withdrawn_expansion(node);
  const Expansion* expansion = schema ? find_expansion(node.op()) : nullptr;
  if (!rule && (!expansion || expansion->kind == ExpansionKind::renaming)) return false;
  rule ? apply(rule, node, schema ? *schema : kNoSchema) : expand(node, schema);
  return true;
}

Verdict Converter::verdict_on(const Node& node, int opset) const {
  return options_.target->judge(
      node, [&](const Value* value) -> const Fact& { return knowledge_.of(value); }, opset);
}

bool Converter::takes(const Schema& schema, ElemType type, int opset) const {
  return schema.accepts_input(0, type) &&
         (!must_run_ || options_.target->primary().support(schema.op, opset, type) != Support::none);
}

// A model of an opset that the runtime does not load is converted in order to run there. Its node counts as having run
// if it does in any opset.
bool Converter::ran_before(const Node& node, int opset) const {
  const OpsetRange range = options_.target->opsets();
  if (!range.contains(node.graph().opset())) return false;
  if (range.contains(opset)) return runs(verdict_on(node, opset).support);
  for (int other = range.first; other <= std::min(range.last, newest_opset()); ++other) {
    if (runs(verdict_on(node, other).support)) return true;
  }
  return false;
}

// `node` is valid in the new opset, but the runtime may have no kernel for that version or for its types.
void Converter::keep_running(Node& node, const Schema* schema) {
  const Verdict verdict = must_run_ ? verdict_on(node, node.graph().opset()) : Verdict();
  if (node.is(Op::ReduceLogSumExp) && must_run_ && options_.target->avoids("overflowing-log-sum-exp")) {
    const ElemType type = knowledge_.of(node.input(0)).elem;
    if (options_.target->primary().support(node.op(), node.opset(), type) == Support::expanded)
      return expand(node, schema);
  }
  if (verdict.support != Support::none) return;
  const std::string reason = cat(options_.target->primary().title(), ' ', verdict.reason);
  const Expansion* expansion = find_expansion(node.op());
  const LoweringRule retype = verdict.obstacle == Obstacle::type ? retyping_rule(node, *schema, *this) : nullptr;
  if (!retype && (!expansion || expansion->kind == ExpansionKind::renaming)) refuse(cat(reason, "; ", kAnyRuntimeHint));
  if (!retype && !origin_) warn(node, cat(node.op_type(), " was written out in other operators, as ", reason));
  try {
    retype ? apply(retype, node, *schema) : expand(node, schema);
  } catch (const Refusal& refusal) {
    refuse(cat(reason, ", and it cannot be written out, as ", refusal.reason, "; ", kAnyRuntimeHint));
  }
}

void Converter::convert_operator(Node& node, const Schema* schema) {
  const Schema* goal = find_schema(node.op(), node.graph().opset());
  const Expansion* expansion = find_expansion(node.op());
  if (!goal || goal->deprecated) {
    if (!expansion) refuse(why_absent(node.op(), node.graph().opset()));
    return expand(node, schema);
  }
  try {
    respell(node, schema, *goal);
  } catch (const Refusal&) {
    if (!expansion || expansion->kind == ExpansionKind::renaming) throw;
    expand(node, schema);
  }
}

void Converter::respell(Node& node, const Schema*& schema, const Schema& goal) {
  step_to(node, schema, &goal);
  const std::string misfit = node.is_erased() ? "" : type_misfit(node, goal, knowledge_);
  if (misfit.empty()) return;
  const LoweringRule retype = retyping_rule(node, goal, *this);
  if (!retype) refuse(misfit);
  apply(retype, node, goal);
}

void Converter::step_to(Node& node, const Schema*& schema, const Schema* goal) {
  while (schema != goal && !node.is_erased()) {
    const bool up = schema < goal;
    const Schema* next = up ? schema + 1 : schema - 1;
    const Step* step = find_step(node.op(), (up ? next : schema)->since);
    if (const LoweringRule rule = !step ? nullptr : up ? step->up : step->down) {
      apply(rule, node, *schema, next);
    } else {
      fit_signature(node, *schema, *next, *this);
    }
    schema = next;
  }
}

void Converter::expand(Node& node, const Schema*& schema) {
  const Expansion& expansion = *find_expansion(node.op());
  step_to(node, schema, find_schema(node.op(), std::clamp(schema->since, expansion.first, expansion.last)));
  if (!node.is_erased()) apply(expansion.rule, node, *schema);
}

void Converter::apply(LoweringRule rule, Node& node, const Schema& schema, const Schema* next) {
  const Values inputs = node.inputs();
  const Attributes attributes = node.attributes();
  for (int i = 0; i < std::max(node.input_count(), schema.min_inputs); ++i) {
    if (!schema.input(i) || (!node.input(i) && schema.input(i)->arity == Arity::required))
      refuse("its inputs do not fit the operator");
    if (knowledge_.may_be_absent(node.input(i))) refuse("some calls omit one of its inputs");
  }
  if (node.output_count() == 0) refuse("it has no outputs");
  Node* const before = node.previous();
  const uint32_t first_new_value = node.model().value_id_limit();
  Values results;
  int written = 0;
  try {
    Lowering cx(*this, node, schema);
    rule(cx);
    results = cx.replacement();
    written = cx.written_opset();
    if (results.empty() && next) fit_signature(node, schema, *next, *this);
    tidy_new_nodes(cx, before, results);
  } catch (const Refusal&) {
    restore(node, inputs, attributes);
    const std::vector<Node*> made = nodes_between(before, node);
    std::for_each(made.rbegin(), made.rend(), [](Node* unwanted) { unwanted->erase(); });
    throw;
  }
  released_.insert(released_.end(), inputs.begin(), inputs.end());
  if (!results.empty()) hand_over(node, results, first_new_value);
  const Node* const outer = std::exchange(origin_, origin_ ? origin_ : &node);
  for (Node* made : nodes_between(before, node)) {
    made->position = node.position;
    convert(*made, written);
  }
  origin_ = outer;
  if (!results.empty()) node.erase();
}

// The results take over the uses and names of the node's outputs, and the first one's producer its name and metadata.
void Converter::hand_over(const Node& node, const Values& results, uint32_t first_new_value) {
  for (int i = 0; i < node.output_count(); ++i) {
    Value* output = node.output(i);
    Value* result = i < std::ssize(results) ? results[i] : nullptr;
    if (!output || !result) continue;
    bool is_own = result->id() >= first_new_value && result->producer() && result->name.empty();
    if (!is_own && pinned_.contains(output->name)) {
      result = node.graph().insert_before(*output->producer(), Op::Identity, {result}).output();
      is_own = true;
    }
    if (is_own) {
      result->name = output->name;
      result->declared = output->declared;
      result->declared_order = output->declared_order;
      knowledge_.carry_over(result, output);
      if (i == 0) result->producer()->name = node.name;
      if (i == 0) result->producer()->extras = node.extras;
    }
    output->replace_uses_with(result);
    released_.push_back(result);
  }
}

void Converter::report(const Node& node, const std::string& reason) {
  const Node& blocked = origin_ ? *origin_ : node;
  if (std::exchange(last_blocked_, &blocked) == &blocked) return;
  const std::string through = node.op() == blocked.op() ? "" : cat("it needs ", node.op_type(), ", and ");
  const char* const verb = options_.expand.empty() ? " has no form in opset " : " cannot be expanded in opset ";
  blockers_.push_back(diagnose(blocked, cat(blocked.op_type(), verb, node.graph().opset(), ": ", through, reason)));
}

std::vector<Diagnostic> Converter::take_blockers() { return std::exchange(blockers_, {}); }

void Converter::warn(const Node& node, std::string message) {
  if (!warned_.insert(message).second) return;
  warnings_.push_back(diagnose(origin_ ? *origin_ : node, std::move(message), Severity::warning));
}

void Converter::throw_if_blocked() {
  if (!blockers_.empty()) throw Error(take_blockers());
}

Value* Converter::constant(Graph& graph, Tensor tensor) {
  Graph& root = graph.root();
  ConstantPool& pool = constants_.try_emplace(&root, root, ConstantPool::Start::empty).first->second;
  return released_.emplace_back(pool.get(std::move(tensor)));
}

void Converter::remove_leftovers(Graph& root) {
  constants_.clear();
  if (released_.empty()) return;
  std::unordered_set<const Value*> orphans;
  while (!released_.empty()) {
    Value* value = released_.back();
    released_.pop_back();
    if (!value || is_needed(value)) continue;
    orphans.insert(value);
    Node* producer = value->producer();
    if (!producer || producer->is_erased() || producer->has_subgraphs() || !is_dead(*producer)) continue;
    const Values& outputs = producer->outputs();
    if (std::any_of(outputs.begin(), outputs.end(), [&](Value* other) { return other && is_needed(other); })) continue;
    released_.insert(released_.end(), producer->inputs().begin(), producer->inputs().end());
    producer->erase();
  }
  for_each_graph(root, [&](Graph& graph) {
    // Initializers that were unused before are the user's business: a passing reader keeps them.
    Values kept = graph.initializers();
    erase_if(kept, [&](const Value* value) { return orphans.contains(value); });
    if (kept.size() == graph.initializers().size()) return;
    Node& reader = graph.append(Op::Identity, std::move(kept), 0);
    graph.remove_unused_initializers();
    reader.erase();
  });
}

}  // namespace onnxc::core
