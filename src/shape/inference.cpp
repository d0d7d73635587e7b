// The table of facts, and the walk over nodes, bodies and calls.
#include "shape/inference.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/locate.h"
#include "shape/context.h"
#include "shape/lattice.h"
#include "shape/rules.h"
#include "support/limits.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kCallBudget = 2'000'000;

// Lower is more useful: a number, a formula over the inputs' dimensions, a formula over other symbols.
int vagueness(Expr e) { return e.is_constant() ? 0 : has_trait(e, kDerived) ? 2 : 1; }

const Type* declaration_of(const Value& value) {
  const Type* type = value.declared_type();
  for (const Use& use : value.uses()) {
    const Node& user = use.user();
    if (!user.is(Op::Return) || &user.graph() != &value.graph() || (type && type->dims)) continue;
    if (const Type* port = user.graph().port(use.index()).declared_type()) type = port;
  }
  return type;
}

// A declaration says nothing of whether the elements of a sequence have one size, whatever it calls that size.
Fact declared_fact_with(Algebra& algebra, const Type& type, const std::function<Expr(const Dim&)>& unknown_dim) {
  const auto varying = [&](const Dim&) { return algebra.new_symbol(kAnyDimension, kAnonymous | kDerived | kVarying); };
  if (type.kind == TypeKind::optional && type.inner) {
    return Fact::container(type.kind, declared_fact_with(algebra, *type.inner, unknown_dim));
  }
  Fact fact = type.inner ? fact_of_type(type, varying) : fact_of_type(type, unknown_dim);
  if (fact.kind == TypeKind::sequence) fact.length = algebra.new_symbol(kAnyDimension);
  name_unknown_elements(algebra, fact);
  return fact;
}

void describe_text(std::string_view text, Words& words) {
  words.add(text.size());
  for_each_word(text, [&](uint64_t word) { words.add(word); });
}

// False for the kinds that are too large to be worth comparing.
bool describe_attribute(const Attribute& attribute, Words& words) {
  if (!attribute.reference.empty()) return false;
  words.add(static_cast<uint64_t>(attribute.kind));
  describe_text(attribute.name, words);
  switch (attribute.kind) {
    case AttrKind::integer:
      words.add(attribute.integer());
      return true;
    case AttrKind::real:
      words.add(std::bit_cast<uint32_t>(attribute.real()));
      return true;
    case AttrKind::string:
      describe_text(attribute.string(), words);
      return true;
    case AttrKind::integers:
      words.add(attribute.integers().size());
      for (const int64_t number : attribute.integers()) words.add(number);
      return true;
    default:
      return false;
  }
}

}  // namespace

Inference::Inference(const Model& model, FactOptions options, Inference* earlier)
    : model_(model), options_(options), call_budget_(kCallBudget + int64_t{16} * model.node_id_limit()) {
  if (earlier) main_table_ = std::move(earlier->main_table_);
  main_table_.forget();
  // The oldest symbol is the one that stays when two are found equal, so the named ones come first.
  const Values inputs = model.graph().true_inputs();
  for (const Value* input : inputs) {
    const Type* type = input->declared_type();
    if (!type || !type->dims) continue;
    for (const Dim& dim : *type->dims) {
      if (has_name(dim)) algebra_.input_symbol(*dim.name, input_range());
    }
  }
  for (const Value* input : inputs) of(input);
}

FactEntry& Inference::refresh(const Value& value, FactEntry* entry) {
  // What a predecessor knew of a constant holds no symbol, and so is still true.
  if (!entry && !value.is_input() && value.initializer()) entry = table_->recall(value.id(), value.initializer());
  if (!entry) entry = &table_->set(value.id(), initial_fact(value), shared_);
  if (entry->epoch != algebra_.epoch()) {
    rewrite_exprs(entry->fact, [](Expr e, FactPart, ElemType) { return simplest(e); });
    if (!entry->is_shared()) entry->outline = nullptr;
  }
  entry->epoch = algebra_.epoch();
  return *entry;
}

