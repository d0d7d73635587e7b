// The table of facts, and the walk over nodes, bodies and calls.
#include "shape/inference.h"

#include <algorithm>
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

}  // namespace

Inference::Inference(const Model& model, FactOptions options, Inference* earlier)
    : model_(model), options_(options), call_budget_(kCallBudget + int64_t{16} * model.node_id_limit()) {
  if (earlier) pages_ = std::move(earlier->pages_);
  for (const std::unique_ptr<Page>& page : pages_) {
    if (page) page->epochs.fill(0);
  }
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

Inference::Page& Inference::add_page(size_t index) {
  std::vector<std::unique_ptr<Page>>& pages = call_ ? call_pages_ : pages_;
  if (index >= pages.size()) pages.resize(index + 1);
  pages[index] = std::make_unique<Page>();
  return *pages[index];
}

inline Inference::Slot Inference::slot(const Value& value) {
  const std::vector<std::unique_ptr<Page>>& pages = call_ ? call_pages_ : pages_;
  const size_t index = value.id() / kPageSize, place = value.id() % kPageSize;
  Page& page = index < pages.size() && pages[index] ? *pages[index] : add_page(index);
  return {page.facts[place], page.epochs[place]};
}

const Fact& Inference::of(const Value* value) {
  if (!value) return nothing_;
  const Slot entry = slot(*value);
  if (entry.epoch != algebra_.epoch()) refresh(*value, entry);
  return entry.fact;
}

void Inference::refresh(const Value& value, Slot entry) {
  // What a predecessor knew of a constant holds no symbol, and so is still true.
  const bool is_known_constant =
      !value.is_input() && value.initializer() && entry.fact.value.is_copy_of(value.initializer());
  if (!is_known_constant) {
    if (entry.epoch == 0) entry.fact = initial_fact(value);
    rewrite_exprs(entry.fact, [](Expr e, FactPart, ElemType) { return simplest(e); });
  }
  entry.epoch = algebra_.epoch();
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

void Inference::store(const Value& value, Fact fact) {
  const Slot entry = slot(value);
  entry.fact = std::move(fact);
  entry.epoch = 1;  // The oldest, so that it is simplified if anything has been learned.
}

bool Inference::infer_node(const Node& node, bool keep_earlier) {
  checkpoint();
  const uint32_t mark = algebra_.mark();
  ShapeContext cx(*this, node);
  bool consistent = true;
  try {
    apply_shape_rule(cx);
  } catch (const ShapeContext::Failure& failure) {
    report(node, *failure.diagnostic);
    consistent = false;
  }
  for (int i = 0; i < node.output_count(); ++i) {
    const Value* output = node.output(i);
    if (!output) continue;
    Fact fact = consistent ? std::move(cx.out(i)) : type_only(cx.out(i));
    if (consistent && keep_earlier && slot(*output).epoch != 0) {
      refine_fact(fact, of(output), [&](Expr ours, Expr theirs) {
        return vagueness(theirs) < vagueness(ours) || has_symbol_since(ours, mark);
      });
    }
    store(*output, std::move(fact));
  }
  if (observer) observer(node);
  return consistent;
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
  of(value);
  refine_fact(slot(*value).fact, of(replaced),
              [](Expr ours, Expr theirs) { return vagueness(theirs) <= vagueness(ours); });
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
  std::vector<Fact> results = infer_graph(*function.body, std::move(arguments));
  call_ = frame.caller;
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

Facts::Facts(const Model& model, FactOptions options) : inference_(std::make_unique<Inference>(model, options)) {}
Facts::~Facts() = default;
void Facts::forget() { inference_ = inference_->successor(); }
void Facts::infer_model() { inference_->infer_model(); }
bool Facts::infer(const Node& node) { return inference_->infer(node); }
const Fact& Facts::of(const Value* value) const { return inference_->of(value); }
void Facts::adopt(const Value* value, const Value* replaced) { inference_->adopt(value, replaced); }
void Facts::assume(const Value* value, Fact fact) { inference_->store(*value, std::move(fact)); }
void Facts::assume(const Value* value, const Type& type) { assume(value, inference_->declared_fact(type)); }
void Facts::observe(std::function<void(const Node&)> observer) { inference_->observer = std::move(observer); }
Expr Facts::new_size() { return inference_->algebra().new_symbol(kAnyDimension); }
const std::vector<Contradiction>& Facts::contradictions() const { return inference_->contradictions(); }

}  // namespace onnxc::core
