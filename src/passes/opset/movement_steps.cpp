// Steps of the operators that select and move elements, and of control flow.
#include <algorithm>
#include <cmath>

#include "passes/expand/expansions.h"
#include "passes/opset/converter.h"
#include "passes/opset/steps.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Without allowzero a 0 in the target copies the input's size, so each entry must be nonzero or equal to that size.
bool zeros_do_not_matter(const Lowering& cx) {
  if (cx.is_nonempty(cx.input(0))) return true;
  std::optional<Shape> target = cx.fact(cx.input(1)).elements;
  if (target && std::find(target->begin(), target->end(), Expr(-1)) != target->end()) return true;  // It excludes 0.
  if (!target) target = cx.fact(cx.subject().output()).shape;
  for (size_t axis = 0; target && axis < target->size(); ++axis) {
    const Expr entry = (*target)[axis];
    const std::optional<Expr> copied = cx.dim(cx.input(0), static_cast<int64_t>(axis));
    if (!proved_different(entry, 0) && !(copied && proved_equal(entry, *copied))) return false;
  }
  return target.has_value();
}

void drop_allowzero(Lowering& cx) {
  if (cx.integer("allowzero") == 0 || zeros_do_not_matter(cx)) return cx.subject().remove_attribute("allowzero");
  const std::optional<Ints> dims = cx.fact(cx.input(1)).constant_elements();
  const ElemType type = cx.fact(cx.input(0)).elem;
  if (dims && element_count(*dims) == 0 && bit_width(type) > 0)
    return cx.replace({cx.constant(Tensor::from_bytes(type, *dims, std::vector<std::byte>()))});
  refuse(
      cat("a size in the target shape may be 0, which needs 'allowzero'",
          cx.converter().options().facts.assume_nonempty ? "" : "; --assume-nonempty promises that no input is empty"));
}

void slice_whole_shape(Lowering& cx) {
  const int64_t start = cx.integer("start"), end = cx.integer("end", INT64_MAX);
  if (start == 0 && end == INT64_MAX) return cx.subject().remove_attribute("end");
  cx.replace({cx.slice(cx.sizes(cx.input(0)), {{start}, {end}, {0}, {1}})});
}

void slice_lists_to_inputs(Lowering& cx) {
  list_to_input(cx, "starts", 1);
  list_to_input(cx, "ends", 2);
  list_to_input(cx, "axes", 3);
}

void slice_lists_to_attributes(Lowering& cx) {
  for (const int64_t step : cx.input(4) ? cx.ints_input(4) : Ints()) {
    if (step != 1) refuse("its steps must be 1 there");
  }
  list_to_attribute(cx, "starts", 1);
  list_to_attribute(cx, "ends", 2);
  list_to_attribute(cx, "axes", 3);
  keep_inputs(cx, 1);
}

void split_sizes_to_input(Lowering& cx) { list_to_input(cx, "split", 1); }

// A bad attribute stops a model from loading, even in a branch that never runs.
void split_sizes_to_attribute(Lowering& cx) {
  for (const int64_t size : cx.input(1) ? cx.ints_input(1) : Ints()) {
    if (size < 0) refuse("one of its sizes is negative");
  }
  list_to_attribute(cx, "split", 1);
}

void state_split_count(Lowering& cx) {
  if (!cx.input(1)) cx.subject().set_attribute({"num_outputs", cx.subject().output_count()});
}

// From opset 18 the last part may be smaller than the others.
void state_uneven_split(Lowering& cx) {
  Node& node = cx.subject();
  node.remove_attribute("num_outputs");
  const int64_t count = node.output_count(), axis = cx.integer("axis");
  const std::optional<Expr> length = cx.dim(cx.input(0), axis);
  if (cx.input(1) || (length && floor_mod(*length, count) == Expr(0))) return;
  Value* whole = cx.size(cx.input(0), axis);
  Value* part = cx.div(cx.add(whole, cx.ints({count - 1})), cx.ints({count}));
  Values sizes(count - 1, part);
  sizes.push_back(cx.sub(whole, cx.mul(part, cx.ints({count - 1}))));
  node.set_input(1, cx.concat(std::move(sizes), 0));
}