Fact Inference::initial_fact(const Value& value) {
  if (const Tensor tensor = value.constant()) return fact_of_tensor(tensor);
  if (value.is_input() && &value.graph() == &model_.graph()) return input_fact(value);
  const SparseTensor* sparse = value.sparse_initializer();
  if (!sparse || !sparse->values || value.is_input() || !element_count(sparse->dims)) return {};
  return Fact::tensor(sparse->values.type(), Shape(sparse->dims.begin(), sparse->dims.end()));
}

Fact Inference::input_fact(const Value& input) {
  const Type* type = input.declared_type();
  if (!type) return input.initializer() ? Fact::tensor(input.initializer().type()) : Fact();
  return declared_fact_with(algebra_, *type, [&](const Dim& dim) {
    if (!has_name(dim)) return algebra_.new_symbol(input_range(), kAnonymous);
    const bool is_first = ++name_counts_[*dim.name] == 1;
    return is_first || options_.assume_names ? algebra_.input_symbol(*dim.name, input_range())
                                             : algebra_.new_symbol(input_range(), 0, *dim.name);
  });
}

Fact Inference::declared_fact(const Value& value) {
  ++particulars_read;
  const Type* type = declaration_of(value);
  if (!type) return {};
  // A function's names are its own, and its sizes may be those of one call.
  if (value.graph().function()) return type_only(fact_of_type(*type, [](const Dim&) { return Expr(); }));
  return declared_fact(*type);
}

Fact Inference::declared_fact(const Type& type) {
  return declared_fact_with(algebra_, type, [&](const Dim& dim) {
    const auto count = has_name(dim) ? name_counts_.find(*dim.name) : name_counts_.end();
    const bool is_one_size = count != name_counts_.end() && (count->second == 1 || options_.assume_names);
    const std::optional<Expr> known = is_one_size ? algebra_.find_input_symbol(*dim.name) : std::nullopt;
    return known ? simplest(*known) : algebra_.new_symbol(kAnyDimension);
  });
}

void Inference::store(const Value& value, Fact fact) { table_->set(value.id(), std::move(fact), shared_); }

// All that a rule can depend on, but for the numbers in weights. False if its answer cannot be kept.
bool Inference::describe_question(const Node& node, Words& question) {
  if (std::cmp_greater(node.output_count(), Answer().size())) return false;
  if (node.is(Op::Other)) {
    const Function* callee = node.callee();
    if (!callee) return false;
    question.add(callee);
  }
  const bool may_learn = certain_ && !node.is_unread(), is_in_body = node.graph().owner() != nullptr;
  question.add(uint64_t{algebra_.epoch()} << 32 | static_cast<uint32_t>(node.opset()));
  question.add(static_cast<uint64_t>(node.input_count()) << 32 | static_cast<uint64_t>(node.op()) << 16 |
               static_cast<uint64_t>(node.output_count()) << 2 | (may_learn ? 2 : 0) | (is_in_body ? 1 : 0));
  if (!std::ranges::all_of(node.attributes(), [&](const Attribute& a) { return describe_attribute(a, question); }))
    return false;
  for (const Value* input : node.inputs()) {
    FactEntry* entry = input && present(input) ? &entry_of(*input) : nullptr;
    if (entry && !entry->outline && (!question.fits() || !shared_.outline_of(*entry))) return false;
    question.add(entry ? reinterpret_cast<uintptr_t>(entry->outline) | (entry->fact.value ? 1 : 0) : 0);
  }
  return question.fits();
}

// Layers repeat, so most nodes ask a question that has been answered before.
bool Inference::infer_node(const Node& node, bool keep_earlier) {
  checkpoint();
  Words question;
  const bool is_described = describe_question(node, question);
  bool consistent = true;
  if (const Answer* answer = is_described ? answers_.find(question) : nullptr) {
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.output(i)) store_result(*node.output(i), *(*answer)[i], keep_earlier, algebra_.mark());
    }
  } else {
    consistent = apply_rule(node, is_described ? &question : nullptr, keep_earlier);
  }
  if (observer) observer(node);
  return consistent;
}

