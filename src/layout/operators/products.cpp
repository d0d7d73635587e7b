// MatMul, Gemm and Einsum. Their kernels sum in an order that depends on the layout.
#include <algorithm>
#include <cctype>

#include "layout/operators/entries.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "support/text.h"

namespace onnxc::core::layout {
namespace {

bool is_soon_transposed(const Value* value) {
  constexpr int kMaxSteps = 4;
  for (int step = 0; step <= kMaxSteps && value; ++step) {
    for (const Use& use : value->uses()) {
      if (use.user().is(Op::Transpose)) return true;
    }
    const Node* reader = value->only_user();
    value =
        reader && (is_unary_elementwise(reader->op()) || is_broadcasting(reader->op())) ? reader->output() : nullptr;
  }
  return false;
}

// Operands swap only to undo a Transpose nearby: whole networks would otherwise turn over, out of the forms that
// runtimes fuse. Constant weights are packed once only as the second operand, and a Reshape before them may reorder
// their rows.
Offer price_of_swapping_operands(const Survey& survey) {
  const Value* weights = survey.node.input(1);
  if (survey.has_dequantized_input() || !is_soon_transposed(survey.node.output())) return kRefused;
  if (!weights->constant()) return Price{1};
  const Node* source = survey.node.input(0)->producer();
  if (source && (source->is(Op::Reshape) || source->is(Op::Flatten))) return kRefused;
  return survey.extra_pass(weights);
}

void swap_operands(Node& node) {
  Value* first = node.input(0);
  node.set_input(0, node.input(1));
  node.set_input(1, first);
}

// A MatMul is a Gemm for as long as it has a flag.
void set_gemm_flags(Node& node, bool was_matmul, bool first, bool second) {
  node.remove_attribute("transA");
  node.remove_attribute("transB");
  if (first) node.set_attribute({"transA", 1});
  if (second) node.set_attribute({"transB", 1});
  node.set_op(was_matmul && !first && !second ? Op::MatMul : Op::Gemm);
}

// Each operand has its flag, and the transposed result is the product of the transposed operands in the other order.
void cross_matrices(Survey& survey) {
  Node& node = survey.node;
  const bool was_matmul = node.is(Op::MatMul);
  const auto flag = [&node](std::string_view name) { return node.int_attribute(name, 0) != 0; };
  for (const int input : {0, 1}) {
    if (node.input(input)->constant()) continue;
    Crossing& operand = survey.add(2);
    operand.reads(node, input, operand.all_labels());
    operand.price_of_change = {1};
    operand.rewrite = [&node, was_matmul, flag, input](const Axes&) {
      set_gemm_flags(node, was_matmul, flag("transA") != (input == 0), flag("transB") != (input == 1));
    };
  }
  const Offer swapping = price_of_swapping_operands(survey);
  if (!swapping) return;
  Crossing& result = survey.add(2);
  if (node.input(2)) survey.broadcast(result, 2);
  result.gives(node.output(), result.all_labels());
  result.price_of_change = *swapping;
  result.rewrite = [&node, was_matmul, flag](const Axes&) {
    swap_operands(node);
    set_gemm_flags(node, was_matmul, !flag("transB"), !flag("transA"));
  };
}

// The labels are the batch axes, then rows, inner and columns. Batch axes may take any order, and the operands may swap
// as for matrices. Against a lone matrix, the rows are one more batch axis.
void cross_batches(Survey& survey) {
  Node& node = survey.node;
  const int left = survey.rank(node.input(0)), right = survey.rank(node.input(1));
  const int batch = std::max(left, right) - 2;
  const char8_t rows = as_axis(batch), inner = as_axis(batch + 1), columns = as_axis(batch + 2);
  Crossing& crossing = survey.add(batch + 3);
  crossing.reads(node, 0, axis_range(batch + 2 - left, batch) + rows + inner);
  crossing.reads(node, 1, axis_range(batch + 2 - right, batch) + inner + columns);
  crossing.gives(node.output(), axis_range(0, batch) + rows + columns);
  // An operand of lower rank lines up with the last batch axes, which must therefore stay the last.
  const Axes shared = axis_range(batch + 2 - std::min(left, right), batch);
  const auto is_swapped = [=](const Axes& order) { return position_of(order, columns) < position_of(order, inner); };
  crossing.price = [=, swapping = price_of_swapping_operands(survey)](const Axes& order) -> Offer {
    const bool swapped = is_swapped(order);
    if (order[batch + 1] != inner || order[swapped ? batch : batch + 2] != columns) return kRefused;
    if (order[swapped ? batch + 2 : batch] != rows && right != 2) return kRefused;
    if (!without(shared, run_of(order, batch - shared.size(), shared.size())).empty()) return kRefused;
    return swapped ? swapping : Price();
  };
  crossing.rewrite = [&node, is_swapped](const Axes& order) {
    if (is_swapped(order)) swap_operands(node);
  };
}

// The operands' terms, then the result's.
std::vector<std::string> einsum_terms(const Node& node) {
  std::optional<EinsumEquation> equation = op::Einsum(node).equation();
  if (!equation) return {};
  // Implementations disagree on where capitals go in an implicit result.
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  if (equation->is_implicit && std::ranges::any_of(join(equation->operands, ""), is_capital)) return {};
  equation->operands.push_back(equation->result);
  return equation->operands;
}

void set_einsum_terms(Node& node, const std::vector<std::string>& terms) {
  node.set_attribute({"equation", EinsumEquation{{terms.begin(), terms.end() - 1}, terms.back()}.to_string()});
}

}  // namespace

void cross_gemm(Survey& survey) {
  const Node& node = survey.node;
  if (survey.may_round() && survey.rank(node.input(0)) == 2 && survey.rank(node.input(1)) == 2) cross_matrices(survey);
}

void cross_matmul(Survey& survey) {
  const Node& node = survey.node;
  const int left = survey.rank(node.input(0)), right = survey.rank(node.input(1));
  if (left < 2 || right < 2 || !survey.may_round()) return;
  const ElemType type = survey.type(node.input(0));
  // Before opset 11 a Gemm needs a bias.
  const bool has_gemm = node.opset() >= 11 && is_computable_float(type) &&
                        runs(survey.target.primary().support(Op::Gemm, node.opset(), type));
  left == 2 && right == 2 && has_gemm && !survey.has_dequantized_input() ? cross_matrices(survey)
                                                                         : cross_batches(survey);
}

// Each term of the equation is spelled in the order of its tensor's axes.
void cross_einsum(Survey& survey) {
  Node& node = survey.node;
  const std::vector<std::string> terms = einsum_terms(node);
  if (std::ssize(terms) != node.input_count() + 1 || !survey.may_round()) return;
  const auto has_elements = [&](const Value* input) {
    return survey.rank(input) >= 0 && std::ranges::all_of(survey.shape(input), is_positive);
  };
  if (!std::ranges::all_of(node.inputs(), has_elements) && survey.target.avoids("empty-einsum-layouts")) return;
  for (int i = 0; i < std::ssize(terms); ++i) {
    const std::string& term = terms[i];
    const bool is_result = i == node.input_count();
    const int elided = survey.rank(is_result ? node.output() : node.input(i)) - static_cast<int>(term.size()) + 1;
    // A diagonal names one axis twice, and runtimes fail on that in some layouts.
    const auto repeats = [&](char letter) { return term.find(letter) != term.rfind(letter); };
    if (elided < 0 || std::any_of(term.begin(), term.end(), repeats)) continue;
    Axes labels;
    for (size_t k = 0; k < term.size(); ++k)
      labels.insert(labels.end(), term[k] == '.' ? elided : 1, static_cast<char8_t>(k));
    Crossing& crossing = survey.add(static_cast<int>(term.size()));
    is_result ? crossing.gives(node.output(), labels) : crossing.reads(node, i, labels);
    crossing.price_of_change = {1};
    crossing.rewrite = [&node, i](const Axes& order) {
      std::vector<std::string> current = einsum_terms(node);
      current[i] = permuted(current[i], order);
      set_einsum_terms(node, current);
    };
  }
}

}  // namespace onnxc::core::layout
