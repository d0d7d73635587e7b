// Whether the numbers that a model states, in constants and attributes, fit a half-precision type.
#pragma once

#include <limits>

#include "ir/graph.h"

namespace onnxc::core {

enum class Magnitude : uint8_t {
  ordinary,
  delicate,  // A square, a sum, an exponential or an epsilon: it may leave the range of half precision.
  huge,      // Made from a constant that does leave it.
};

// The extreme absolute values among finite, nonzero numbers.
struct NumberRange {
  double smallest = std::numeric_limits<double>::infinity(), largest = 0;

  static NumberRange of(const Tensor& tensor);
  void add(double number);
  // Huge if one number overflows `half`, and delicate if all are below its smallest normal number.
  Magnitude magnitude_in(ElemType half) const;
  // Whether some number is so small that `half` would round it by more than about 1%, or to zero.
  bool loses_digits_in(ElemType half) const;
};

// Ordinary if `half` can hold every float attribute that the node computes with, such as a fill value or a factor.
Magnitude magnitude_of_attributes(const Node& node, ElemType half);

}  // namespace onnxc::core
