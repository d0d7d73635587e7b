// Parallel branches that do the same, as the query, key and value of attention do, merged into one and a Split.
#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

struct Projection {
  Node* last;  // The Gemm or MatMul, or the Add of its bias.
  Tensor weights, bias;
};

int output_axis_of(const Node& product) { return op::Gemm(product).trans_b() ? 0 : 1; }

// Its weights stay as they are stored, transposed or not.
std::optional<Projection> gemm_as_projection(Node& gemm, const Tensor& weights) {
  if (op::Gemm(gemm).trans_a() || op::Gemm(gemm).alpha() != 1 || op::Gemm(gemm).beta() != 1) return std::nullopt;
  const Tensor bias = gemm.input(2) ? gemm.input(2)->constant() : Tensor();
  const bool fits = bias && bias.dims() == Ints{weights.dims()[output_axis_of(gemm)]} && bias.type() == weights.type();
  return fits || !gemm.input(2) ? std::optional(Projection{&gemm, weights, bias}) : std::nullopt;
}

bool fuses_with_activation(const Rewriter& rw, const Node& gemm) {
  const Node* reader = gemm.output()->only_user();
  return reader && is_unary_elementwise(reader->op()) && rw.target().avoids("split-before-activation");
}

std::optional<Projection> as_projection(const Rewriter& rw, Node& matmul) {
  const Tensor weights = matmul.input(1)->constant();
  if (!weights || weights.rank() != 2 || weights.size() == 0 || matmul.input(1)->use_count() > 1) return std::nullopt;
  if (matmul.is(Op::Gemm))
    return fuses_with_activation(rw, matmul) ? std::nullopt : gemm_as_projection(matmul, weights);
  Node* add = matmul.output()->only_user();
  const bool adds = add && add->is(Op::Add) && &add->graph() == &matmul.graph() && Rewriter::is_well_formed(*add);
  const std::optional<ConstantOperand> operands = adds ? constant_operand(*add) : std::nullopt;
  const Tensor bias = operands ? operands->constant->constant() : Tensor();
  if (bias && bias.dims() == Ints{weights.dims()[1]} && bias.type() == weights.type())
    return Projection{add, weights, bias};
  return Projection{&matmul, weights, {}};
}

// x A + a, x B + b, x C + c -> Split(x [A B C] + [a b c])
// Sound: each column of a product depends only on that column of the weights.
bool merge_projections(Rewriter& rw, Node& matmul) {
  Value* x = matmul.input(0);
  const ElemType type = rw.type(x);
  const std::optional<Projection> own =
      x->use_count() > 1 && is_common_float(type) ? as_projection(rw, matmul) : std::nullopt;
  if (!own || !rw.rank(x)) return false;
  std::vector<Node*> results;
  std::vector<Tensor> weights, biases;
  Ints widths;
  int64_t biased = 0, total = 0;
  const int axis = output_axis_of(matmul);
  for (Node* sibling : readers_of(x, matmul.op(), matmul.graph())) {
    const std::optional<Projection> other = sibling->comes_before(matmul) ? std::nullopt : as_projection(rw, *sibling);
    if (!other || output_axis_of(*sibling) != axis ||
        other->weights.dims()[1 - axis] != own->weights.dims()[1 - axis] || other->weights.type() != type)
      continue;
    results.push_back(other->last);
    weights.push_back(other->weights);
    total += widths.emplace_back(other->weights.dims()[axis]);
    biases.push_back(other->bias ? other->bias
                                 : Tensor::from_doubles(type, {widths.back()}, std::vector<double>(widths.back())));
    biased += other->bias ? 1 : 0;
  }
  const int64_t adds = matmul.is(Op::Gemm) ? 0 : biased;
  if (std::ssize(results) + adds <= (adds > 0 ? 3 : 2)) return false;
  Ints dims = own->weights.dims();
  dims[axis] = total;
  Values inputs{x, rw.constant(deferred(type, dims, weights, [weights, axis] { return concatenated(weights, axis); }))};
  Value* bias = biased > 0 ? rw.constant(concatenated(biases, 0)) : nullptr;
  if (matmul.is(Op::Gemm)) inputs.push_back(bias);
  Value* merged = rw.rebuild(matmul, std::move(inputs)).output();
  if (adds > 0) merged = rw.emit(Op::Add, {merged, bias});
  const Values parts = rw.split(merged, *rw.rank(x) - 1, widths);
  for (size_t i = 0; i < parts.size(); ++i) rw.replace(*results[i], parts[i]);
  return true;
}

