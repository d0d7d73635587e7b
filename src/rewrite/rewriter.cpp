#include "rewrite/rewriter.h"

#include <algorithm>
#include <utility>

#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/dead_code.h"
#include "ops/schema.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Requeueing stops at values with more readers; the next sweep reaches them.
constexpr int kMaxRequeuedReaders = 4;

// A large graph does not fit in the cache. Each step of the way to a node's values is fetched one visit before the
// next.
void prefetch_after(const Node& node) {
  const Node* next = node.next();
  const Node* second = next ? next->next() : nullptr;
  if (!second) return;
  __builtin_prefetch(second->next());
  for (const Value* value : {next->output(), next->input(0), next->input(1)}) {
    if (value) __builtin_prefetch(&value->initializer());
  }
}

}  // namespace

Rewriter::Rewriter(Graph& root, const Sweep& sweep, Facts& facts, Journal& journal)
    : Emitter(root.return_node()),
      root_(root),
      sweep_(sweep),
      facts_(facts),
      journal_(journal),
      pool_(root),
      memo_(0) {}

inline Rewriter::NodeState& Rewriter::state(const Node& node) {
  if (node.id() >= states_.size()) states_.resize(node.id() + node.id() / 4 + 1);
  return states_[node.id()];
}

bool Rewriter::is_well_formed(const Node& node) {
  static const int kNewest = newest_opset(), kNewestForMl = newest_opset("ai.onnx.ml");
  const int opset = node.opset();
  const Schema* schema = find_schema(node.op(), opset);
  if (!schema || node.has_attribute_references()) return false;
  if (is_in_standard_domain(node.op()) ? opset < kOldestOpset || opset > kNewest : opset > kNewestForMl) return false;
  if (node.input_count() < schema->min_inputs || node.input_count() > schema->max_inputs) return false;
  for (int i = 0; i < node.input_count(); ++i) {
    if (!node.input(i) && schema->input(i)->arity != Arity::optional) return false;
  }
  return node.output_count() <= schema->max_outputs && (node.output() || schema->max_outputs > 1);
}

Node* Rewriter::producer(const Value* value) const {
  Node* node = value ? value->producer() : nullptr;
  return node && node->id() < states_.size() && states_[node->id()].trusted ? node : nullptr;
}

Node* Rewriter::producer(const Value* value, Op op) const {
  return value && value->producer_if(op) ? producer(value) : nullptr;
}

// A reader in a loop body counts as many, since whatever is merged into it would run on every trip.
Node* Rewriter::sole_producer(const Value* value) const {
  const Node* reader = value ? value->only_user() : nullptr;
  return reader && &reader->graph() == &value->graph() ? producer(value) : nullptr;
}

Node* Rewriter::sole_producer(const Value* value, Op op) const {
  return value && value->producer_if(op) ? sole_producer(value) : nullptr;
}

bool Rewriter::can_use(Op op, ElemType type) const {
  if (type == ElemType::undefined) type = this->type(rule_root_->output());
  const auto [answer, is_new] = usable_.try_emplace({op, type}, false);
  const int final_opset = journal_.options().opset.value_or(opset());
  if (!is_new || !has(op, type) || !find_schema(op, final_opset)) return answer->second;
  const Support support = target().support(op, final_opset, type);
  return answer->second =
             runs(support) && !(support == Support::expanded && target().avoids(cat("expanded-", name_of(op))));
}

bool Rewriter::chooses(const std::string& site, Gain gain) {
  if (journal_.chooses(rule_->name, site, gain)) return true;
  return gain != Gain::unlikely && decline("it is not always faster; --tune measures it, and --prefer applies it");
}

int64_t Rewriter::growth_limit() const { return pool_.growth_limit(); }

bool Rewriter::sweep() {
  if (sweep_.follows_edits) pool_.take_in_constant_nodes();
  states_.resize(root_.model().node_id_limit());
  sweep_graph(root_);
  for_each_graph(root_, [](Graph& graph) { graph.remove_unused_initializers(); });
  return changed_;
}

void Rewriter::sweep_graph(Graph& graph) {
  // Dead readers would hide from the rules that a value has a single use.
  if (sweep_.follows_edits || graph.owner()) changed_ |= erase_dead_nodes(graph);
  // An erased node keeps its link to the next.
  for (Node* node = graph.first_node(); node; node = node->next()) {
    if (node->is_erased()) continue;
    prefetch_after(*node);
    current_ = node;
    visit(*node);
    drain();
    if (!waiting_.empty() && !fact(node->output()).elements) end_wait();
  }
  end_wait();
}

