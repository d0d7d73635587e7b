// Writing an If, and joining the variables of its arms.
#include <algorithm>

#include "author/script/writer.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

constexpr const char* kSelected = "<selected";

const Binding* find_binding(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? nullptr : &found->second;
}

bool is_boolean(const Binding* binding, bool value) {
  return binding && binding->operand.is_literal() && *binding->operand.literal == Literal::boolean(value);
}

// What the variable held earlier stands in best, as it costs nothing and often has the right shape.
Value* stand_in(Builder& builder, const Carrier& carrier, const Value* real, const Binding* earlier) {
  const Fact& fact = builder.fact(real);
  const Value* old = earlier ? earlier->operand.value : nullptr;
  if (old && fact.is_tensor() && fact.elem != ElemType::undefined && builder.elem(old) == fact.elem &&
      builder.fact(old).rank() == fact.rank())
    return earlier->operand.value;
  return placeholder(builder, carrier, fact);
}

// The results of one If. Variables that hold the same pair of values share one.
class IfResults {
 public:
  struct Result {
    Carrier carrier;
    int position;
  };

  IfResults(Builder& builder, Graph& yes, Graph& no) : builder_(builder), yes_(yes), no_(no) {}

  // For a variable that is `a` after the first arm and `b` after the second. One of them may be null.
  Result add(const Binding* a, const Binding* b, const Binding* earlier) {
    if ((a && a->nested) || (b && b->nested)) throw Error("is a graph that is defined on some paths only");
    const Carrier carrier =
        a && b ? common_carrier(builder_, a->operand, b->operand) : carrier_of(builder_, (b ? b : a)->operand);
    Value* first = a ? inside(yes_, [&] { return builder_.materialize(a->operand, carrier.like); }) : nullptr;
    Value* second = b ? inside(no_, [&] { return builder_.materialize(b->operand, carrier.like); }) : nullptr;
    if (!a) first = inside(yes_, [&] { return stand_in(builder_, carrier, second, earlier); });
    if (!b) second = inside(no_, [&] { return stand_in(builder_, carrier, first, earlier); });
    const auto [entry, is_new] = positions_.emplace(std::pair(first, second), positions_.size());
    if (is_new) {
      ranks_.push_back(builder_.rank(first) == builder_.rank(second) ? builder_.rank(first) : std::nullopt);
      add_output(yes_, first);
      add_output(no_, second);
    }
    return {carrier, entry->second};
  }

  // Writes the node, if it has any result.
  Values finish(Value* condition) {
    if (ranks_.empty()) {
      yes_.clear();
      no_.clear();
      return {};
    }
    const Node& node = builder_.node(Op::If, {condition}, static_cast<int>(ranks_.size()),
                                     {{"then_branch", &yes_}, {"else_branch", &no_}});
    for (int i = 0; i < node.output_count(); ++i) restore_rank(builder_, node.output(i), ranks_[i]);
    return node.outputs();
  }

 private:
  Value* inside(Graph& arm, const std::function<Value*()>& make) {
    const Builder::Scope scope(builder_, arm);
    return make();
  }

  void add_output(Graph& arm, Value* value) {
    const DeclarationPtr declared = declare_unranked(builder_.fact(value));
    arm.add_output(inside(arm, [&] { return returnable(builder_, value); }), {{}, declared});
  }

  Builder& builder_;
  Graph &yes_, &no_;
  std::map<std::pair<Value*, Value*>, int> positions_;
  std::vector<std::optional<int>> ranks_;
};

}  // namespace

struct Writer::Arm {
  Graph* graph;
  Variables variables;
};

Writer::Arm Writer::write_arm(Value* condition, bool holds, const Variables& before, const Action& action) {
  Graph& graph = builder_.model().new_graph();
  graph.name = holds ? "then" : "else";
  const Builder::Scope scope(builder_, graph);
  variables_ = before;
  for (const char* name : {kSkipped, kStopped, kReturned}) {
    if (flag(name).value == condition) bind(name, Literal::boolean(holds));
  }
  action();
  return {&graph, std::move(variables_)};
}

void Writer::branch(const Operand& condition, SourcePosition position, const Action& yes, const Action& no) {
  if (condition.is_literal()) return condition.literal->is_true() ? yes() : no();
  const Variables before = variables_;
  const Arm first = write_arm(condition.value, true, before, yes);
  const Arm second = write_arm(condition.value, false, before, no);
  join(condition.value, position, first, second, before);
}

Operand Writer::select(const Operand& condition, SourcePosition position, const std::function<Operand()>& yes,
                       const std::function<Operand()>& no) {
  branch(
      condition, position, [&] { bind(kSelected, yes(), position); }, [&] { bind(kSelected, no(), position); });
  Operand selected = read(kSelected, position).operand;
  variables_.erase(kSelected);
  return selected;
}

Binding Writer::clash(const std::string& name, const Error& error, SourcePosition junction, const Binding& a,
                      const Binding& b) const {
  const std::string subject = name == kSelected ? "this expression" : is_hidden(name) ? name.substr(1) : quote(name);
  const std::string& cause = error.diagnostics().front().message;
  const auto [early, late] =
      std::minmax(a.position, b.position, [](SourcePosition x, SourcePosition y) { return x.line < y.line; });
  Diagnostic diagnostic = diagnostic_at(definition_, late, cat(subject, cause.starts_with("is ") ? " " : ": ", cause));
  if (early.line != late.line) diagnostic.notes.push_back(cat("its other value is from line ", early.line));
  if (junction.line != late.line) diagnostic.notes.push_back(cat("the paths part at line ", junction.line));
  return {.position = late,
          .fault = std::make_shared<const Diagnostic>(std::move(diagnostic)),
          .is_unresolved = dynamic_cast<const Unresolved*>(&error) != nullptr};
}

void Writer::join(Value* condition, SourcePosition position, const Arm& yes, const Arm& no, const Variables& before) {
  struct Joined {
    std::string name;
    IfResults::Result result;
    SourcePosition position;
  };
  std::vector<Joined> joined;
  IfResults results(builder_, *yes.graph, *no.graph);
  Value* negated = nullptr;

  variables_ = yes.variables;
  variables_.insert(no.variables.begin(), no.variables.end());
  for (auto& [name, binding] : variables_) {
    const Binding *a = find_binding(yes.variables, name), *b = find_binding(no.variables, name);
    const bool is_local = binding.operand.value && !builder_.is_visible(*binding.operand.value);
    if (binding.fault || (a && b ? same_binding(*a, *b) : !is_local)) continue;
    if (b && b->fault) {
      binding = *b;
    } else if (is_boolean(a, true) && is_boolean(b, false)) {
      binding.operand = Operand::weak(condition, Category::boolean);
    } else if (is_boolean(a, false) && is_boolean(b, true)) {
      if (!negated) negated = builder_.emit(Op::Not, {condition});
      binding.operand = Operand::weak(negated, Category::boolean);
    } else {
      try {
        joined.push_back({name, results.add(a, b, find_binding(before, name)), (b ? b : a)->position});
      } catch (const Error& error) {
        binding = clash(name, error, position, a ? *a : *b, b ? *b : *a);
      }
    }
  }
  const Values outputs = results.finish(condition);
  for (const Joined& each : joined)
    bind(each.name, each.result.carrier.carrying(builder_, outputs[each.result.position]), each.position);
}

}  // namespace onnxc::core::script
