// Operators that select and move elements, and those that changed their name.
#include "passes/expand/expansions.h"
#include "passes/expand/resize.h"

namespace onnxc::core {
namespace {

void trilu(Lowering& cx) {
  Value* x = cx.input(0);
  Value* columns = cx.iota(cx.size(x, -1));
  Value* diagonal = cx.sub(columns, cx.unsqueeze(cx.iota(cx.size(x, -2)), {1}));
  Value* k = cx.input(1) ? cx.input(1) : cx.int64(0);
  Value* cleared = cx.integer("upper") != 0 ? cx.less(diagonal, k) : cx.less(k, diagonal);
  // Runtimes have no Where for bool.
  const bool is_boolean = cx.fact(x).elem == ElemType::boolean;
  cx.replace({is_boolean ? cx.emit(Op::And, {x, cx.emit(Op::Not, {cleared})}) : cx.where(cleared, cx.like(x, 0), x)});
}

void split_by_slices(Lowering& cx) {
  const int64_t axis = cx.integer("axis"), count = cx.subject().output_count();
  Value* equal_part = cx.div(cx.add(cx.size(cx.input(0), axis), cx.ints({count - 1})), cx.ints({count}));
  Value* start = cx.ints({0});
  Values parts;
  for (int64_t i = 0; i < count; ++i) {
    Value* end = cx.add(start, cx.input(1) ? cx.gather(cx.input(1), cx.ints({i}), 0) : equal_part);
    parts.push_back(cx.slice_axis(cx.input(0), axis, start, end));
    start = end;
  }
  cx.replace(std::move(parts));
}

int64_t block_size(const Lowering& cx) {
  const int64_t block = cx.integer("blocksize");
  if (block < 1 || block > INT32_MAX) refuse("its blocksize is out of range");
  return block;
}

void depth_to_space(Lowering& cx) {
  const int64_t block = block_size(cx);
  const bool channels_first = cx.text("mode") == "CRD";
  Value* blocks = cx.split_axis(cx.input(0), 1, channels_first ? Ints{-1, block, block} : Ints{block, block, -1});
  blocks = cx.transpose(blocks, channels_first ? Ints{0, 1, 4, 2, 5, 3} : Ints{0, 3, 4, 1, 5, 2});
  Value* shape = cx.div(cx.sizes(cx.input(0)), cx.ints({1, block * block, 1, 1}));
  cx.replace({cx.reshape_to(blocks, {cx.mul(shape, cx.ints({1, 1, block, block}))})});
}

void space_to_depth(Lowering& cx) {
  const int64_t block = block_size(cx);
  Value* shape = cx.div(cx.sizes(cx.input(0)), cx.ints({1, 1, block, block}));
  Value* with_block = cx.concat({shape, cx.ints({block})}, 0);
  Value* blocks = cx.reshape_to(cx.input(0), {cx.gather(with_block, cx.ints({0, 1, 2, 4, 3, 4}), 0)});
  blocks = cx.transpose(blocks, cx.text("mode") == "CRD" ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4});
  cx.replace({cx.reshape_to(blocks, {cx.mul(shape, cx.ints({1, block * block, 1, 1}))})});
}

void center_crop_pad(Lowering& cx) {
  Value* x = cx.input(0);
  Value* axes = cx.ints(cx.attribute("axes") ? cx.integers("axes") : axis_range(0, cx.rank_of(x)));
  Value* given = cx.gather(cx.sizes(x), axes, 0);
  Value* wanted = cx.as_type(cx.input(1), ElemType::int64);
  Value* larger = cx.emit(Op::Max, {given, wanted});
  Value* padding = cx.sub(larger, given);
  Value* before = cx.div(padding, cx.int64(2));
  Value* padded = cx.emit(Op::Pad, {x, cx.concat({before, cx.sub(padding, before)}, 0), nullptr, axes});
  Value* starts = cx.div(cx.sub(larger, wanted), cx.int64(2));
  cx.replace({cx.emit(Op::Slice, {padded, starts, cx.add(starts, wanted), axes})});
}

// The nodes of the body move into a Loop, so everything that may refuse comes first.
void sequence_map(Lowering& cx) {
  const Node& subject = cx.subject();
  Graph* body = subject.graph_attribute("body");
  if (!body || std::ssize(body->inputs()) != subject.input_count() || body->output_count() != subject.output_count())
    refuse("its body does not fit it");
  for (const Value* input : subject.inputs()) {
    if (cx.fact(input).kind == TypeKind::unknown) refuse("it is not known which of its inputs are sequences");
  }
  for (const Value* weight : body->initializers()) {
    if (weight->sparse_initializer()) refuse("its body has a sparse initializer");
  }
  Values empty;
  for (const Value* output : body->outputs())
    empty.push_back(cx.emit(Op::SequenceEmpty, {}, {{"dtype", static_cast<int>(cx.type_of(output))}}));
  cx.replace(cx.loop(cx.emit(Op::SequenceLength, {cx.input(0)}), empty, 0, [&](Value* trip, const Values& carried) {
    for (int i = 0; i < subject.input_count(); ++i) {
      const bool is_mapped = cx.fact(cx.input(i)).kind == TypeKind::sequence;
      body->inputs()[i]->replace_uses_with(is_mapped ? cx.emit(Op::SequenceAt, {cx.input(i), trip}) : cx.input(i));
    }
    for (Value* weight : body->initializers()) weight->replace_uses_with(cx.constant(weight->initializer()));
    for (Node& node : body->nodes()) node.move_before(cx.position());
    Values longer;
    for (int i = 0; i < body->output_count(); ++i)
      longer.push_back(cx.emit(Op::SequenceInsert, {carried[i], body->output(i)}));
    return longer;
  }));
}

void rename(Lowering& cx, Op op, int opset) {
  cx.write_for(opset);
  cx.replace({cx.emit(op, cx.subject().inputs(), cx.subject().attributes())});
}

void scatter_to_elements(Lowering& cx) {
  if (cx.target() < 11) refuse("the operator came with opset 9");
  rename(cx, Op::ScatterElements, 11);
}

void elements_to_scatter(Lowering& cx) { rename(cx, Op::Scatter, 9); }

void upsample_to_resize(Lowering& cx) {
  if (cx.target() == 10) return rename(cx, Op::Resize, 10);
  const Attributes attributes = {{"coordinate_transformation_mode", std::string("asymmetric")},
                                 {"mode", cx.text("mode")},
                                 {"nearest_mode", std::string("floor")}};
  cx.replace({cx.emit(Op::Resize, {cx.input(0), nullptr, cx.input(1)}, attributes)});
}

constexpr Expansion kMovementExpansions[] = {
    {Op::CenterCropPad, center_crop_pad},
    {Op::DepthToSpace, depth_to_space},
    {Op::GridSample, grid_sample_by_gather, ExpansionKind::equivalent},
    {Op::Resize, expand_resize, ExpansionKind::equivalent},
    {Op::RoiAlign, expand_roi_align, ExpansionKind::equivalent},
    {Op::Scatter, scatter_to_elements, ExpansionKind::renaming},
    {Op::ScatterElements, elements_to_scatter, ExpansionKind::renaming, 11, 11},
    {Op::SequenceMap, sequence_map},
    {Op::SpaceToDepth, space_to_depth},
    {Op::Split, split_by_slices, ExpansionKind::equivalent, 13},
    {Op::Trilu, trilu, ExpansionKind::equivalent},
    {Op::Upsample, upsample_to_resize, ExpansionKind::renaming, 9},
};

}  // namespace

std::span<const Expansion> movement_expansions() { return kMovementExpansions; }

}  // namespace onnxc::core
