// Nodes that a runtime runs only by luck, which any change to their neighbours could end.
#include "ops/attributes.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// PRelu(x, slope) whose slope widens x -> PRelu(Expand(x), slope)
// Sound: runtimes broadcast both operands. The standard broadcasts only the slope, so its inference would refuse the
// model as soon as it saw both shapes.
bool widen_prelu_data(Rewriter& rw, Node& prelu) {
  Value *x = prelu.input(0), *slope = prelu.input(1);
  const auto &from = rw.shape(x), &to = rw.shape(prelu.output());
  if (!from || !to || !proved_different(*from, *to)) return false;
  if (to->size() > from->size())
    return rw.set_input(prelu, 0, rw.unsqueeze(x, iota(std::ssize(*to) - std::ssize(*from))));
  return rw.has(Op::Expand, rw.type(x)) &&
         rw.set_input(prelu, 0, rw.emit(Op::Expand, {x, rw.emit(Op::Shape, {slope})}));
}

// a scatter that accumulates in float16 -> the same in float, between Casts
// Sound: it only rounds less often, as the runtime did wherever the node ran at all.
bool widen_half_scatters(Rewriter& rw, Node& scatter) {
  const std::string_view reduction = string_attribute(scatter, "reduction");
  if (rw.type(scatter.output()) != ElemType::float16 || reduction.empty() || reduction == "none") return false;
  if (!rw.target().avoids("accumulating-half-scatter")) return false;
  const Values inputs{rw.cast(scatter.input(0), ElemType::float32), scatter.input(1),
                      rw.cast(scatter.input(2), ElemType::float32)};
  return rw.replace(scatter, rw.cast(rw.rebuild(scatter, inputs).output(), ElemType::float16));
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