void pads_to_inputs(Lowering& cx) {
  list_to_input(cx, "pads", 1);
  const float value = cx.real("value");
  if (value != 0 || std::signbit(value)) cx.subject().set_input(2, cx.like(cx.input(0), value));
  cx.subject().remove_attribute("value");
}

void pads_to_attributes(Lowering& cx) {
  list_to_attribute(cx, "pads", 1);
  if (cx.input(2) && cx.text("mode") == "constant") cx.subject().set_attribute({"value", float_input(cx, 2)});
  keep_inputs(cx, 1);
}

void pad_every_axis(Lowering& cx) {
  if (!cx.input(3)) return;
  const Ints axes = cx.ints_input(3);
  const int64_t rank = cx.rank_of(cx.input(0)), count = std::ssize(axes);
  Ints picks(2 * rank, 2 * count);  // Into the pads with a 0 appended.
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = cx.front_axis(axes[i], cx.input(0));
    picks[axis] = i;
    picks[rank + axis] = count + i;
  }
  cx.subject().set_input(1, cx.gather(cx.concat({cx.input(1), cx.ints({0})}, 0), cx.ints(picks), 0));
  keep_inputs(cx, 3);
}

// `before` and `after` are lists of one. A negative amount crops first, and the rest is what wraps around.
Value* wrap_axis(Lowering& cx, Value* x, int64_t axis, Value* before, Value* after) {
  const auto positive = [&](Value* n) { return cx.where(cx.less(n, cx.int64(0)), cx.int64(0), n); };
  Value* skipped = cx.sub(positive(before), before);
  Value* kept = cx.sub(cx.sub(cx.size(cx.input(0), axis), skipped), cx.sub(positive(after), after));
  Value* period = cx.add(positive(cx.sub(kept, cx.int64(1))), cx.int64(1));
  Value* positions = cx.sub(cx.iota(cx.add(cx.add(kept, positive(before)), positive(after))), positive(before));
  return cx.gather(x, cx.add(cx.emit(Op::Mod, {positions, period}), skipped), axis);
}

// Amounts that do not exceed the axis are slices of its two ends. Any others are gathered.
void wrap_by_copies(Lowering& cx) {
  if (cx.text("mode") != "wrap") return;
  Value* y = cx.input(0);
  const Ints axes = cx.input(3) ? cx.ints_input(3) : axis_range(0, cx.rank_of(y));
  const Ints fixed = cx.known(cx.input(1)) ? cx.ints_input(1) : Ints();
  if (!fixed.empty() && fixed.size() != 2 * axes.size()) refuse("it has not two pads for each axis");
  for (int64_t i = 0, count = std::ssize(axes); i < count; ++i) {
    const int64_t axis = cx.front_axis(axes[i], cx.input(0));
    const int64_t before = fixed.empty() ? -1 : fixed[i], after = fixed.empty() ? -1 : fixed[count + i];
    // An empty axis cannot wrap, so any other has one element.
    const int64_t length = cx.fixed_dim(cx.input(0), axis).value_or(1);
    if (std::min(before, after) < 0 || std::max(before, after) > length) {
      const auto amount = [&](int64_t place) { return cx.gather(cx.input(1), cx.ints({place}), 0); };
      y = wrap_axis(cx, y, axis, amount(i), amount(count + i));
      continue;
    }
    Values parts = {y};
    if (before > 0) parts.insert(parts.begin(), cx.slice(y, {{-before}, {INT64_MAX}, {axis}, {1}}));
    if (after > 0) parts.push_back(cx.slice(y, {{0}, {after}, {axis}, {1}}));
    y = cx.concat(std::move(parts), axis);
  }
  cx.replace({y});
}

