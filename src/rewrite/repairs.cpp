#include "rewrite/repairs.h"

#include <algorithm>

#include "rewrite/match.h"

namespace onnxc::core {

bool widens_its_data(const Node& prelu, const Facts& facts) {
  const auto &data = facts.of(prelu.input(0)).shape, &slopes = facts.of(prelu.input(1)).shape;
  if (!data || !slopes) return false;
  const int64_t spare = std::ssize(*data) - std::ssize(*slopes);
  const auto keeps = [](Expr size, Expr of_slope) { return size != 1 || !proved_different(size, of_slope); };
  return spare < 0 || !std::equal(data->begin() + spare, data->end(), slopes->begin(), keeps);
}

Value* widened_prelu_data(Emitter& emitter, const Node& prelu, const Facts& facts) {
  if (!widens_its_data(prelu, facts)) return nullptr;
  Value *x = prelu.input(0), *slope = prelu.input(1);
  const int64_t missing = std::ssize(*facts.of(slope).shape) - std::ssize(*facts.of(x).shape);
  if (missing > 0) return emitter.unsqueeze(x, iota(missing));
  if (!emitter.has(Op::Expand, facts.of(x).elem)) return nullptr;
  return emitter.emit(Op::Expand, {x, emitter.emit(Op::Shape, {slope})});
}

bool ceil_mode_changes_nothing(const Node& pool) {
  const op::Conv window(pool);
  const Ints kernel = window.kernel_shape();
  if (!window.pads_to_same_size() || window.dilations(kernel.size()) != Ints(kernel.size(), 1)) return false;
  // A stride beyond the kernel makes the padding negative, which a runtime may take only with these two flags.
  const bool may_crop = !std::ranges::equal(window.strides(kernel.size()), kernel, std::less_equal());
  return !(may_crop && pool.is(Op::AveragePool) && flag_attribute(pool, "count_include_pad"));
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
