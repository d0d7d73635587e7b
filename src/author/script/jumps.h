// The first step in removing return, break and continue, done on the syntax tree.
#pragma once

#include "author/script/syntax.h"

namespace onnxc::core::script {

// Drops statements that cannot be reached. Where one arm of a branch always jumps, moves the rest of the block into the
// other arm, which then needs no flag. Fills in `jumps` and `always_jumps`.
void simplify_jumps(Block& body);

Jumps jumps_of(const Block& block);
// A `while` whose test is a true constant.
bool is_endless(const Statement& loop);

}  // namespace onnxc::core::script