bool Inference::apply_rule(const Node& node, const Words* question, bool keep_earlier) {
  const uint32_t mark = algebra_.mark(), epoch = algebra_.epoch();
  const int64_t particulars = particulars_read + std::ssize(contradictions_);
  ShapeContext cx(*this, node);
  bool consistent = true;
  try {
    apply_shape_rule(cx);
  } catch (const ShapeContext::Failure& failure) {
    report(node, *failure.diagnostic);
    consistent = false;
  }
  // A new symbol stands for a size of this node alone, and what was learned may change the next answer.
  bool is_repeatable = question && particulars == particulars_read + std::ssize(contradictions_) &&
                       algebra_.mark() == mark && algebra_.epoch() == epoch;
  Answer answer{};
  for (int i = 0; i < node.output_count(); ++i) {
    Fact fact = consistent ? std::move(cx.out(i)) : type_only(cx.out(i));
    FactEntry* shared = is_repeatable ? answer[i] = shared_.share(fact) : nullptr;
    is_repeatable = shared != nullptr;
    if (!node.output(i)) continue;
    if (shared) {
      store_result(*node.output(i), *shared, keep_earlier, mark);
    } else {
      store_result(*node.output(i), std::move(fact), consistent && keep_earlier, mark);
    }
  }
  if (is_repeatable) answers_.insert(*question, answer);
  return consistent;
}

void Inference::store_result(const Value& output, FactEntry& shared, bool keep_earlier, uint32_t mark) {
  const FactEntry* earlier = keep_earlier ? table_->find(output.id()) : nullptr;
  if (!earlier) return table_->set(output.id(), shared);
  if (earlier != &shared) store_result(output, shared.fact, true, mark);
}

void Inference::store_result(const Value& output, Fact fact, bool keep_earlier, uint32_t mark) {
  if (keep_earlier && table_->find(output.id())) {
    refine_fact(fact, of(&output), [&](Expr ours, Expr theirs) {
      return vagueness(theirs) < vagueness(ours) || has_symbol_since(ours, mark);
    });
  }
  store(output, std::move(fact));
}

void Inference::report(const Node& node, Diagnostic diagnostic) {
  for (const Call* call = call_; call; call = call->caller) {
    diagnostic.notes.push_back(cat("called by ", path_of(*call->node)));
  }
  contradictions_.push_back({&node, std::move(diagnostic), conditional_});
}

void Inference::drop_repeated_contradictions(size_t first_new) {
  const auto repeated = [&](const Contradiction& found) {
    return !reported_.insert(found.node->id() * 2 + (found.conditional ? 1 : 0)).second;
  };
  const auto first = contradictions_.begin() + static_cast<ptrdiff_t>(first_new);
  contradictions_.erase(std::remove_if(first, contradictions_.end(), repeated), contradictions_.end());
}

bool Inference::infer(const Node& node) {
  const size_t known = contradictions_.size();
  certain_ = &node.graph() == &model_.graph();
  conditional_ = node.graph().owner() != nullptr;
  first_visits_ = repeated_visits_ = 0;
  const bool consistent = infer_node(node, true);
  if (contradictions_.size() > known) drop_repeated_contradictions(known);
  return consistent;
}

void Inference::infer_model() {
  for (const Node& node : model_.graph().nodes()) infer(node);
}

void Inference::adopt(const Value* value, const Value* replaced) {
  if (!value || !replaced || value == replaced || value->is_initializer()) return;
  if (&of(value) == &of(replaced)) return;
  Fact fact = of(value);
  refine_fact(fact, of(replaced), [](Expr ours, Expr theirs) { return vagueness(theirs) <= vagueness(ours); });
  store(*value, std::move(fact));
}

