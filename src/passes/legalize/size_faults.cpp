// Faults in how a runtime works out sizes while it loads a model.
#include <algorithm>

#include "ops/attributes.h"
#include "ops/traits.h"
#include "passes/legalize/faults.h"

namespace onnxc::core {
namespace {

constexpr int kInitialHidden = 5, kInitialCell = 6;

int batch_axis_of(const Node& recurrence) { return recurrence.int_attribute("layout", 0) == 0 ? 1 : 0; }

bool lacks_state_for_dynamic_batch(const Node& recurrence, const FactOf& fact) {
  if (recurrence.input(kInitialHidden) && (recurrence.input(kInitialCell) || !recurrence.is(Op::LSTM))) return false;
  const std::optional<Shape>& shape = fact(recurrence.input(0)).shape;
  return !shape || shape->size() != 3 || !(*shape)[batch_axis_of(recurrence)].is_constant();
}

// Sound: an omitted state is zero.
void spell_out_zero_state(Lowering& cx) {
  const int batch_axis = batch_axis_of(cx.subject());
  Values sizes{cx.size(cx.input(2), 0), cx.size(cx.input(2), 2)};
  sizes.insert(sizes.begin() + batch_axis, cx.size(cx.input(0), batch_axis));
  Value* zeros = cx.filled(sizes, cx.type_of(cx.input(0)));
  for (int i = kInitialHidden; i <= (cx.subject().is(Op::LSTM) ? kInitialCell : kInitialHidden); ++i) {
    if (!cx.input(i)) cx.subject().set_input(i, zeros);
  }
}

// Exporters write "to the end" as a huge number, or as the number of elements in the tensor.
constexpr int64_t kHugeEnd = 1'000'000'000;

// The ends of a forward Slice, with INT64_MAX for each that means "to the end", if that changes any on a dynamic axis.
std::optional<Ints> open_ends(const Node& slice, const FactOf& fact) {
  const std::optional<Ints> steps = slice.input(4) ? constant_ints(slice.input(4)) : Ints();
  if (!slice.input(2) || !steps || std::ranges::any_of(*steps, [](int64_t step) { return step < 0; }))
    return std::nullopt;
  if (fact(slice.input(0)).constant_shape()) return std::nullopt;
  const Node* list = slice.input(2)->producer();
  const Node* size = list && is_reshape_like(list->op()) ? list->input(0)->producer_if(Op::Size) : nullptr;
  const std::optional<Shape>&counted = fact(size ? size->input(0) : slice.input(0)).shape,
        &own = fact(slice.input(0)).shape;
  if (size && counted && own && product(*counted) == product(*own)) return Ints{INT64_MAX};
  const std::optional<Ints> ends = constant_ints(slice.input(2));
  if (!ends || slice.input(2)->constant().type() != ElemType::int64) return std::nullopt;
  Ints opened = *ends;
  std::ranges::replace_if(
      opened, [](int64_t end) { return end >= kHugeEnd && end != INT32_MAX; }, INT64_MAX);
  return opened != ends ? std::optional(opened) : std::nullopt;
}

// Sound unless the axis is longer than a billion, or the tensor is empty; the result is then empty either way.
void slice_to_open_ends(Lowering& cx) {
  const auto fact = [&](const Value* value) -> const Fact& { return cx.fact(value); };
  cx.subject().set_input(2, cx.ints(*open_ends(cx.subject(), fact)));
}

bool ends_at_cast_maximum(const Node& slice, const FactOf& fact) {
  const Node* node = slice.input(2) ? slice.input(2)->producer() : nullptr;
  for (int i = 0; i < kLongestFaultChain && node && is_reshape_like(node->op()); ++i) node = node->input(0)->producer();
  return node && node->is(Op::Cast) && constant_ints(node->input(0)) == Ints{INT64_MAX} &&
         !fact(slice.input(0)).constant_shape();
}

bool is_dynamic_range(const Value* value, const FactOf& fact) {
  const Node* node = value->producer();
  for (int i = 0; i < kLongestFaultChain && node && is_reshape_like(node->op()); ++i) node = node->input(0)->producer();
  return node && node->is(Op::Range) && !fact(node->output()).constant_shape() && !is_float(fact(value).elem);
}

bool compares_dynamic_ranges(const Node& comparison, const FactOf& fact) {
  return is_dynamic_range(comparison.input(0), fact) && is_dynamic_range(comparison.input(1), fact);
}

// a < b -> a - b < 0
// Sound: the positions in two tensors are far from overflowing.
void compare_difference(Lowering& cx) {
  cx.replace({cx.repeat_subject({cx.sub(cx.input(0), cx.input(1)), cx.like(cx.input(0), 0)}).output()});
}

// A longer list fails the Range if that ever runs, but a Squeeze of it would keep the model from loading.
bool is_list_of_one(const Fact& fact) { return fact.rank() == 1 && !proved_different(fact.shape->front(), 1); }

bool has_list_for_scalar(const Node& range, const FactOf& fact) {
  return std::ranges::any_of(range.inputs(), [&](const Value* input) { return is_list_of_one(fact(input)); });
}

// Sound: the standard asks for scalars here, and runtimes that take a list of one read its element.
void squeeze_lists(Lowering& cx) {
  for (int i = 0; i < cx.subject().input_count(); ++i) {
    if (is_list_of_one(cx.fact(cx.input(i)))) cx.subject().set_input(i, cx.squeeze(cx.input(i), {0}));
  }
}

bool counts_cast_booleans(const Node& sum, const FactOf& fact) {
  const Node* cast = sum.input(0)->producer_if(Op::Cast);
  return cast && cast->int_attribute("to", 0) == static_cast<int64_t>(ElemType::int64) &&
         fact(cast->input(0)).elem == ElemType::boolean;
}

// Sound: Cast makes 1 of true and 0 of false.
void select_ones(Lowering& cx) {
  cx.subject().set_input(0, cx.where(cx.input(0)->producer()->input(0), cx.int64(1), cx.int64(0)));
}

// The Concat of floats that the new shape of `reshape` is cast from, if each part is a constant or a cast integer.
const Node* sizes_joined_as_floats(const Node& reshape, const FactOf& fact) {
  const Node* cast = reshape.input(1)->producer_if(Op::Cast);
  const Node* concat = cast && is_float(fact(cast->input(0)).elem) ? cast->input(0)->producer_if(Op::Concat) : nullptr;
  const auto is_integral = [&](const Value* part) {
    return part->is_constant() || (part->producer_if(Op::Cast) && is_integer(fact(part->producer()->input(0)).elem));
  };
  return concat && std::ranges::all_of(concat->inputs(), is_integral) ? concat : nullptr;
}

// Sound for the sizes that a float holds exactly; larger ones could only make the original fail.
void join_sizes_as_integers(Lowering& cx) {
  Values parts = cx.input(1)->producer()->input(0)->producer()->inputs();
  for (Value*& part : parts)
    part = cx.as_type(part->is_constant() ? part : part->producer()->input(0), ElemType::int64);
  cx.subject().set_input(1, cx.concat(parts, 0));
}

bool is_joined_integer_list(const Node& constant, const FactOf&) {
  if (!constant.attribute("value_ints")) return false;
  for (const Use& use : constant.output()->uses()) {
    if (use.user().is(Op::Concat)) return true;
  }
  return false;
}

}  // namespace

std::vector<Fault> size_faults() {
  return {
      {"recurrence-without-state",
       "a recurrent layer with a dynamic batch and no initial state",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::LSTM, Op::GRU, Op::RNN},
       lacks_state_for_dynamic_batch,
       spell_out_zero_state},
      {"slice-far-past-the-end",
       "a Slice that ends far beyond a dynamic axis",
       Symptom::refusal,
       InGroup::never,
       {Op::Slice},
       [](const Node& slice, const FactOf& fact) { return open_ends(slice, fact).has_value(); },
       slice_to_open_ends},
      {"slice-to-a-cast-end",
       "a Slice whose end is the largest integer after a Cast",
       Symptom::wrong_values,
       InGroup::never,
       {Op::Slice},
       ends_at_cast_maximum,
       [](Lowering& cx) { cx.subject().set_input(2, cx.ints({INT64_MAX})); }},
      {"ranges-compared",
       "a mask that compares two Ranges of dynamic length",
       Symptom::wrong_values,
       InGroup::if_introduced,
       {Op::Less, Op::LessOrEqual, Op::Greater, Op::GreaterOrEqual},
       compares_dynamic_ranges,
       compare_difference},
      {"range-of-lists",
       "a Range with a list in place of a scalar",
       Symptom::refusal,
       InGroup::never,
       {Op::Range},
       has_list_for_scalar,
       squeeze_lists},
      {"cumsum-after-cast",
       "a CumSum of booleans that were cast to int64",
       Symptom::refusal,
       InGroup::never,
       {Op::CumSum},
       counts_cast_booleans,
       select_ones},
      {"sizes-joined-as-floats",
       "a Reshape whose sizes are joined as floats",
       Symptom::refusal,
       InGroup::never,
       {Op::Reshape},
       [](const Node& reshape, const FactOf& fact) { return sizes_joined_as_floats(reshape, fact) != nullptr; },
       join_sizes_as_integers},
      {"integer-list-constant",
       "a Concat of a Constant that has 'value_ints'",
       Symptom::refusal,
       InGroup::never,
       {Op::Constant},
       is_joined_integer_list,
       [](Lowering& cx) { cx.replace({cx.constant(cx.subject().output()->constant())}); }},
  };
}

}  // namespace onnxc::core
