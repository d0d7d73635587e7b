#include "passes/legalize/lowerings.h"

#include <algorithm>

#include "ir/clone.h"
#include "ops/traits.h"
#include "passes/expand/expansions.h"
#include "passes/opset/converter.h"

namespace onnxc::core {
namespace {

bool is_half(ElemType type) { return type == ElemType::float16 || type == ElemType::bfloat16; }

// Sound up to rounding: float holds every 16-bit float.
void compute_in_float(Lowering& cx) {
  cx.write_for(cx.target());
  Values inputs = cx.subject().inputs();
  for (Value*& input : inputs) input = input ? cx.widened(input) : nullptr;
  Values results = cx.repeat_subject(std::move(inputs)).outputs();
  for (int i = 0; i < std::ssize(results); ++i)
    results[i] = cx.wants(i) ? cx.as_type_of(results[i], cx.subject().output(i)) : nullptr;
  cx.replace(std::move(results));
}

bool always_runs_its_count(const Node& loop) {
  const Graph* body = loop.graph_attribute("body");
  if (!loop.input(0) || (loop.input(1) && constant_scalar(loop.input(1)) != 1.0)) return false;
  const Value* again = body->output(0);
  while (const Node* copy = again->producer_if(Op::Identity)) again = copy->input(0);
  return again == body->inputs()[1] || constant_scalar(again) == 1.0;
}

// Loop(count, true, ...) -> Scan over Range(count)
// Sound: the Loop cannot stop early, and its carried values are proved to keep their shapes, as Scan requires.
void loop_as_scan(Lowering& cx) {
  const Node& loop = cx.subject();
  const Graph& source = *loop.graph_attribute("body");
  if (loop.input_count() < 2 || std::ssize(source.inputs()) != loop.input_count() ||
      source.output_count() != loop.output_count() + 1)
    refuse("its body does not fit its operands");
  if (!always_runs_its_count(loop)) refuse("it may stop early");
  Values inputs(loop.inputs().begin() + 2, loop.inputs().end());
  const size_t carried = inputs.size();
  for (size_t i = 0; i < carried; ++i) {
    const Fact& first = cx.fact(inputs[i]);
    if (!first.is_tensor() || !first.shape || first.shape != cx.fact(source.output(static_cast<int>(i) + 1)).shape)
      refuse("a value that it carries is not a tensor that keeps its shape");
  }
  if (cx.fact(source.inputs()[0]).rank() != 0 || cx.rank_of(cx.input(0)) != 0) refuse("its count is not a scalar");
  if (source.inputs()[0]->is_unused()) refuse("a Scan has to read the number of the trip, which its body does not");
  if (cx.target() < 11) refuse("Range came with opset 11");
  cx.write_for(cx.target());
  inputs.push_back(cx.emit(Op::Range, {cx.int64(0), cx.input(0), cx.int64(1)}));

  Node& scan = cx.Emitter::node(Op::Scan, inputs, loop.output_count(), {{"num_scan_inputs", 1}});
  Graph& body = scan.model().new_graph(&scan);
  body.name = source.name;
  scan.set_attribute({"body", &body});
  Cloner cloner;
  for (size_t i = 0; i <= carried; ++i) {
    const Value* input = source.inputs()[i < carried ? i + 2 : 0];
    cloner.map(input, body.add_input(input->name, declare(to_type(cx.fact(input)))));
  }
  cloner.map(source.inputs()[1], cx.scalar(ElemType::boolean, 1));
  const Values results = cloner.splice_before(body.return_node(), source);
  for (int i = 1; i < source.output_count(); ++i)
    body.add_output(results[i], {{}, declare(to_type(cx.fact(source.output(i))))});
  cx.knowledge().learn(scan);
  cx.replace(scan.outputs());
}

// Reshape(Transpose(Reshape(x))) of fixed sizes -> Transposes of four dimensions
// Sound: each step brings one axis to its place, and treats the runs of axes before it, between and after it as one.
void transpose_in_four_dimensions(Lowering& cx) {
  const Node& transpose = *cx.input(0)->producer();
  const std::optional<Ints> result = cx.fact(cx.subject().output()).constant_shape();
  std::optional<Ints> dims = cx.fact(transpose.input(0)).constant_shape();
  if (!result || !dims || !cx.is_nonempty(cx.input(0))) refuse("its sizes are not fixed");
  const int rank = static_cast<int>(dims->size());
  const std::optional<Ints> wanted = op::Transpose(transpose).permutation(rank);
  if (!wanted) refuse("its permutation is malformed");
  const auto size_of = [&](int64_t first, int64_t end) {
    return *element_count(Ints(dims->begin() + first, dims->begin() + end));
  };
  Value* data = transpose.input(0)->producer()->input(0);
  Ints order = axis_range(0, rank);
  for (int to = 0; to < rank; ++to) {
    const int64_t from = std::ranges::find(order, (*wanted)[to]) - order.begin();
    if (from == to) continue;
    data = cx.reshape(data, {size_of(0, to), size_of(to, from), (*dims)[from], size_of(from + 1, rank)});
    data = cx.transpose(data, {0, 2, 1, 3});
    for (Ints* list : {&order, &*dims}) std::rotate(list->begin() + to, list->begin() + from, list->begin() + from + 1);
  }
  cx.replace({cx.reshape(data, *result)});
}

bool ends_reshaped_transpose(const Node& node) {
  const Node* transpose = is_reshape_like(node.op()) ? node.input(0)->producer_if(Op::Transpose) : nullptr;
  const Node* first = transpose ? transpose->input(0)->producer() : nullptr;
  return first && is_reshape_like(first->op());
}

}  // namespace

LoweringRule target_lowering(const Node& node, Obstacle obstacle, const Target& target, const FactOf& fact) {
  if (node.is(Op::Other)) return contrib_lowering(node);
  if (node.is(Op::Loop) && node.graph_attribute("body"))
    return runs(target.support(Op::Scan, node.opset())) ? loop_as_scan : nullptr;
  if (obstacle == Obstacle::rank && ends_reshaped_transpose(node)) return transpose_in_four_dimensions;
  const bool is_arithmetic = !node.has_subgraphs() && !node.is(Op::Cast) && node.domain().empty() && node.input(0);
  if (obstacle == Obstacle::type && is_arithmetic && is_half(fact(node.input(0)).elem) &&
      runs(target.support(node.op(), node.opset(), ElemType::float32)))
    return compute_in_float;
  return nullptr;
}

}  // namespace onnxc::core
