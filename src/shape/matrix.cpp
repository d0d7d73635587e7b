// Shape rules for matrix products.
#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr std::string_view kInnerDimensions = "its inner dimensions to be equal";

template <int kSecond>
void matmul(ShapeContext& cx) {
  if (std::optional<Shape> result = matmul_shape(cx, cx.shape(0), cx.shape(kSecond))) cx.set_shape(std::move(*result));
}

void gemm(ShapeContext& cx) { gemm_shape(cx, 1, 2); }

void grouped_matmul(ShapeContext& cx) {
  const Shape tokens = cx.shape_of_rank(0, 2), groups = cx.shape_of_rank(2, 2);
  Shape weights = cx.shape_of_rank(1, 3);
  if (cx.flag("transB")) std::swap(weights[1], weights[2]);
  cx.require_equal(tokens[1], weights[1], kInnerDimensions);
  cx.set_shape({cx.require_equal(tokens[0], groups[0], "as many rows of indices as tokens"), groups[1], weights[2]});
}

void determinant(ShapeContext& cx) {
  const Shape* input = cx.shape_of_min_rank(0, 2);
  if (!input) return;
  const int rank = rank_of(*input);
  cx.require_equal((*input)[rank - 2], (*input)[rank - 1], "its last two dimensions to be equal");
  cx.set_shape(dims_between(*input, 0, rank - 2));
}

// What the operands of an Einsum say about its letters and its ellipsis, which is written '.' here.
struct EinsumSizes {
  std::map<char, Expr> letters;
  Shape ellipsis;
};

void read_einsum_operand(ShapeContext& cx, int i, const std::string& term, EinsumSizes& sizes) {
  const bool has_ellipsis = term.find('.') != std::string::npos;
  const int named = static_cast<int>(term.size()) - (has_ellipsis ? 1 : 0);
  const Shape dims = has_ellipsis ? *cx.shape_of_min_rank(i, named) : cx.shape_of_rank(i, named);
  int axis = 0;
  for (const char letter : term) {
    if (letter == '.') {
      const int end = axis + rank_of(dims) - named;
      sizes.ellipsis = cx.broadcast_shapes(sizes.ellipsis, dims_between(dims, axis, end));
      axis = end;
      continue;
    }
    Expr& size = sizes.letters.try_emplace(letter, 1).first->second;
    const Expr dim = dims[axis++];
    if (proved_different(size, 1) && proved_different(dim, 1) && proved_different(size, dim)) {
      cx.fail(cat("the letter '", letter, "' of Einsum stands for both ", to_string(size), " and ", to_string(dim)));
    }
    size = broadcast(size, dim);
  }
}

void einsum(ShapeContext& cx) {
  const std::optional<EinsumEquation> equation = parse_einsum(cx.string_attribute("equation"));
  if (!equation) return;
  const std::vector<std::string>& terms = equation->operands;
  if (std::ssize(terms) != cx.input_count()) {
    cx.fail(cat("the equation of Einsum has ", counted(std::ssize(terms), "operand"), ", not ", cx.input_count()));
  }
  EinsumSizes sizes;
  for (int i = 0; i < cx.input_count(); ++i) {
    if (terms[i].find('.') != std::string::npos && !cx.shape(i)) return;
    read_einsum_operand(cx, i, terms[i], sizes);
  }
  Shape result;
  for (const char letter : equation->result) {
    const auto found = sizes.letters.find(letter);
    if (letter != '.' && found == sizes.letters.end()) {
      cx.fail(cat("the result of Einsum has the letter '", letter, "', which no operand has"));
    }
    result = joined_dims(std::move(result), letter == '.' ? sizes.ellipsis : Shape{found->second});
  }
  cx.set_shape(std::move(result));
}

}  // namespace

std::optional<Shape> matmul_shape(ShapeContext& cx, const Shape* a, const Shape* b) {
  if ((a && a->empty()) || (b && b->empty())) cx.fail(cat(cx.node().op_type(), " cannot multiply a scalar"));
  if (!a || !b) return std::nullopt;
  const int rank_a = rank_of(*a), rank_b = rank_of(*b);
  cx.require_equal(a->back(), (*b)[std::max(rank_b - 2, 0)], kInnerDimensions);
  Shape result =
      cx.broadcast_shapes(dims_between(*a, 0, std::max(rank_a - 2, 0)), dims_between(*b, 0, std::max(rank_b - 2, 0)));
  if (rank_a > 1) result.push_back((*a)[rank_a - 2]);
  if (rank_b > 1) result.push_back(b->back());
  return result;
}

void gemm_shape(ShapeContext& cx, int second, int bias) {
  const bool any_rank = cx.op() == Op::Gemm && cx.opset() >= 29;
  const Shape* given = cx.shape_of_min_rank(0, 1);
  if (any_rank && !given) return;
  // Before that, some runtimes take a vector for a matrix of one row.
  Shape result = any_rank ? *given : given && given->size() == 1 ? Shape{1, given->front()} : cx.shape_of_rank(0, 2);
  Shape b = cx.shape_of_rank(second, 2);
  if (cx.flag("transA") && result.size() > 1) std::swap(result[result.size() - 2], result.back());
  if (cx.flag("transB")) std::swap(b[0], b[1]);
  cx.require_equal(std::exchange(result.back(), b[1]), b[0], kInnerDimensions);
  cx.set_shape(result);
  const Shape* addend = cx.shape(bias);
  for (size_t back = 1; addend && back <= addend->size(); ++back) {
    const Expr dim = (*addend)[addend->size() - back];
    if (back > result.size() || (proved_different(dim, 1) && proved_different(dim, result[result.size() - back]))) {
      cx.fail(cat("the bias of ", cx.node().op_type(), " does not broadcast to its result, ", to_string(cx.out())));
    }
  }
}

void add_matrix_shapes(ShapeRules& rules) {
  rules.add(Op::GroupedMatMul, grouped_matmul);
  rules.add({Op::MatMul, Op::MatMulInteger}, matmul<1>);
  rules.add(Op::QLinearMatMul, matmul<3>);
  rules.add(Op::Gemm, gemm);
  rules.add(Op::Det, determinant);
  rules.add(Op::Einsum, einsum);
}

}  // namespace onnxc::core