void forbid_mean(Lowering& cx) { forbid(cx, "reduction", "mean"); }

void forbid_extremes(Lowering& cx) {
  forbid(cx, "reduction", "max");
  forbid(cx, "reduction", "min");
}

void widen_indices(Lowering& cx) { cx.subject().set_input(1, cx.as_type(cx.input(1), ElemType::int64)); }

void scatter_nd_before_29(Lowering& cx) {
  forbid_mean(cx);
  widen_indices(cx);
}

void count_to_input(Lowering& cx) {
  cx.subject().set_input(1, cx.ints({cx.integer("k")}));
  cx.subject().remove_attribute("k");
}

void count_to_attribute(Lowering& cx) {
  const Ints count = cx.ints_input(1);
  if (count.size() != 1) refuse("its K is not one number");
  if (count.front() < 1) refuse("its K must be 1 or more there");
  cx.subject().set_attribute({"k", count.front()});
  keep_inputs(cx, 1);
}

void top_k_always_sorted(Lowering& cx) {
  cx.subject().remove_attribute("sorted");  // Sorted is one of the orders that "unsorted" allows.
  if (cx.integer("axis") < -1) cx.subject().set_attribute({"axis", cx.front_axis(cx.integer("axis"), cx.input(0))});
}

// From opset 11 an index may count from the back.
void one_hot_from_front(Lowering& cx) {
  Node& node = cx.subject();
  if (cx.integer("axis") < -1) node.set_attribute({"axis", cx.front_axis(cx.integer("axis"), cx.input(0), 1)});
  Value* indices = cx.as_type(cx.input(0), ElemType::int64);
  Value* depth = cx.reshape(cx.as_type(cx.input(1), ElemType::int64), {});
  Value* wrapped = cx.where(cx.less(indices, cx.int64(0)), cx.add(indices, depth), indices);
  node.set_input(0, cx.as_type_of(cx.where(cx.less(wrapped, cx.int64(0)), depth, wrapped), cx.input(0)));
}

// An initializer can hold every type in every opset.
void constant_to_initializer(Lowering& cx) {
  const Tensor tensor = cx.subject().output() ? cx.subject().output()->constant() : Tensor();
  const bool is_plain =
      cx.subject().attribute("value") && (cx.schema().since > 9 || (tensor && is_float(tensor.type())));
  if (is_plain || !tensor) return;
  cx.replace({cx.constant(tensor)});
}

void require_equal_branches(Lowering& cx) {
  const Graph* yes = cx.subject().graph_attribute("then_branch");
  const Graph* no = cx.subject().graph_attribute("else_branch");
  for (int i = 0; yes && no && i < yes->output_count(); ++i) {
    const std::optional<Shape>& shape = cx.fact(yes->output(i)).shape;
    if (!shape || shape != cx.fact(no->output(i)).shape) refuse("its branches must give equal shapes there");
  }
}

