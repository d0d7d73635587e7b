// Steps of opsets 2 to 7. Before 7, broadcasting had to be asked for, and attributes told training from inference.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "ops/traits.h"
#include "passes/expand/expansions.h"
#include "passes/opset/steps.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void rename_attribute(Lowering& cx, const std::string& from, const std::string& to) {
  if (!cx.subject().attribute(from)) return;
  Attribute renamed = *cx.subject().attribute(from);
  renamed.name = to;
  cx.subject().remove_attribute(from);
  cx.subject().set_attribute(std::move(renamed));
}

// The second operand lined up with the first from `axis` on. NumPy's rule lines their last axes up.
void align_second_operand(Lowering& cx, int64_t axis) {
  const int64_t rank = cx.rank_of(cx.input(1));
  const int64_t missing = cx.rank_of(cx.input(0)) - cx.front_axis(axis, cx.input(0)) - rank;
  if (rank > 0 && missing > 0) cx.subject().set_input(1, cx.unsqueeze(cx.input(1), axis_range(rank, rank + missing)));
}

void to_numpy_broadcasting(Lowering& cx) {
  if (cx.integer("broadcast") != 0 && cx.attribute("axis")) align_second_operand(cx, cx.integer("axis"));
  cx.subject().remove_attribute("axis");
  cx.subject().remove_attribute("broadcast");
}

// Before opset 7 only the second operand may be the smaller one, and its axes are a run of those of the first.
void to_explicit_broadcasting(Lowering& cx) {
  Node& node = cx.subject();
  if (cx.fact(cx.input(0)).shape && cx.fact(cx.input(0)).shape == cx.fact(cx.input(1)).shape) return;
  const auto is_whole = [&](const Value* operand) {
    const std::optional<Ints> other = cx.fact(cx.input(operand == cx.input(0) ? 1 : 0)).constant_shape();
    return other == Ints() || (cx.fact(operand).shape && cx.fact(operand).shape == cx.fact(node.output()).shape);
  };
  if (!is_whole(cx.input(0)) && is_commutative(node.op())) node.set_inputs({cx.input(1), cx.input(0)});
  if (!is_whole(cx.input(0))) refuse("it cannot broadcast its first input there");
  node.set_attribute({"broadcast", 1});
  const int rank = cx.rank_of(cx.input(1));
  int first = 0, end = rank;
  while (first < end && cx.fixed_dim(cx.input(1), first) == 1) ++first;
  while (first < end && cx.fixed_dim(cx.input(1), end - 1) == 1) --end;
  for (int axis = first; axis < end; ++axis) {
    if (cx.dim(cx.input(1), axis) != cx.dim(cx.input(0), axis - rank))
      refuse("it cannot broadcast an inner axis there");
  }
  Ints ones = axis_range(0, first);
  for (int axis = end; axis < rank; ++axis) ones.push_back(axis);
  if (first < end) node.set_attribute({"axis", cx.rank_of(cx.input(0)) - rank + first});
  if (ones.empty()) return;
  // An Unsqueeze that only added these axes, as going up does, is bypassed.
  const Node* source = cx.input(1)->producer_if(Op::Unsqueeze);
  const bool added_them = source && source->ints_attribute("axes") == ones;
  node.set_input(1, added_them ? source->input(0) : cx.squeeze(cx.input(1), ones));
}

// One slope for each channel was meant for axis 1.
void align_slope(Lowering& cx) {
  const bool is_per_channel = cx.rank_of(cx.input(1)) == 1 && cx.fixed_dim(cx.input(1), 0) != 1;
  if (is_per_channel && cx.rank_of(cx.input(0)) > 2) align_second_operand(cx, 1);
}

void flatten_slope(Lowering& cx) {
  const int rank = cx.rank_of(cx.input(1)), channels = rank + 1 - cx.rank_of(cx.input(0));
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != channels && cx.fixed_dim(cx.input(1), axis) != 1) refuse("it has one slope for each channel there");
  }
  if (rank > 1) cx.subject().set_input(1, cx.reshape(cx.input(1), {-1}));
}

void state_broadcast(Lowering& cx) { cx.subject().set_attribute({"broadcast", 1}); }
void drop_broadcast(Lowering& cx) { cx.subject().remove_attribute("broadcast"); }

// From opset 7 an output is computed if it has a name.
void drop_output_sequence(Lowering& cx) { cx.subject().remove_attribute("output_sequence"); }
void state_output_sequence(Lowering& cx) {
  cx.subject().set_attribute({"output_sequence", cx.subject().output() ? 1 : 0});
}

// From opset 7 the number of outputs tells the mode, and exporters have always left them out for inference.
void drop_is_test(Lowering& cx) {
  while (cx.integer("is_test") != 0 && cx.subject().output_count() > 1) {
    const int last = cx.subject().output_count() - 1;
    if (cx.wants(last)) refuse("it has no outputs of training in test mode there");
    cx.subject().remove_output(last);
  }
  cx.subject().remove_attribute("is_test");
}

void state_is_test(Lowering& cx) {
  if (cx.subject().is(Op::Dropout) || cx.subject().output_count() == 1) cx.subject().set_attribute({"is_test", 1});
}

// It marks the running mean and variance, and is required.
void state_consumed_inputs(Lowering& cx) { cx.subject().set_attribute({"consumed_inputs", Ints{0, 0, 0, 1, 1}}); }

void type_number_to_name(Lowering& cx) {
  std::string name = to_string(static_cast<ElemType>(cx.integer("to")));
  for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  cx.subject().set_attribute({"to", std::move(name)});
}

