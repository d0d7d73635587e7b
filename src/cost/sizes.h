// Estimates of sizes that are known only as formulas, or not at all.
#pragma once

#include <optional>

#include "shape/facts.h"

namespace onnxc::core {

// Stands in for an unknown dimension, and for an unknown number of iterations.
constexpr double kTypicalSize = 16;

// `e` with every symbol set to `size`. Formulas are evaluated, so a Reshape keeps its bytes and a Pad adds some.
double estimate(Expr e, double size = kTypicalSize);
double estimated_elements(const Fact& fact);
double estimated_bytes(const Fact& fact);

// How often the body of a Loop, Scan or SequenceMap runs at most, if its operands say so.
std::optional<Expr> most_trips(const Node& node, const Facts& facts);
// For any node with bodies; 1 for an If.
double estimated_trips(const Node& node, const Facts& facts);

}  // namespace onnxc::core
