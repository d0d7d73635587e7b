// When a rewrite may round differently: the one test behind "the same results, up to rounding".
//
// Rounding is harmless if no term is absorbed or cancelled, no number leaves its type's range, and the result does not
// lead straight to a step function. Values known only at run time are taken to be far from the limits of float and
// double, but anywhere in the range of float16. Each function here says why a rewrite is not harmless, for
// Rewriter::decline(), and gives an empty string if it is.
#pragma once

#include <span>
#include <string_view>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// What the nodes that a rule replaces have computed.
enum class Arithmetic : uint8_t {
  plain,         // Add, Sub, Mul and Div, of which every runtime gives the same bits, so that a model can rely on them.
  approximated,  // Sums in an order of the runtime's choice, or functions such as Exp.
};

// Whether `result` may change in its last bits. It may not if elementwise operators and data movement carry it to a
// size, a rounding to integers or a tree's threshold; nor, after plain arithmetic, to any comparison. Nor may plain
// arithmetic on numbers next to the largest float.
std::string_view obstacle_to_rounding(const Value* result, Arithmetic arithmetic);
// The same for the result of a rule's root. If not, the rule has declined.
bool tolerates_rounding(Rewriter& rw, const Node& root, Arithmetic arithmetic = Arithmetic::approximated);

// For (x + first) + second -> x + (first + second).
std::string_view obstacle_to_merging_terms(double first, double second, ElemType type);
// The same for a layer's biases and the shifts after them. Among trained numbers a few are tiny or cancel by chance,
// which does no harm; one shift for all channels is there for a reason.
std::string_view obstacle_to_merging_biases(std::span<const double> biases, std::span<const double> shifts,
                                            ElemType type);
// For (x + term) * factor -> x * factor + term * factor, which loses an exact difference between x and a large term.
std::string_view obstacle_to_distributing(double term, double factor, ElemType type);

// For (x * first) * second -> x * (first * second).
std::string_view obstacle_to_merging_factors(double first, double second, ElemType type);
// For applying `factor` earlier, so that values in between are scaled by it.
std::string_view obstacle_to_moving_factor(double factor, ElemType type);
// For multiplying constant weights by any of `factors`.
std::string_view obstacle_to_scaling_weights(const Tensor& weights, std::span<const double> factors);

}  // namespace onnxc::core
