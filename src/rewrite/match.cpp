#include "rewrite/match.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "ops/traits.h"

namespace onnxc::core {
namespace {

std::optional<double> uniform_element(const Tensor& tensor) {
  constexpr int64_t kMaxBytesRead = 1 << 18;
  const int bits = bit_width(tensor.type());
  if (tensor.size() == 0 || tensor.byte_size() > kMaxBytesRead || bits < 8 || is_complex(tensor.type()))
    return std::nullopt;
  const Bytes bytes = tensor.bytes();
  const size_t width = bits / 8;
  if (std::memcmp(bytes.view.data(), bytes.view.data() + width, bytes.view.size() - width) != 0) return std::nullopt;
  return Tensor::from_bytes(tensor.type(), {}, Bytes{bytes.view.first(width), bytes.owner}).to_doubles().front();
}

bool picks_from_first_operand(const Node& node) {
  const Op op = node.op();
  if (op == Op::Concat)
    return std::count(node.inputs().begin(), node.inputs().end(), node.input(0)) == node.input_count();
  return is_reshape_like(op) || op == Op::Expand || op == Op::Tile || op == Op::Transpose || op == Op::Slice ||
         op == Op::Split || op == Op::Gather;
}

}  // namespace

std::optional<ConstantOperand> constant_operand(const Node& node) {
  if (node.input_count() != 2) return std::nullopt;
  if (node.input(1)->is_constant()) return ConstantOperand{node.input(0), node.input(1)};
  const bool commutes = node.is(Op::Add) || node.is(Op::Mul) || node.is(Op::Min) || node.is(Op::Max);
  if (commutes && node.input(0)->is_constant()) return ConstantOperand{node.input(1), node.input(0)};
  return std::nullopt;
}

std::optional<double> uniform_value(const Rewriter& rw, const Value* value) {
  constexpr int kMaxMoves = 6;
  const Node* fill = rw.producer(value);
  for (int moves = 0; fill && moves < kMaxMoves && picks_from_first_operand(*fill); ++moves)
    fill = rw.producer(value = fill->input(0));
  if (const Tensor tensor = value->constant()) return uniform_element(tensor);
  if (!fill || !fill->is(Op::ConstantOfShape)) return std::nullopt;
  const Attribute* given = fill->attribute("value");
  if (!given) return 0.0;
  return given->tensor() ? uniform_element(given->tensor()) : std::nullopt;
}

std::optional<double> scalar_beside(const Rewriter& rw, const Value* constant, const Value* other) {
  const std::optional<double> number = constant_scalar(constant);
  return number && constant->constant().rank() <= rw.rank(other).value_or(0) ? number : std::nullopt;
}

bool broadcasts_into(const Rewriter& rw, const Value* operand, const Value* other) {
  const auto& small = rw.shape(operand);
  const auto& large = rw.shape(other);
  if (!small) return false;
  if (small->empty()) return true;
  if (!large || large->size() < small->size()) return false;
  // A dimension that is never 1 cannot be stretched: the other operand matches it, or the node fails.
  return std::equal(small->rbegin(), small->rend(), large->rbegin(),
                    [](Expr a, Expr b) { return a == 1 || a == b || proved_different(b, 1); });
}

bool is_near(double value, double expected, ElemType type) {
  const double tolerance = type == ElemType::float64 ? 1e-14 : type == ElemType::float32 ? 1e-6 : 1e-3;
  return std::abs(value - expected) <= tolerance * std::abs(expected);
}

bool fits_float(double number, ElemType type) {
  const double size = std::abs(number);
  if (size == 0) return true;
  if (type == ElemType::float16) return size >= 0x1p-14 && size <= 65504;
  return type == ElemType::float64 ? std::isnormal(size) : size >= FLT_MIN && size <= FLT_MAX;
}

bool is_common_float(ElemType type) { return type == ElemType::float32 || type == ElemType::float16; }
bool is_computable_float(ElemType type) { return is_common_float(type) || type == ElemType::float64; }

bool is_positive(Expr e) { return proved_less(0, e); }

std::optional<int> axis_of(const Rewriter& rw, const Node& node) {
  const std::optional<int> rank = rw.rank(node.input(0));
  return rank ? normalize_axis(int_attribute(node, "axis"), *rank) : std::nullopt;
}

std::optional<int64_t> constant_dim(const Rewriter& rw, const Value* value, int64_t axis) {
  const std::optional<int> normal = normalize_axis(axis, rw.rank(value).value_or(0));
  return normal ? (*rw.shape(value))[*normal].constant() : std::nullopt;
}

std::optional<Ints> permutation_behind(const Rewriter& rw, const Value* value) {
  const Node* transpose = rw.producer(value, Op::Transpose);
  return transpose ? op::Transpose(*transpose).permutation(rw.rank(transpose->input(0))) : std::nullopt;
}

std::optional<Ints> axes_reduced_by(const Rewriter& rw, const Node& node) {
  const std::optional<int> rank = rw.rank(node.input(0));
  if (!rank) return std::nullopt;
  if (node.is(Op::GlobalAveragePool)) return *rank > 2 ? std::optional(iota(*rank - 2, 2)) : std::nullopt;
  return is_reduction(node.op()) ? op::Reduce(node).reduced_axes(*rank) : std::nullopt;
}

std::vector<Node*> readers_of(const Value* value, Op op, const Graph& graph) {
  std::vector<Node*> readers;
  if (value->use_count() > kMaxReadersScanned) return readers;
  for (const Use& use : value->uses()) {
    Node& reader = use.user();
    if (reader.is(op) && use.index() == 0 && &reader.graph() == &graph && Rewriter::is_well_formed(reader)) {
      readers.push_back(&reader);
    }
  }
  std::sort(readers.begin(), readers.end(), [](const Node* a, const Node* b) { return a->comes_before(*b); });
  return readers;
}

bool has_further_results(const Node& node) {
  return std::any_of(node.outputs().begin() + 1, node.outputs().end(),
                     [](const Value* v) { return v && !v->is_unused(); });
}

Ints iota(int64_t count, int64_t first) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace onnxc::core
