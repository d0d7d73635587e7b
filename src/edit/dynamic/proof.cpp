// The steps from which operators' rules are made, and the checks that hold for every operator.
#include "edit/dynamic/proof.h"

#include <algorithm>

#include "cut/lookup.h"
#include "ir/walk.h"
#include "ops/traits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int kMostPositionNodes = 256;

// Whether input `i` only says how many samples the result has. Data without samples can be repeated for each, but not
// shared out among them.
bool is_size_operand(const Trace& trace, const Node& node, int i) {
  if (node.is(Op::ConstantOfShape) || node.is(Op::Shape) || node.is(Op::Size)) return true;
  if (i == 0) return false;
  if (node.is(Op::Expand) || node.is(Op::Tile)) return true;
  return (node.is(Op::Reshape) || node.is(Op::Resize) || node.is(Op::Slice) || node.is(Op::Split)) &&
         trace.has_batch(trace.sizes_in(node.input(0)));
}

bool numbers_samples(const Trace& trace, const Node& node) {
  const auto holds = [&](int input, Expr number) { return trace.fact(node.input(input)).elements == Shape{number}; };
  return node.is(Op::Range) && holds(0, 0) && holds(2, 1) &&
         std::any_of(trace.batches().begin(), trace.batches().end(), [&](Expr batch) { return holds(1, batch); });
}

// Whether each sample's elements of `value` hold that sample's own number.
bool holds_sample_numbers(const Trace& trace, const Value* value) {
  const Node* node = value->producer();
  while (node && (is_reshape_like(node->op()) || node->is(Op::Expand) || node->is(Op::Identity)))
    node = node->input(0)->producer();
  return node && numbers_samples(trace, *node);
}

// A sample's result must not depend on how many samples there are. So that number may only go into other sizes, or
// into a Range with which the model itself tells its samples apart.
void require_batch_size_unused(const Trace& trace, const Node& node) {
  if (numbers_samples(trace, node)) return;
  const auto is_exact = [&](const Value* result) {
    const std::optional<Shape>& elements = trace.fact(result).elements;
    return elements && std::none_of(elements->begin(), elements->end(), [](Expr e) { return has_trait(e, kData); });
  };
  for (int i = 0; i < node.input_count(); ++i) {
    if (!trace.has_batch(trace.fact(node.input(i)).elements) || is_size_operand(trace, node, i)) continue;
    if (node.has_subgraphs() || !std::all_of(node.outputs().begin(), node.outputs().end(), is_exact))
      trace.refuse("it computes with a size that was 1, so a sample's result would depend on the number of samples");
  }
}

bool may_lose_batch(const Node& node, const Value& result) {
  // The range that DynamicQuantizeLinear measures over all samples changes only how they are rounded.
  const bool is_range = node.is(Op::DynamicQuantizeLinear) && result.output_index() > 0;
  return is_range || result.is_unused() || node.is(Op::CastLike) || node.is(Op::Shape) || node.is(Op::Size) ||
         node.is(Op::SequenceLength) || node.has_subgraphs();
}

// Each batch that goes in must come out once: twice would pair every sample with every other.
void require_batches_kept(const Trace& trace, const Node& node, const Value& result) {
  const Shape shape = trace.sizes_in(&result);
  for (const Expr batch : trace.batches()) {
    const auto holds = [&](Expr size) { return trace.depends_on(size, batch); };
    const bool goes_in = std::any_of(node.inputs().begin(), node.inputs().end(), [&](const Value* input) {
      const Shape sizes = trace.sizes_in(input);
      return std::any_of(sizes.begin(), sizes.end(), holds);
    });
    const auto found = std::find_if(shape.begin(), shape.end(), holds);
    if (found == shape.end()) {
      if (goes_in && !may_lose_batch(node, result))
        trace.refuse(cat("its result has no axis that is known to be of size ", to_string(batch)));
      continue;
    }
    const std::optional<Expr> rest = exact_div(*found, batch);
    if (!rest || holds(*rest) || std::any_of(found + 1, shape.end(), holds))
      trace.refuse(cat("its result would be ", to_string(trace.fact(&result)), ", which mixes the samples"));
  }
}

bool computes_positions(const Trace& trace, const Value* value, int& budget) {
  if (--budget < 0) return false;
  const Fact& fact = trace.fact(value);
  const auto is_plain = [](int64_t number) { return number >= -1 && number <= 1; };
  if (const std::optional<Ints> numbers = constant_ints(value))
    return std::all_of(numbers->begin(), numbers->end(), is_plain);
  if (trace.has_freed(fact.elements)) return true;
  const Node* node = value->producer();
  if (!node) {
    const Node* owner = value->graph().owner();
    if (!owner) return value->is_input();
    const bool is_counter = owner->is(Op::Loop) && value == value->graph().inputs().front();
    return is_counter && trace.has_freed(trace.fact(owner->input(0)).elements);
  }
  if (fact.elem == ElemType::boolean) return true;
  const auto computes = [&](const Value* input) { return !input || computes_positions(trace, input, budget); };
  switch (node->op()) {
    case Op::ArgMax:
    case Op::ArgMin:
    case Op::NonZero:
    case Op::NonMaxSuppression:
      return true;
    case Op::TopK:
      return value->output_index() == 1;
    case Op::Cast:
    case Op::Identity:
    case Op::Expand:
    case Op::Tile:
    case Op::Transpose:
    case Op::Slice:
    case Op::Split:
    case Op::Gather:
    case Op::GatherElements:
    case Op::CumSum:
      return computes(node->input(0));
    default:
      if (is_reshape_like(node->op()) || is_reduction(node->op())) return computes(node->input(0));
      return (is_broadcasting(node->op()) || node->is(Op::Concat) || node->is(Op::Range) || node->is(Op::Clip)) &&
             std::all_of(node->inputs().begin(), node->inputs().end(), computes);
  }
}

