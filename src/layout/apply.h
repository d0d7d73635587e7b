// Edits the graph to match a Plan.
#pragma once

#include "layout/plan.h"
#include "pass/journal.h"

namespace onnxc::core::layout {

// Also lets readers in different branches share a Transpose. The plan is of no use afterwards.
void apply_plan(const Plan& plan, Journal& journal);

}  // namespace onnxc::core::layout
