// Writing a Loop. Its body is written again until what it assumes of the carried variables holds after a round too.
#include <algorithm>

#include "author/arithmetic.h"
#include "author/bodies.h"
#include "author/call.h"
#include "author/script/jumps.h"
#include "author/script/writer.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

bool has_branch(const Expressions& expressions) {
  using enum Expression::Kind;
  return std::any_of(expressions.begin(), expressions.end(), [](const ExpressionPtr& expression) {
    return expression->kind == conditional || expression->kind == both || expression->kind == either ||
           has_branch(expression->parts);
  });
}

bool has_branch(const Block& block) {
  return std::any_of(block.begin(), block.end(), [](const Statement& statement) {
    return statement.kind == Statement::Kind::branch || statement.is_loop() || has_branch(statement.values);
  });
}

Operand range_bound(Builder& builder, const Operand& given) {
  Operand bound = as_int64(builder, given, "a bound of range()");
  if (bound.is_literal() && !bound.literal->is_list) return bound;
  Value* value = builder.materialize(bound);
  return Operand::weak(builder.rank(value) == 0 ? value : builder.reshape(value, {}), Category::integer);
}

Fact fact_of(Builder& builder, const Operand& operand, const Carrier& carrier) {
  Fact fact = type_and_shape(builder.fact(operand.value ? operand.value : builder.materialize(operand, carrier.like)));
  if (carrier.like.elem != ElemType::undefined) fact.elem = carrier.like.elem;
  return fact;
}

Value* add_loop_input(Builder& builder, Graph& body, const std::string& name, ElemType elem) {
  const Type type = Type::tensor(elem, std::vector<Dim>{});
  Value* input = body.add_input(name, declare(type));
  builder.facts().assume(input, type);
  return input;
}

}  // namespace

struct Writer::LoopPlan {
  Operand trips;  // None for a `while`.
  Operand starts = Literal::boolean(true);
  std::function<Operand(const Operand& round)> item;

  bool is_empty() const { return starts.integer() == 0 || trips.integer().value_or(1) <= 0; }
  bool surely_starts() const { return starts.is_literal() && !trips.value; }
};

struct Writer::Carried {
  std::string name;
  std::optional<Binding> initial;  // Absent if no path reads it.
  Carrier carrier;
  Fact fact;
};

struct Writer::LoopRound {
  Graph* body;
  Operands heads;  // The carried variables at its start.
  Variables variables;
  Operand goes_on;
};

Writer::LoopPlan Writer::plan_range(const Statement& loop) {
  Operands bounds;
  for (const ExpressionPtr& bound : loop.values)
    at(bound->position, [&] { bounds.push_back(range_bound(builder_, content_of(*bound))); });
  const Operand start = bounds[0], step = bounds[2];
  if (step.integer() == 0) refuse(loop.values[2]->position, "the step of range() cannot be zero");
  const auto plus = [this](const Operand& a, const Operand& b) {
    return a.integer() == 0 ? b : b.integer() == 0 ? a : binary(builder_, Binary::add, a, b);
  };
  LoopPlan plan{start.integer() == 0 ? bounds[1] : binary(builder_, Binary::subtract, bounds[1], start)};
  if (step.integer() != 1) {
    // The quotient, rounded away from zero. If it is negative there are no trips, however it is rounded.
    const Operand sign = step.is_literal() ? Operand(Literal::integer(step.integer() > 0 ? 1 : -1))
                                           : Operand::weak(builder_.emit(Op::Sign, {step.value}), Category::integer);
    const Operand span = plus(plan.trips, binary(builder_, Binary::subtract, step, sign));
    plan.trips = span.is_literal() && step.is_literal() ? binary(builder_, Binary::floor_divide, span, step)
                                                        : Operand(apply(builder_, Op::Div, {span, step}));
  }
  plan.item = [=, this](const Operand& round) {
    return plus(start, step.integer() == 1 ? round : binary(builder_, Binary::multiply, round, step));
  };
  return plan;
}

Writer::LoopPlan Writer::plan_loop(const Statement& loop) {
  if (loop.kind == Statement::Kind::for_range) return plan_range(loop);
  if (loop.kind == Statement::Kind::while_loop) return {.starts = condition_of(*loop.values[0])};
  const Operand items = content_of(*loop.values[0]);
  LoopPlan plan{.item = [=, this](const Operand& round) { return subscript(builder_, items, {{.start = round}}); }};
  at(loop.values[0]->position, [&] { plan.trips = length_of(builder_, items); });
  return plan;
}

