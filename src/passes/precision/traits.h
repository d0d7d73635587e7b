// What each operator needs of the precision of its operands, and does to their magnitude.
#pragma once

#include <span>

#include "ir/graph.h"

namespace onnxc::core {

enum class Magnitude : uint8_t {
  ordinary,
  delicate,  // A square, a sum, an exponential or an epsilon: it may leave the range of half precision.
  huge,      // Made from a constant that does leave it.
};

// Whether it stays in float whatever it reads.
bool is_fragile(const Node& node);
// Products of matrices and the like. They are why a model is converted, so a delicate operand does not stop them.
bool is_heavy(Op op);
// It only selects or rearranges elements, so rounding them first would gain nothing.
bool only_moves_elements(Op op);
// Whether that input is a coordinate or a count, which stays float beside data of half precision.
bool is_control_input(Op op, int position);
// `operands` has an entry for each input.
Magnitude magnitude_of_result(const Node& node, std::span<const Magnitude> operands);

}  // namespace onnxc::core
