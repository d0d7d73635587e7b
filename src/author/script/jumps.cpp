// Marks where each statement may jump, and moves the rest of a block out of the way of a jump.
#include "author/script/jumps.h"

#include <algorithm>

namespace onnxc::core::script {
namespace {

// Each move nests the rest of a block one deeper, and files hold only so many levels. Flags do not nest.
constexpr int kMaxMoveDepth = 4;

bool ends_in_jump(const Block& block) { return !block.empty() && block.back().always_jumps; }

Jumps united(Jumps a, Jumps b) { return {a.breaks || b.breaks, a.continues || b.continues, a.returns || b.returns}; }

void mark_jumps(Block& block);

void mark_jumps(Statement& statement) {
  using enum Statement::Kind;
  mark_jumps(statement.body);
  mark_jumps(statement.orelse);
  const Jumps inside = jumps_of(statement.body), otherwise = jumps_of(statement.orelse);
  if (statement.is_loop()) {
    statement.jumps = united({.returns = inside.returns}, otherwise);
    statement.always_jumps = !inside.breaks && (is_endless(statement) || ends_in_jump(statement.orelse));
  } else if (statement.kind == branch) {
    statement.jumps = united(inside, otherwise);
    statement.always_jumps = ends_in_jump(statement.body) && ends_in_jump(statement.orelse);
  } else {
    statement.jumps = {statement.kind == break_loop, statement.kind == continue_loop, statement.kind == return_values};
    statement.always_jumps = statement.jumps.any();
  }
}

void mark_jumps(Block& block) {
  for (size_t i = 0; i < block.size(); ++i) {
    mark_jumps(block[i]);
    if (block[i].always_jumps) block.resize(i + 1);
  }
}

void move_tails(Block& block, int depth) {
  for (size_t i = 0; i < block.size(); ++i) {
    Statement& statement = block[i];
    const bool has_exit = ends_in_jump(statement.body) || ends_in_jump(statement.orelse);
    if (statement.kind == Statement::Kind::branch && has_exit && depth < kMaxMoveDepth) {
      Block& open = ends_in_jump(statement.body) ? statement.orelse : statement.body;
      std::move(block.begin() + static_cast<ptrdiff_t>(i) + 1, block.end(), std::back_inserter(open));
      block.resize(i + 1);
    }
    move_tails(statement.body, depth + 1);
    move_tails(statement.orelse, depth + 1);
  }
}

}  // namespace

Jumps jumps_of(const Block& block) {
  Jumps jumps;
  for (const Statement& statement : block) jumps = united(jumps, statement.jumps);
  return jumps;
}

bool is_endless(const Statement& loop) {
  if (loop.kind != Statement::Kind::while_loop) return false;
  const Operand& test = loop.values[0]->constant;
  return test.is_literal() && test.literal->is_true();
}

void simplify_jumps(Block& body) {
  mark_jumps(body);
  move_tails(body, 0);
  mark_jumps(body);
}

}  // namespace onnxc::core::script
