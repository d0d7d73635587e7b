// Operators that treat each element by itself, and so commute with any permutation of all their operands.
#include "eval/evaluate.h"
#include "layout/edits.h"
#include "layout/operators/entries.h"
#include "ops/traits.h"

namespace onnxc::core::layout {

void cross_elementwise(Survey& survey) {
  Node& node = survey.node;
  // Runtimes approximate functions in one way within a vector register and in another in the remainder of a row.
  const bool is_plain = node.is(Op::Sum) || node.is(Op::Mean) || node.is(Op::PRelu) || node.is(Op::StringConcat) ||
                        evaluates_exactly(node.op(), survey.type(node.input(0)));
  if (!is_plain && !survey.may_round()) return;
  // Whether a runtime's Where keeps the sign of a zero depends on the shapes in the same way.
  if (survey.exact && picks_a_zero(node.is(Op::Where) ? Op::Max : node.op(), survey.type(node.output()))) return;
  Crossing& crossing = survey.add(survey.rank(node.output()));
  for (int i = 0; i < node.input_count(); ++i) survey.broadcast(crossing, i);
  crossing.gives(node.output(), crossing.all_labels());
}

void cross_first_input(Survey& survey) { survey.add_same_axes(); }

// A seeded mask would fall on other elements.
void cross_dropout(Survey& survey) {
  if (is_deterministic(survey.node)) survey.add_same_axes();
}

// A scale is one number, a list along `axis`, or a tensor of blocks that has the axes of the data.
void cross_quantization(Survey& survey) {
  Node& node = survey.node;
  const bool blocked = flag_attribute(node, "block_size");
  if (!blocked && (survey.rank(node.input(1)) == 0 || node.opset() < 13)) return cross_first_input(survey);
  const auto axis = normalize_axis(int_attribute(node, "axis"), survey.rank(node.input(0)));
  if (!axis) return;
  const int permuted_inputs = !blocked ? 1 : node.input(2) ? 3 : 2;
  survey.add_same_axes(permuted_inputs).rewrite = axis_renumbering(node, *axis);
}

// Its scale comes from the extremes of the whole tensor.
void cross_dynamic_quantization(Survey& survey) {
  Crossing& crossing = survey.add(survey.rank(survey.node.input(0)));
  crossing.reads(survey.node, 0, crossing.all_labels());
  crossing.gives(survey.node.output(), crossing.all_labels());
}

// QLinearAdd and QLinearMul of com.microsoft: each operand is followed by its one scale and zero point.
void cross_quantized_binary(Survey& survey) {
  Node& node = survey.node;
  if (!node.input(0) || !node.input(3) || node.output_count() != 1 || !node.output() || !survey.may_round()) return;
  Crossing& crossing = survey.add(survey.rank(node.output()));
  for (const int i : {0, 3}) survey.broadcast(crossing, i);
  crossing.gives(node.output(), crossing.all_labels());
}

}  // namespace onnxc::core::layout