void type_name_to_number(Lowering& cx) {
  std::string name = cx.text("to");
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::optional<ElemType> type = parse_elem_type(name);
  if (!type) refuse(cat("it casts to the unknown type ", quote(cx.text("to"))));
  cx.subject().set_attribute({"to", static_cast<int>(*type)});
}

void state_concat_axis(Lowering& cx) { cx.subject().set_attribute({"axis", cx.integer("axis", 1)}); }
void rename_paddings(Lowering& cx) { rename_attribute(cx, "paddings", "pads"); }
void rename_pads(Lowering& cx) { rename_attribute(cx, "pads", "paddings"); }
void state_split_axis(Lowering& cx) { cx.subject().set_attribute({"axis", cx.integer("axis")}); }

void shape_to_input(Lowering& cx) { list_to_input(cx, "shape", 1); }
void shape_to_attribute(Lowering& cx) { list_to_attribute(cx, "shape", 1); }
void norm_to_float(Lowering& cx) { cx.subject().set_attribute({"p", static_cast<float>(cx.integer("p"))}); }

void norm_to_integer(Lowering& cx) {
  const float p = cx.real("p");
  if (p != std::trunc(p) || std::abs(p) > 1e9F) refuse("its p must be an integer there");
  cx.subject().set_attribute({"p", static_cast<int64_t>(p)});
}

// The defaults gained digits.
void state_selu_constants(Lowering& cx) {
  for (const char* name : {"alpha", "gamma"}) cx.subject().set_attribute({name, cx.real(name)});
}

// These lists were tensors of the type of the data, so of floats.
Ints whole_numbers(Lowering& cx, int position) {
  const std::vector<double> numbers = cx.constant_input(position).to_doubles();
  return Tensor::from_doubles(ElemType::int64, {std::ssize(numbers)}, numbers).to_ints();
}

void split_input_to_attribute(Lowering& cx) {
  if (cx.input(1)) cx.subject().set_attribute({"split", whole_numbers(cx, 1)});
  keep_inputs(cx, 1);
}

void tile_every_axis(Lowering& cx) {
  const Ints count = whole_numbers(cx, 1), axis = whole_numbers(cx, 2);
  if (count.size() != 1 || axis.size() != 1) refuse("its tiles or its axis is not one number");
  Ints repeats(cx.rank_of(cx.input(0)), 1);
  repeats[cx.front_axis(axis.front(), cx.input(0))] = count.front();
  cx.subject().set_inputs({cx.input(0), cx.ints(repeats)});
}

void tile_one_axis(Lowering& cx) {
  Ints repeats = cx.ints_input(1);
  const auto most = std::ranges::max_element(repeats);
  if (std::ranges::count(repeats, 1) + (repeats.empty() || *most == 1 ? 0 : 1) != std::ssize(repeats) ||
      repeats.empty())
    refuse("it repeats along one axis there");
  cx.subject().set_inputs({cx.input(0), cx.like(cx.input(0), static_cast<double>(*most)),
                           cx.like(cx.input(0), static_cast<double>(most - repeats.begin()))});
}

void scale_height_and_width(Lowering& cx) {
  Node& node = cx.subject();
  const std::vector<float> scales = cx.attribute("scales") ? cx.attribute("scales")->reals() : std::vector<float>();
  if (scales.size() != 4 || scales[0] != 1 || scales[1] != 1) refuse("it only scales the height and width there");
  node.remove_attribute("scales");
  node.set_attribute({"height_scale", scales[2]});
  node.set_attribute({"width_scale", scales[3]});
  if (cx.text("mode") == "linear") node.set_attribute({"mode", std::string("bilinear")});
}

void scale_every_axis(Lowering& cx) {
  Node& node = cx.subject();
  node.set_attribute({"scales", std::vector<float>{1, 1, cx.real("height_scale"), cx.real("width_scale")}});
  node.remove_attribute("height_scale");
  node.remove_attribute("width_scale");
  if (cx.text("mode") == "bilinear") node.set_attribute({"mode", std::string("linear")});
}

}  // namespace

std::span<const Step> legacy_steps() {
  static const std::vector<Step> steps = [] {
    std::vector<Step> all = {
        {Op::BatchNormalization, 6, nullptr, state_consumed_inputs},
        {Op::BatchNormalization, 7, drop_is_test, state_is_test},
        {Op::Cast, 6, type_name_to_number, type_number_to_name},
        {Op::Concat, 4, state_concat_axis, nullptr},
        {Op::Dropout, 7, drop_is_test, state_is_test},
        {Op::Gemm, 7, drop_broadcast, state_broadcast},
        {Op::GlobalLpPool, 2, norm_to_integer, norm_to_float},
        {Op::LpPool, 2, norm_to_integer, norm_to_float},
        {Op::Pad, 2, rename_paddings, rename_pads},
        {Op::PRelu, 7, align_slope, flatten_slope},
        {Op::Reshape, 5, shape_to_input, shape_to_attribute},
        {Op::Selu, 6, state_selu_constants, state_selu_constants},
        {Op::Split, 2, split_input_to_attribute, state_split_axis},
        {Op::Tile, 6, tile_every_axis, tile_one_axis},
        {Op::Upsample, 7, scale_every_axis, scale_height_and_width},
    };
    for (const Op op : {Op::GRU, Op::LSTM, Op::RNN})
      all.push_back({op, 7, drop_output_sequence, state_output_sequence});
    for (const Op op :
         {Op::Add, Op::And, Op::Div, Op::Equal, Op::Greater, Op::Less, Op::Mul, Op::Or, Op::Pow, Op::Sub, Op::Xor})
      all.push_back({op, 7, to_numpy_broadcasting, to_explicit_broadcasting});
    return all;
  }();
  return steps;
}

}  // namespace onnxc::core
