// Improves a Plan by minimum cuts.
#pragma once

#include "layout/plan.h"
#include "pass/journal.h"

namespace onnxc::core::layout {

// Takes moves that lower the cost and add no Transpose for a few rounds. Each is one rewrite in the journal.
void improve(Plan& plan, Journal& journal);

// Tells the journal, for each Transpose of a plan that cannot be improved, what holds it there.
void explain_transposes(Plan& plan, Journal& journal);

}  // namespace onnxc::core::layout