Writer::LoopRound Writer::write_round(const Statement& loop, const LoopPlan& plan, const std::vector<Carried>& carried,
                                      const Variables& before) {
  LoopRound round{&builder_.model().new_graph()};
  round.body->name = "loop";
  const Builder::Scope scope(builder_, *round.body);
  Value* number = add_loop_input(builder_, *round.body, {}, ElemType::int64);
  add_loop_input(builder_, *round.body, "going", ElemType::boolean);
  variables_ = before;
  targets_ = &loop.live_at;
  keep_only(loop.live_in_body);
  for (const Carried& each : carried) {
    Value* input = round.body->add_input(each.name, declare_unranked(each.fact));
    builder_.facts().assume(input, each.fact);
    bind(each.name, round.heads.emplace_back(each.carrier.carrying(builder_, input)), each.initial->position);
  }
  if (plan.item) {
    const Expression& target = *loop.targets[0];
    const Operand item = plan.item(Operand::weak(number, Category::integer));
    assign(target, target.kind == Expression::Kind::tuple ? unpack(item, target.parts.size()) : Operands{item});
  }
  write_block(loop.body, loop.live_at.at_continue);
  // The test of a `while` may fail after a break, so it is not evaluated then.
  const Operand stopped = flag(kStopped);
  round.variables = variables_;
  round.goes_on = select(
      stopped, loop.position, [] { return Literal::boolean(false); },
      [&] { return plan.item ? Literal::boolean(true) : condition_of(*loop.values[0]); });
  return round;
}

bool Writer::widen_carried(const Statement& loop, std::vector<Carried>& carried, const LoopRound& round, Shape& open) {
  bool changed = false;
  for (size_t i = 0; i < carried.size(); ++i) {
    Carried& each = carried[i];
    const auto found = round.variables.find(each.name);
    if (found == round.variables.end()) continue;
    Binding next = found->second;
    try {
      const Carrier wider = next.fault ? each.carrier : common_carrier(builder_, round.heads[i], next.operand);
      changed |= !same_carrier(each.carrier, wider);
      if (each.carrier.weak) {
        each.carrier = wider;
        each.fact.elem = wider.like.elem;
      }
    } catch (const Error& error) {
      next = clash(each.name, error, loop.position, *each.initial, next);
    }
    if (next.fault) {
      variables_[each.name] = next;
      read(each.name, {});
    }
    const Builder::Scope scope(builder_, *round.body);
    changed |= widen(builder_.facts(), each.fact, fact_of(builder_, next.operand, each.carrier), open);
  }
  return changed;
}

Writer::LoopRound Writer::settle_loop(const Statement& loop, const LoopPlan& plan, std::vector<Carried>& carried,
                                      const Variables& before) {
  const auto has_shape = [](const Carried& each) { return each.fact.shape && !each.carrier.weak; };
  for (Shape open;;) {
    std::optional<LoopRound> round;
    try {
      round = write_round(loop, plan, carried, before);
    } catch (const Error&) {
      // A branch may be meant for later rounds only, when a variable has another shape than at first.
      if (!has_branch(loop.body) || std::none_of(carried.begin(), carried.end(), has_shape)) throw;
      for (Carried& each : carried) {
        if (has_shape(each)) each.fact.shape.reset();
      }
      continue;
    }
    if (!widen_carried(loop, carried, *round, open)) return std::move(*round);
    round->body->clear();
  }
}

// The variables that the body sets without reading them. They need a place in the loop's state only to get out.
void Writer::add_loop_results(const Statement& loop, const LoopPlan& plan, const LoopRound& round,
                              std::vector<Carried>& carried) {
  Names settled{kSkipped};
  for (const Carried& each : carried) settled.insert(each.name);
  if (loop.orelse.empty() || !jumps_of(loop.body).breaks) settled.insert(kStopped);
  for (const auto& [name, last] : round.variables) {
    const bool is_read_unchanged = is_hidden(name) || loop.live_in_else.contains(name);
    const bool is_set = is_hidden(name) || loop.assigned.contains(name);
    if (settled.contains(name) || !is_set || !(is_read_unchanged || loop.live_after.contains(name))) continue;
    const auto found = variables_.find(name);
    const bool may_stay = found != variables_.end() && is_read_unchanged && !plan.surely_starts();
    const std::optional<Binding> initial = may_stay ? std::optional(found->second) : std::nullopt;
    const bool is_local = last.operand.value && !builder_.is_visible(*last.operand.value);
    if (initial && !last.fault && (initial->fault || same_binding(*initial, last))) continue;
    if (last.fault || (!initial && !is_local)) {
      variables_[name] = last;
      continue;
    }
    try {
      const Carrier carrier =
          initial ? common_carrier(builder_, initial->operand, last.operand) : carrier_of(builder_, last.operand);
      const Builder::Scope scope(builder_, *round.body);
      Carried& added = carried.emplace_back(Carried{name, initial, carrier, fact_of(builder_, last.operand, carrier)});
      round.body->add_input(is_hidden(name) ? "" : name, declare_unranked(added.fact));
    } catch (const Error& error) {
      variables_[name] = clash(name, error, loop.position, initial.value_or(last), last);
    }
  }
}

