// The rules that apply rewrite/repairs.h, which says why each is sound.
#include "rewrite/repairs.h"

#include "rewrite/rewriter.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// PRelu(x, slope) whose slope widens x -> PRelu(Expand(x), slope)
bool widen_prelu_data(Rewriter& rw, Node& prelu) {
  Value* wide = widened_prelu_data(rw, prelu, rw.facts());
  return wide && rw.set_input(prelu, 0, wide);
}

// a scatter that accumulates in float16 -> the same in float, between Casts
bool widen_half_scatters(Rewriter& rw, Node& scatter) {
  return accumulates_in_half(scatter, rw.facts()) && rw.target().avoids("accumulating-half-scatter") &&
         rw.replace(scatter, scatter_in_float(rw, scatter));
}

}  // namespace

Rules rules_for_repairs() {
  return {
      {"widen-prelu-data",
       "Broadcasts the data of a PRelu whose slope is larger, as the standard requires",
       Exactness::bitwise,
       {Op::PRelu},
       widen_prelu_data},
      {"widen-half-scatters",
       "Accumulates a float16 scatter in float, for a runtime that has no kernel for it",
       Exactness::rounding,
       {Op::ScatterElements, Op::ScatterND},
       widen_half_scatters},
  };
}

}  // namespace onnxc::core