// In opset 8 everything has a batch axis first, and each sample may have its own length, with zeros after it.
void scan_each_sample(Lowering& cx) {
  Node& scan = cx.subject();
  const int scanned = static_cast<int>(cx.integer("num_scan_inputs")), states = scan.input_count() - 1 - scanned;
  Graph* body = scan.graph_attribute("body");
  if (!body || states < 0 || scanned < 1) refuse("its inputs do not fit it");
  if (cx.input(0) && cx.target() < 11) refuse("its sequence_lens need opset 11");
  // The body is spelled for the target already. It moves to the new Scan, so everything that may refuse comes first.
  Ints ranks;
  for (const Value* output : body->outputs()) ranks.push_back(cx.input(0) ? cx.rank_of(output) + 1 : 0);
  Attributes attributes = {{"body", body}, {"num_scan_inputs", scanned}};
  if (cx.attribute("directions")) attributes.emplace_back("scan_input_directions", cx.integers("directions"));
  cx.write_for(cx.target());
  Value* shape = cx.emit(Op::Shape, {cx.input(1 + states)});
  cx.replace(cx.loop(cx.gather(shape, cx.int64(0), 0), {}, body->output_count(), [&](Value* sample, const Values&) {
    Value* length = cx.input(0) ? cx.unsqueeze(cx.gather(cx.input(0), sample, 0), {0}) : nullptr;
    Values inputs;
    for (int i = 0; i < states + scanned; ++i) {
      Value* own = cx.gather(cx.input(1 + i), sample, 0);
      inputs.push_back(length && i >= states ? cx.slice_axis(own, 0, cx.ints({0}), length) : own);
    }
    Values results = cx.node(Op::Scan, inputs, body->output_count(), attributes).outputs();
    for (int i = states; length && i < body->output_count(); ++i) {
      Value* missing = cx.sub(cx.gather(shape, cx.ints({1}), 0), length);
      Value* pads = cx.concat({cx.ints(Ints(ranks[i], 0)), missing, cx.ints(Ints(ranks[i] - 1, 0))}, 0);
      results[i] = cx.emit(Op::Pad, {results[i], pads});
    }
    return results;
  }));
}

void add_batch_to_scan(Lowering& cx) {
  for (const char* name : {"scan_input_axes", "scan_output_axes", "scan_output_directions"}) {
    if (std::ranges::any_of(cx.integers(name), [](int64_t n) { return n != 0; }))
      refuse(cat("there is no attribute ", quote(name), " there"));
  }
  Graph* body = cx.subject().graph_attribute("body");
  if (!body || cx.target() < 8) refuse("the operator came with opset 8");
  Attributes attributes = {{"body", body}, {"num_scan_inputs", cx.integer("num_scan_inputs")}};
  if (cx.attribute("scan_input_directions"))
    attributes.emplace_back("directions", cx.integers("scan_input_directions"));
  cx.write_for(8);
  Values inputs = {nullptr};
  for (Value* input : cx.subject().inputs()) inputs.push_back(cx.unsqueeze(input, {0}));
  Values results = cx.node(Op::Scan, inputs, body->output_count(), attributes).outputs();
  for (Value*& result : results) result = cx.squeeze(result, {0});
  cx.replace(std::move(results));
}

constexpr Step kMovementSteps[] = {
    {Op::Constant, 9, nullptr, constant_to_initializer},
    {Op::Constant, 12, nullptr, constant_to_initializer},
    {Op::GatherND, 29, nullptr, widen_indices},
    {Op::If, 11, nullptr, require_equal_branches},
    {Op::OneHot, 11, nullptr, one_hot_from_front},
    {Op::Pad, 11, pads_to_inputs, pads_to_attributes},
    {Op::Pad, 18, nullptr, pad_every_axis},
    {Op::Pad, 19, nullptr, wrap_by_copies},
    {Op::Reshape, 14, nullptr, drop_allowzero},
    {Op::Scan, 9, scan_each_sample, add_batch_to_scan},
    {Op::ScatterElements, 18, nullptr, forbid_extremes},
    {Op::ScatterElements, 29, nullptr, forbid_mean},
    {Op::ScatterND, 18, nullptr, forbid_extremes},
    {Op::ScatterND, 29, nullptr, scatter_nd_before_29},
    {Op::Shape, 15, nullptr, slice_whole_shape},
    {Op::Slice, 10, slice_lists_to_inputs, slice_lists_to_attributes},
    {Op::Split, 13, split_sizes_to_input, split_sizes_to_attribute},
    {Op::Split, 18, state_split_count, state_uneven_split},
    {Op::TopK, 10, count_to_input, count_to_attribute},
    {Op::TopK, 11, nullptr, top_k_always_sorted},
};

}  // namespace

std::span<const Step> movement_steps() { return kMovementSteps; }

}  // namespace onnxc::core
