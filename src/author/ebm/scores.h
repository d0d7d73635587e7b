// The two ways to compute the terms' scores. The machine must have a term.
#pragma once

#include "author/ebm/columns.h"

namespace onnxc::core::ebm {

struct Scores {
  Value* sum;    // double[N, width], without the intercept.
  Value* terms;  // double[N, terms, width]; may be null unless asked for.
};

// Standard operators: a search for each feature's cell, then one lookup for all terms of one order.
Scores scores_by_search(Builder& builder, const Machine& machine, Columns& columns, bool each_term);
// One TreeEnsemble: the fewest nodes, and so the fastest on a single row.
Scores scores_by_trees(Builder& builder, const Machine& machine, Columns& columns, bool each_term);

}  // namespace onnxc::core::ebm