std::vector<Fact> Inference::infer_graph(const Graph& graph, std::vector<Fact> inputs) {
  const Values parameters = graph.true_inputs();
  inputs.resize(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (inputs[i].kind == TypeKind::unknown) inputs[i] = type_only(declared_fact(*parameters[i]));
    store(*parameters[i], std::move(inputs[i]));
  }
  (repeating_loops > 0 ? repeated_visits_ : first_visits_) += graph.node_count() + 1;
  ++depth_;
  for (const Node& node : graph.nodes()) infer_node(node, false);
  --depth_;
  if (call_) call_budget_ -= graph.node_count() + 1;
  std::vector<Fact> results;
  results.reserve(graph.outputs().size());
  for (const Value* output : graph.outputs()) results.push_back(of(output));
  return results;
}

std::vector<Fact> Inference::infer_body(const Graph& body, std::vector<Fact> inputs) {
  const bool certain = std::exchange(certain_, false), conditional = std::exchange(conditional_, true);
  std::vector<Fact> results = infer_graph(body, std::move(inputs));
  certain_ = certain;
  conditional_ = conditional;
  return results;
}

std::vector<Fact> Inference::infer_call(const Node& call, const Function& function) {
  if (!function.body || depth_ >= 2 * kMaxNesting || call_budget_ <= 0) return {};
  for (const Call* active = call_; active; active = active->caller) {
    if (active->function == &function) return {};
  }
  Call frame{&call, &function, call_, {}};
  std::vector<Fact> arguments;
  for (const Value* parameter : function.body->inputs()) {
    const Value* argument = present(call.input(static_cast<int>(arguments.size())));
    if (!argument) frame.omitted.push_back(parameter);
    arguments.push_back(of(argument));
  }
  call_ = &frame;
  table_ = &call_table_;
  std::vector<Fact> results = infer_graph(*function.body, std::move(arguments));
  call_ = frame.caller;
  if (!call_) table_ = &main_table_;
  return results;
}

const Value* Inference::present(const Value* value) const {
  const bool omitted = call_ && std::find(call_->omitted.begin(), call_->omitted.end(), value) != call_->omitted.end();
  return omitted ? nullptr : value;
}

const Attribute* Inference::resolve(const Attribute* attribute) const {
  const Attribute* fallback = nullptr;
  for (const Call* call = call_; call && attribute && !attribute->reference.empty(); call = call->caller) {
    for (const Attribute& candidate : call->function->attribute_defaults) {
      if (candidate.name == attribute->reference) fallback = &candidate;
    }
    attribute = call->node->attribute(attribute->reference);
  }
  return attribute ? attribute : fallback;
}

Facts::Facts(const Model& model, FactOptions options) { start(std::make_unique<Inference>(model, options)); }
Facts::~Facts() = default;
void Facts::start(std::unique_ptr<Inference> inference) {
  inference_ = std::move(inference);
  table_ = &inference_->table();
  epoch_ = &inference_->algebra().epoch();
}
void Facts::forget() { start(inference_->successor(/*inherits=*/true)); }
void Facts::clear() { start(inference_->successor(/*inherits=*/false)); }
void Facts::infer_model() { inference_->infer_model(); }
bool Facts::infer(const Node& node) { return inference_->infer(node); }
const Fact& Facts::work_out(const Value* value) const { return inference_->of(value); }
void Facts::adopt(const Value* value, const Value* replaced) { inference_->adopt(value, replaced); }
void Facts::assume(const Value* value, Fact fact) { inference_->store(*value, std::move(fact)); }
void Facts::assume(const Value* value, const Type& type) { assume(value, inference_->declared_fact(type)); }
void Facts::observe(std::function<void(const Node&)> observer) { inference_->observer = std::move(observer); }
Expr Facts::new_size() { return inference_->algebra().new_symbol(kAnyDimension); }
const std::vector<Contradiction>& Facts::contradictions() const { return inference_->contradictions(); }

}  // namespace onnxc::core