void Rewriter::end_wait() {
  for (Node* node : waiting_) {
    if (!node->is_erased()) schedule(*node);
  }
  waiting_.clear();
  drain();
}

void Rewriter::infer(Node& node) {
  const bool consistent = facts_.infer(node);
  met_[static_cast<size_t>(node.op())] = true;
  state(node).consistent = consistent;
  state(node).trusted = consistent && !sweep_.frozen.contains(node) && is_well_formed(node);
  if (!may_round()) state(node).measures_half = measures_half(node);
}

// Folding such a node could take the last reader of a Shape, and with it a reader of the float16 value.
bool Rewriter::measures_half(const Node& node) {
  return std::ranges::any_of(node.inputs(), [&](const Value* input) {
    if (!input || !input->producer()) return false;
    if (node.is(Op::Shape) || node.is(Op::Size)) return type(input) == ElemType::float16;
    return fact(input).elements && state(*input->producer()).measures_half;
  });
}

void Rewriter::visit(Node& node) {
  if (erase_if_dead(node)) return;
  const size_t known_contradictions = facts_.contradictions().size();
  infer(node);
  const bool first_visit = !state(node).visited;
  const bool rewritten = state(node).consistent && apply_rules(node);
  if (rewritten && !node.is_erased() && !erase_if_dead(node)) {
    schedule(node);
    return;
  }
  if (first_visit && !node.is_erased() && node.has_subgraphs() && state(node).trusted) {
    const auto& found = facts_.contradictions();
    std::vector<Graph*> bodies = node.subgraphs();
    // A body that must fail if it runs is left as it is.
    std::erase_if(bodies, [&](const Graph* body) {
      return std::any_of(found.begin() + static_cast<ptrdiff_t>(std::min(known_contradictions, found.size())),
                         found.end(), [&](const Contradiction& c) { return &c.node->graph() == body; });
    });
    // What is queued comes after this node, and must wait for its bodies.
    std::deque<Node*> waiting = std::exchange(queue_, {});
    std::vector<Node*> outer_waiting = std::exchange(waiting_, {});
    for (Graph* body : bodies) sweep_graph(*body);
    waiting_ = std::move(outer_waiting);
    queue_ = std::move(waiting);
  }
  state(node).visited = true;
}

bool computes_in_half(const Node& node, const Facts& facts) {
  const auto is_half = [&](const Value* value) { return facts.of(value).elem == ElemType::float16; };
  const Values read = values_read_by(node);
  return std::any_of(read.begin(), read.end(), is_half) ||
         std::any_of(node.outputs().begin(), node.outputs().end(), is_half);
}

bool Rewriter::apply_rules(Node& node) {
  const bool is_off_limits =
      !state(node).trusted || (!may_round() && (state(node).measures_half || computes_in_half(node, facts_)));
  rule_root_ = &node;
  first_new_node_ = root_.model().node_id_limit();
  if (journal_.is_exhausted()) return false;
  const auto was_met = [&](Op op) { return met_[static_cast<size_t>(op)]; };
  for (const Rule* rule : sweep_.rules[static_cast<size_t>(node.op())]) {
    if (is_off_limits && rule->exactness != Exactness::unchecked) continue;
    if (!rule->needs.list().empty() && std::ranges::none_of(rule->needs.list(), was_met)) continue;
    if (rule->waits && !state(node).visited && fact(node.output()).elements && &node == current_) {
      waiting_.push_back(&node);
      return false;
    }
    rule_ = rule;
    set_position(node);
    if (!rule->apply(*this, node)) continue;
    journal_.fired(rule->name, node);
    if (journal_.rewrites() > sweep_.rewrite_limit) {
      throw Error(
          diagnose(node, cat("the rules do not settle, which is a bug in onnxc; avoid it with --skip ", rule->name)));
    }
    // What the rule replaced goes at once, or the next rule would take it for a reader.
    for (Node* discarded : discarded_) erase(*discarded);
    for (Node* replaced : replaced_) {
      if (!replaced->is_erased() && !erase_if_dead(*replaced)) requeue(*replaced);
    }
    discarded_.clear();
    replaced_.clear();
    return changed_ = true;
  }
  return false;
}

void Rewriter::drain() {
  while (!queue_.empty()) {
    Node& node = *queue_.front();
    queue_.pop_front();
    state(node).queued = false;
    if (!node.is_erased()) visit(node);
  }
}

void Rewriter::schedule(Node& node) {
  if (state(node).queued) return;
  state(node).queued = true;
  queue_.push_back(&node);
}

void Rewriter::requeue(Node& node) {
  if (state(node).visited) schedule(node);
}

