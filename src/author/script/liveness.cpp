// Which variables each place in a function may still read, following its jumps.
#include <algorithm>
#include <map>

#include "author/script/jumps.h"
#include "author/script/syntax.h"

namespace onnxc::core::script {
namespace {

void add_names(Names& names, const Names& more) { names.insert(more.begin(), more.end()); }

void add_assigned(Names& names, const Expression& target) {
  if (target.kind == Expression::Kind::variable) names.insert(target.text);
  if (target.kind == Expression::Kind::subscript) return add_assigned(names, *target.parts[0]);
  for (const ExpressionPtr& part : target.parts) add_assigned(names, *part);
}

int newest_opset_in(const Expressions& expressions) {
  int opset = 0;
  for (const ExpressionPtr& expression : expressions) {
    if (expression->domain.empty()) opset = std::max(opset, expression->version);
    opset = std::max(opset, newest_opset_in(expression->parts));
  }
  return opset;
}

int newest_callee_opset_in(const Expressions& expressions) {
  int opset = 0;
  for (const ExpressionPtr& expression : expressions)
    opset = std::max(
        {opset, expression->callee ? expression->callee->opset : 0, newest_callee_opset_in(expression->parts)});
  return opset;
}

int newest_in(const Block& block, int (*newest)(const Expressions&)) {
  int opset = 0;
  for (const Statement& statement : block) {
    opset = std::max({opset, newest(statement.values), newest(statement.targets), newest_in(statement.body, newest),
                      newest_in(statement.orelse, newest),
                      statement.nested ? newest_in(statement.nested->body, newest) : 0});
  }
  return opset;
}

class Liveness {
 public:
  // Gives the variables that `block` assigns, and notes them on its loops.
  Names survey(Block& block) {
    Names assigned;
    for (Statement& statement : block) {
      Names own = survey(statement.body);
      for (const ExpressionPtr& target : statement.targets) add_assigned(own, *target);
      if (statement.is_loop()) statement.assigned = own;
      if (statement.nested) note_graph(*statement.nested, own);
      add_names(assigned, own);
      add_names(assigned, survey(statement.orelse));
    }
    return assigned;
  }

  // Turns the variables that are live after `block` into those that are live before it.
  void walk(Block& block, Names& live, const JumpTargets& targets, bool is_final) {
    for (auto statement = block.rbegin(); statement != block.rend(); ++statement)
      walk(*statement, live, targets, is_final);
  }

 private:
  void note_graph(const Definition& nested, Names& assigned) {
    assigned.insert(nested.name);
    for (const std::string& name : nested.read_first) {
      if (!nested.locals.contains(name)) captures_[nested.name].insert(name);
    }
  }

  // Passing a graph reads what the graph reads.
  void read(const std::string& name, Names& live) const {
    live.insert(name);
    const auto found = captures_.find(name);
    if (found == captures_.end()) return;
    for (const std::string& captured : found->second) live.insert(captured);
  }

  void read(const Expression& expression, Names& live) const {
    if (expression.kind == Expression::Kind::variable) read(expression.text, live);
    for (const ExpressionPtr& part : expression.parts) read(*part, live);
  }

  void write(const Expression& target, Names& live) const {
    if (target.kind == Expression::Kind::variable) live.erase(target.text);
    if (target.kind == Expression::Kind::subscript) return read(target, live);
    for (auto part = target.parts.rbegin(); part != target.parts.rend(); ++part) write(**part, live);
  }

  void write_targets(const Statement& statement, Names& live) const {
    for (auto target = statement.targets.rbegin(); target != statement.targets.rend(); ++target) write(**target, live);
  }

  // No fixed point is needed: a further round reads first only what the first round does.
  void walk_loop(Statement& loop, Names& live, const JumpTargets& outer, bool is_final) {
    JumpTargets targets{.at_break = live};
    walk(loop.orelse, live, outer, is_final);
    if (is_endless(loop)) live.clear();
    if (is_final) loop.live_in_else = live;
    if (loop.kind == Statement::Kind::while_loop) read(*loop.values[0], live);
    const auto live_in_body = [&](bool annotates) {
      Names inside = targets.at_continue;
      walk(loop.body, inside, targets, annotates);
      write_targets(loop, inside);
      return inside;
    };
    add_names(live, live_in_body(false));
    if (!is_final) return;
    targets.at_continue = live;
    loop.live_in_body = live_in_body(true);
    loop.live_at = std::move(targets);
  }

  void walk(Statement& statement, Names& live, const JumpTargets& targets, bool is_final) {
    using enum Statement::Kind;
    if (is_final && (statement.is_loop() || statement.kind == branch)) statement.live_after = live;
    if (statement.is_loop()) {
      walk_loop(statement, live, targets, is_final);
    } else if (statement.kind == branch) {
      Names otherwise = live;
      walk(statement.body, live, targets, is_final);
      walk(statement.orelse, otherwise, targets, is_final);
      add_names(live, otherwise);
    } else if (statement.kind == define) {
      read(statement.nested->name, live);
      live.erase(statement.nested->name);
    } else if (statement.kind == assign) {
      write_targets(statement, live);
    } else {
      live = statement.kind == break_loop      ? targets.at_break
             : statement.kind == continue_loop ? targets.at_continue
                                               : Names{};
    }
    for (const ExpressionPtr& value : statement.values) read(*value, live);
  }

  std::map<std::string, Names> captures_;
};

}  // namespace

DefinitionPtr define(Definition definition) {
  definition.last_statement = definition.body.empty() ? definition.position : definition.body.back().position;
  simplify_jumps(definition.body);
  definition.opset = std::max(definition.opset, newest_in(definition.body, newest_opset_in));
  if (definition.opset == 0) definition.opset = newest_in(definition.body, newest_callee_opset_in);
  Liveness liveness;
  definition.locals = liveness.survey(definition.body);
  liveness.walk(definition.body, definition.read_first, {}, true);
  for (const Parameter& parameter : definition.parameters) {
    definition.locals.insert(parameter.name);
    definition.read_first.erase(parameter.name);
  }
  return std::make_shared<const Definition>(std::move(definition));
}

}  // namespace onnxc::core::script