// Whether the positions in `value` come from the data or from sizes that are read at run time, so that no constant in
// them can stand for the old size.
bool holds_computed_positions(const Trace& trace, const Value* value) {
  int budget = kMostPositionNodes;
  return value && !value->is_constant() && computes_positions(trace, value, budget);
}

}  // namespace

std::optional<Expr> AxisProof::size(InputAxis place) const {
  const int axis = axis_of(place);
  if (axis < 0 || axis >= rank(place.input)) return std::nullopt;
  return (*trace.fact(node.input(place.input)).shape)[axis];
}

bool AxisProof::is_freed(InputAxis place) const { return trace.is_freed(size(place).value_or(0)); }

void AxisProof::separate(InputAxis place) { accounted_.emplace(place.input, axis_of(place)); }

void AxisProof::separate_rest(int input) {
  for (int axis = 0; axis < rank(input); ++axis) separate({input, axis});
}

void AxisProof::combined(InputAxis place) {
  if (const Expr own = size(place).value_or(0); trace.is_batch(own)) {
    trace.refuse(cat("it works across an axis of size ", to_string(own),
                     ", and a model made for a size of 1 does not show how several positions would combine"));
  }
  separate(place);
}

void AxisProof::combined_from(int input, int first_axis) {
  for (int axis = std::max(axis_of({input, first_axis}), 0); axis < rank(input); ++axis) combined({input, axis});
}

void AxisProof::indexed(InputAxis place, const Value* positions) {
  if (!is_freed(place)) return;
  const bool is_merged = trace.factors(node.input(place.input), axis_of(place)).size() > 1;
  if (!is_merged && trace.is_batch(*size(place)) && positions && holds_sample_numbers(trace, positions))
    return separate(place);
  if (is_merged || !holds_computed_positions(trace, positions)) trace.refuse_positions(*size(place));
  combined(place);
}

void AxisProof::paired(const std::vector<InputAxis>& places, bool broadcasts) {
  const auto freed = std::find_if(places.begin(), places.end(), [&](InputAxis place) { return is_freed(place); });
  if (freed == places.end()) return;
  for (const InputAxis place : places) {
    const std::optional<Expr> own = size(place);
    if (!own || (broadcasts && *own == 1)) continue;
    trace.require_matching(node.input(freed->input), axis_of(*freed), node.input(place.input), axis_of(place));
    separate(place);
  }
}

void AxisProof::broadcast(const std::vector<int>& inputs, int skipped) {
  int most = 0;
  for (const int input : inputs) most = std::max(most, rank(input));
  for (int back = skipped + 1; back <= most; ++back) {
    std::vector<InputAxis> places;
    places.reserve(inputs.size());
    for (const int input : inputs) places.push_back({input, -back});
    paired(places, true);
  }
}

void AxisProof::forbid(InputAxis place, std::string_view what) const {
  if (is_freed(place)) trace.refuse(cat("it ", what, " an axis of size ", to_string(*size(place))));
}

void AxisProof::finish() const {
  for (int input = 0; input < node.input_count(); ++input) {
    for (int axis = 0; axis < rank(input); ++axis) {
      if (!is_freed({input, axis}) || accounted_.contains({input, axis})) continue;
      trace.refuse(cat("axis ", axis, " of ", quote(node.input(input)->name), " would have the size ",
                       to_string(*size({input, axis})), ", which the node is not known to follow"));
    }
  }
}

void prove_inputs(Trace& trace, const Node& node) {
  const auto any_input = [&](const auto& test) {
    return std::any_of(node.inputs().begin(), node.inputs().end(), test);
  };
  const bool expands_to_freed = node.is(Op::Expand) && trace.has_freed(trace.fact(node.input(1)).elements);
  if (!expands_to_freed && !any_input([&](const Value* input) { return trace.has_freed(trace.sizes_in(input)); }))
    return;
  for (const Value* input : node.inputs()) {
    if (input && trace.fact(input).is_tensor() && !trace.fact(input).shape)
      trace.refuse(cat("the shape of ", quote(input->name), " cannot be inferred"));
  }
  AxisProof proof(trace, node);
  if (!account_for_axes(proof))
    trace.refuse(cat("nothing is known of what ", qualified_op_type(node), " does at another size"));
  proof.finish();
}

void prove_results(const Trace& trace, const Node& node) {
  require_batch_size_unused(trace, node);
  for (const Value* result : node.outputs()) {
    if (result) require_batches_kept(trace, node, *result);
  }
}

}  // namespace onnxc::core