void Rewriter::requeue_readers(const Node& node) {
  for (const Value* output : node.outputs()) {
    if (!output || output->use_count() > kMaxRequeuedReaders) continue;
    for (const Use& use : output->uses()) requeue(use.user());
  }
}

void Rewriter::lost_use(Value* value) {
  Node* source = value ? value->producer() : nullptr;
  if (!source || source->is_erased()) return;
  if (value->is_unused()) {
    schedule(*source);
  } else if (Node* reader = value->only_user(); reader && state(*reader).visited) {
    schedule(*reader);
    requeue_readers(*reader);
  }
}

bool Rewriter::erase_if_dead(Node& node) {
  if (!node.is_unread() || !is_dead(node)) return false;
  erase(node);
  return true;
}

// Deletes a whole dead chain at once, so that the next rule sees true use counts.
void Rewriter::erase(Node& node) {
  dead_.push_back(&node);
  while (!dead_.empty()) {
    Node& doomed = *dead_.back();
    dead_.pop_back();
    if (doomed.is_erased()) continue;
    if (doomed.has_subgraphs()) {
      released_ = values_read_by(doomed);
    } else {
      released_.assign(doomed.inputs().begin(), doomed.inputs().end());
    }
    doomed.erase();
    for (Value* value : released_) {
      Node* source = value ? value->producer() : nullptr;
      if (source && is_dead(*source)) {
        dead_.push_back(source);
      } else {
        lost_use(value);
      }
    }
  }
  changed_ = true;
}

bool Rewriter::adopt(Node& node) {
  infer(node);
  schedule(node);
  return state(node).consistent;
}

Node& Rewriter::node(Op op, Values inputs, int outputs, Attributes attributes) {
  Node& created = Emitter::node(op, std::move(inputs), outputs, std::move(attributes));
  created.position = rule_root_->position;
  adopt(created);
  return created;
}

Value* Rewriter::emit_foreign(const OpName& name, Values inputs, Attributes attributes) {
  OpsetImports& imports = root_.function() ? root_.function()->imports : root_.model().imports;
  if (imported_version(imports, name.domain) == 0) set_imported_version(imports, name.domain, 1);
  Node& created = Emitter::node(Op::Identity, std::move(inputs), 1, std::move(attributes));
  created.set_op(name);
  created.position = rule_root_->position;
  adopt(created);
  return created.output();
}

Node& Rewriter::rebuild(const Node& original, Values inputs, const Attributes& changes) {
  Attributes attributes = original.attributes();
  for (const Attribute& change : changes) {
    std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == change.name; });
    attributes.push_back(change);
  }
  Node& created = node(original.op(), std::move(inputs), original.output_count(), std::move(attributes));
  created.name = original.name;
  created.extras = original.extras;
  return created;
}

// What stands in for a value takes its name, so that the result can be read beside the original.
void Rewriter::inherit_labels(Value& replacement, const Value& value) {
  if (replacement.name.empty()) replacement.name = value.name;
  Node* made = replacement.producer();
  if (!made || made->id() < first_new_node_ || &replacement.graph() != &value.graph()) return;
  facts_.adopt(&replacement, &value);
  if (!replacement.declared) replacement.declared = value.declared;
  if (made->name.empty() && value.producer()) {
    made->name = value.producer()->name;
    made->extras = value.producer()->extras;
  }
}

bool Rewriter::replace(Value* value, Value* replacement) {
  inherit_labels(*replacement, *value);
  for (const Use& use : value->uses()) requeue(use.user());
  value->replace_uses_with(replacement);
  if (value->producer() && value->producer() != rule_root_) replaced_.push_back(value->producer());
  return true;
}

bool Rewriter::replace(Node& node, const Values& replacements) {
  for (int i = 0; i < node.output_count(); ++i) {
    if (node.output(i) && !node.output(i)->is_unused()) replace(node.output(i), replacements[i]);
  }
  return true;
}

bool Rewriter::set_input(Node& node, int i, Value* value) {
  Value* released = node.input(i);
  node.set_input(i, value);
  return restructured(node, {released});
}

bool Rewriter::set_inputs(Node& node, Values values) {
  const Values released = node.inputs();
  node.set_inputs(std::move(values));
  return restructured(node, released);
}

bool Rewriter::restructured(Node& node, const Values& released) {
  for (Value* value : released) lost_use(value);
  requeue(node);
  requeue_readers(node);
  return true;
}

bool Rewriter::decline(std::string_view reason) {
  journal_.declined(rule_->name, *rule_root_, reason);
  return false;
}

}  // namespace onnxc::core