// The one reader of each result of a Split, if all are `op`.
std::vector<Node*> sole_readers(const Node& split, Op op) {
  std::vector<Node*> readers;
  for (const Value* part : split.outputs()) {
    if (!part || part->use_count() != 1) return {};
    const std::vector<Node*> found = readers_of(part, op, split.graph());
    if (found.empty()) return {};
    readers.push_back(found.front());
  }
  return readers;
}

// Reshapes that each cut the last axis of one part of a Split into runs of one length -> one Reshape, then Split
// Sound: each part is a whole number of runs. Rooted at the last Reshape, when the shapes of all are known.
bool hoist_reshapes_over_split(Rewriter& rw, Node& reshape) {
  const Node* split = rw.sole_producer(reshape.input(0), Op::Split);
  const std::optional<int> axis =
      split && split->output_count() <= kMaxReadersScanned ? axis_of(rw, *split) : std::nullopt;
  const int64_t run = constant_dim(rw, reshape.output(), -1).value_or(0);
  if (!axis || *axis + 1 != rw.rank(split->input(0)) || run < 1) return false;
  const std::vector<Node*> readers = sole_readers(*split, Op::Reshape);
  std::optional<Ints> counts = readers.empty() ? std::nullopt : sizes_along(rw, split->outputs(), *axis);
  if (!counts) return false;
  Shape shape = *rw.shape(split->input(0));
  shape.emplace_back(run);
  int64_t total = 0;
  for (size_t i = 0; i < readers.size(); ++i) {
    if ((*counts)[i] % run != 0) return false;
    shape[*axis] = (*counts)[i] /= run;
    total += (*counts)[i];
    if (rw.shape(readers[i]->output()) != shape) return false;
  }
  shape[*axis] = total;
  const auto plan = plan_reshaping(rw, rw.shape(split->input(0)), shape);
  if (!plan) return false;
  rw.set_position(*reshape.input(0)->producer());
  const Values parts = rw.split(emit_reshaping(rw, split->input(0), *plan), *axis, *counts);
  for (size_t i = 0; i < parts.size(); ++i) rw.replace(*readers[i], parts[i]);
  return true;
}

// Transposes of each part of a Split -> one Transpose, then Split; some parts may keep a swap of their last two axes
// Sound: splitting and transposing commute when the axis follows the permutation.
bool hoist_transposes_over_split(Rewriter& rw, Node& split) {
  const std::optional<int> axis = axis_of(rw, split);
  const std::optional<Ints> sizes = axis ? sizes_along(rw, split.outputs(), *axis) : std::nullopt;
  const std::vector<Node*> readers = sizes ? sole_readers(split, Op::Transpose) : std::vector<Node*>();
  const int rank = rw.rank(split.input(0)).value_or(0);
  std::vector<Ints> orders;
  orders.reserve(readers.size());
  for (const Node* reader : readers) orders.push_back(op::Transpose(*reader).permutation(rank).value_or(Ints()));
  if (orders.size() < 3 || orders.size() > kMaxReadersScanned || rank < 2) return false;
  const auto count = [&](const Ints& order) { return std::count(orders.begin(), orders.end(), order); };
  // Of two orders that are equally frequent, the one that leaves the last axis in place moves whole rows.
  const auto merit = [&](const Ints& order) { return std::pair(count(order), order.empty() ? -1 : order.back()); };
  const Ints common = *std::max_element(orders.begin(), orders.end(),
                                        [&](const Ints& a, const Ints& b) { return merit(a) < merit(b); });
  if (common.empty()) return false;
  Ints swapped = common, swap = iota(rank);
  std::swap(swapped[rank - 2], swapped[rank - 1]);
  std::swap(swap[rank - 2], swap[rank - 1]);
  if (count(common) + count(swapped) != std::ssize(orders)) return false;
  const int64_t moved_axis = std::find(common.begin(), common.end(), *axis) - common.begin();
  const Values parts = rw.split(rw.transpose(split.input(0), common), moved_axis, *sizes);
  for (size_t i = 0; i < parts.size(); ++i)
    rw.replace(*readers[i], orders[i] == common ? parts[i] : rw.transpose(parts[i], swap));
  return true;
}

}  // namespace

Rules rules_for_siblings() {
  return {
      {"merge-projections",
       "Merges products of one input by constant weights into one and a Split",
       Exactness::rounding,
       {Op::MatMul, Op::Gemm},
       merge_projections,
       Stage::finish},
      {"hoist-reshapes-over-split",
       "Reshapes once before a Split instead of once for each part",
       Exactness::bitwise,
       {Op::Reshape},
       hoist_reshapes_over_split,
       Stage::finish},
      {"hoist-transposes-over-split",
       "Transposes once before a Split instead of once for each part",
       Exactness::bitwise,
       {Op::Split},
       hoist_transposes_over_split,
       Stage::finish},
  };
}

}  // namespace onnxc::core
