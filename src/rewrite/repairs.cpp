#include "rewrite/repairs.h"

#include "rewrite/match.h"

namespace onnxc::core {

Value* widened_prelu_data(Emitter& emitter, const Node& prelu, const Facts& facts) {
  Value *x = prelu.input(0), *slope = prelu.input(1);
  const auto &from = facts.of(x).shape, &to = facts.of(prelu.output()).shape;
  if (!slope || !from || !to || !proved_different(*from, *to)) return nullptr;
  if (to->size() > from->size()) return emitter.unsqueeze(x, iota(std::ssize(*to) - std::ssize(*from)));
  if (!emitter.has(Op::Expand, facts.of(x).elem)) return nullptr;
  return emitter.emit(Op::Expand, {x, emitter.emit(Op::Shape, {slope})});
}

bool accumulates_in_half(const Node& scatter, const Facts& facts) {
  return (scatter.is(Op::ScatterElements) || scatter.is(Op::ScatterND)) &&
         scatter.string_attribute("reduction", "none") != "none" && scatter.input(0) && scatter.input(2) &&
         facts.of(scatter.output()).elem == ElemType::float16;
}

Value* scatter_in_float(Emitter& emitter, const Node& scatter) {
  const Values inputs{emitter.cast(scatter.input(0), ElemType::float32), scatter.input(1),
                      emitter.cast(scatter.input(2), ElemType::float32)};
  Node& wide = emitter.node(scatter.op(), inputs, 1, scatter.attributes());
  wide.name = scatter.name;
  wide.extras = scatter.extras;
  return emitter.cast(wide.output(), ElemType::float16);
}

}  // namespace onnxc::core
