// LSTM, GRU and RNN.
#include <cmath>

#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// LSTM(..., initial_h = zeros, initial_c = zeros) -> the same without them
// Sound: an omitted state is zero.
bool drop_zero_states(Rewriter& rw, Node& node) {
  constexpr int kFirstState = 5, kLastState = 6;
  Values inputs = node.inputs();
  for (int i = kFirstState; i <= kLastState && i < node.input_count(); ++i) {
    const std::optional<double> fill = inputs[i] ? uniform_value(rw, inputs[i]) : std::nullopt;
    if (fill == 0.0 && !std::signbit(*fill)) inputs[i] = nullptr;
  }
  if (inputs == node.inputs()) return false;
  const bool has_fixed_batch =
      constant_dim(rw, node.input(0), node.int_attribute("layout", 0) == 0 ? 1 : 0).has_value();
  if (!has_fixed_batch && rw.target().has_fault("recurrence-without-state"))
    return rw.decline("the target needs an initial state where the batch is dynamic");
  while (!inputs.back()) inputs.pop_back();
  return rw.set_inputs(node, std::move(inputs));
}

}  // namespace

Rules rules_for_recurrences() {
  return {
      {"drop-zero-states",
       "Leaves out an initial state of zeros",
       Exactness::bitwise,
       {Op::LSTM, Op::GRU, Op::RNN},
       drop_zero_states},
  };
}

}  // namespace onnxc::core
