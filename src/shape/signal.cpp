// Shape rules for operators on signals and on text.
#include <algorithm>

#include "shape/rules.h"

namespace onnxc::core {
namespace {

Expr size_input(ShapeContext& cx, int i) {
  const std::optional<Expr> size = cx.scalar(i);
  return size ? *size : cx.unknown();
}

Expr one_sided(Expr length) { return floor_div(length, 2) + 1; }

void cosine_window(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("output_datatype"));
  cx.set_shape({size_input(cx, 0)});
}

void mel_weight_matrix(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("output_datatype"));
  cx.set_shape({one_sided(size_input(cx, 1)), size_input(cx, 0)});
}

void dft(ShapeContext& cx) {
  const Shape* input = cx.shape_of_min_rank(0, 2);
  if (!input) return;
  const bool half = cx.flag("onesided"), to_real = half && cx.flag("inverse");
  const Expr axis =
      cx.has(2) ? cx.scalar(2).value_or(cx.unknown()) : cx.int_attribute("axis", cx.opset() < 20 ? 1 : -2);
  Shape result = *input;
  if (axis.is_constant()) {
    Expr& dim = result[cx.axis(axis.offset(), result.size())];
    const Expr length = cx.has(1) ? size_input(cx, 1) : to_real ? 2 * (dim - 1) : dim;
    dim = half && !to_real ? one_sided(length) : length;
  } else if (half || cx.has(1)) {
    result = cx.unknown_shape(result.size());
  }
  result.back() = to_real ? 1 : 2;
  cx.set_shape(std::move(result));
}

void stft(ShapeContext& cx) {
  // Some runtimes also take a real signal without its last axis.
  const Shape* known = cx.shape_of_min_rank(0, 2);
  const Shape signal = known ? *known : cx.unknown_shape(2);
  const Expr step = size_input(cx, 1);
  const Expr frame = cx.has(3) && (cx.scalar(3) || !cx.has(2)) ? size_input(cx, 3)
                     : cx.has(2)                               ? cx.shape_of_rank(2, 1)[0]
                                                               : signal[1];
  const Expr room = signal[1] - frame;
  cx.assume(room, at_least(0));
  const Expr frames = bounds(room).low >= 0 && bounds(step).low >= 1 ? floor_div(room, step) + 1 : cx.unknown();
  cx.set_shape({signal[0], frames, cx.flag("onesided") ? one_sided(frame) : frame, 2});
}

void string_split(ShapeContext& cx) {
  cx.set_type(ElemType::string);
  cx.copy_shape(0, 1);
  if (const Shape* input = cx.shape(0)) cx.set_shape(joined_dims(*input, {cx.unknown()}));
}

void string_normalizer(ShapeContext& cx) { replace_last_axis(cx, cx.unknown()); }

void tf_idf(ShapeContext& cx) {
  const Ints indexes = cx.ints_attribute("ngram_indexes");
  replace_last_axis(cx, indexes.empty() ? cx.unknown() : Expr(*std::max_element(indexes.begin(), indexes.end())) + 1);
}

}  // namespace

void add_signal_shapes(ShapeRules& rules) {
  rules.add({Op::HannWindow, Op::HammingWindow, Op::BlackmanWindow}, cosine_window);
  rules.add(Op::MelWeightMatrix, mel_weight_matrix);
  rules.add(Op::DFT, dft);
  rules.add(Op::STFT, stft);
  rules.add(Op::StringSplit, string_split);
  rules.add(Op::StringNormalizer, string_normalizer);
  rules.add(Op::TfIdfVectorizer, tf_idf);
}

}  // namespace onnxc::core
