// What each operator needs of the precision of its operands, and does to their magnitude.
#pragma once

#include <span>

#include "ir/graph.h"
#include "passes/precision/range.h"

namespace onnxc::core {

// Whether it stays in float whatever it reads.
bool needs_float(const Node& node);
// Products of matrices and the like. They are why a model is converted, so a delicate operand does not stop them.
bool is_heavy(const Node& node);
// It only selects or rearranges elements, so rounding them first would gain nothing.
bool only_moves_elements(Op op);
// Whether that input is a coordinate or a count, which stays float beside data of half precision.
bool is_control_input(Op op, int position);
// Whether it is one of the operators outside the standard whose float inputs and outputs have one type, which may be
// float16.
bool is_extension_with_float16(const Node& node);
// `operands` has an entry for each input.
Magnitude magnitude_of_result(const Node& node, std::span<const Magnitude> operands);

}  // namespace onnxc::core