void Writer::emit_loop(const LoopPlan& plan, const LoopRound& round, const std::vector<Carried>& carried) {
  Values inputs{builder_.materialize(plan.trips), builder_.materialize(plan.starts)};
  for (const Carried& each : carried) {
    inputs.push_back(each.initial ? builder_.materialize(each.initial->operand, each.carrier.like)
                                  : placeholder(builder_, each.carrier, each.fact));
  }
  std::vector<std::optional<int>> ranks;
  {
    const Builder::Scope scope(builder_, *round.body);
    round.body->add_output(builder_.materialize(round.goes_on), {{}, declare(Type::tensor(ElemType::boolean))});
    for (size_t i = 0; i < carried.size(); ++i) {
      const auto found = round.variables.find(carried[i].name);
      Value* next = found == round.variables.end()
                        ? round.body->inputs()[i + 2]
                        : builder_.materialize(found->second.operand, carried[i].carrier.like);
      round.body->add_output(returnable(builder_, next), {{}, declare_unranked(builder_.fact(next))});
      const bool keeps_rank = plan.surely_starts() || builder_.rank(next) == builder_.rank(inputs[i + 2]);
      ranks.push_back(keeps_rank ? builder_.rank(next) : std::nullopt);
    }
  }
  const Node& node =
      builder_.node(Op::Loop, std::move(inputs), static_cast<int>(carried.size()), {{"body", round.body}});
  for (size_t i = 0; i < carried.size(); ++i) {
    const auto found = round.variables.find(carried[i].name);
    const SourcePosition position =
        found == round.variables.end() ? carried[i].initial->position : found->second.position;
    restore_rank(builder_, node.output(static_cast<int>(i)), ranks[i]);
    bind(carried[i].name, carried[i].carrier.carrying(builder_, node.output(static_cast<int>(i))), position);
  }
}

// To the code around the loop, only a `return` is a jump.
void Writer::leave_loop(const Statement& loop) {
  const bool may_break = jumps_of(loop.body).breaks;
  if (is_endless(loop) && !may_break) bind(kReturned, Literal::boolean(true));
  const auto pass_on_return = [&] {
    const Operand returned = flag(kReturned);
    set_flags(returned, returned, returned);
    if (returned.integer() == 0) keep_only(loop.live_after);
  };
  if (loop.orelse.empty() || is_endless(loop)) return pass_on_return();
  const Operand stopped = flag(may_break ? kStopped : kReturned);
  const auto skip_else = [&] {
    keep_only(may_break ? loop.live_after : Names{});
    pass_on_return();
  };
  branch(stopped, loop.position, skip_else, [&] { write_block(loop.orelse, loop.live_after); });
}

void Writer::write_loop(const Statement& loop) {
  const LoopPlan plan = plan_loop(loop);
  if (plan.is_empty()) return write_block(loop.orelse, loop.live_after);
  const Variables before = variables_;
  std::vector<Carried> carried;
  for (const std::string& name : loop.assigned) {
    const auto found = before.find(name);
    if (found == before.end() || found->second.fault || !loop.live_in_body.contains(name)) continue;
    const Operand& initial = found->second.operand;
    if (!initial.is_typed() && !initial.is_untyped())
      throw Error(cat(quote(name), " changes in this loop, so it must be a tensor or a number before it"));
    const Carrier carrier = carrier_of(builder_, initial);
    carried.push_back({name, found->second, carrier, fact_of(builder_, initial, carrier)});
  }
  const JumpTargets* outer = targets_;
  const LoopRound round = settle_loop(loop, plan, carried, before);
  targets_ = outer;
  variables_ = before;
  add_loop_results(loop, plan, round, carried);
  carried.empty() ? round.body->clear() : emit_loop(plan, round, carried);
  leave_loop(loop);
}

}  // namespace onnxc::core::script
