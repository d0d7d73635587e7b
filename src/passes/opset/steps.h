// The changes between neighbouring versions of an operator that its schemas do not tell.
//
// A version without a step only added types, or attributes, inputs and outputs that may be left out: see fit.h.
#pragma once

#include <span>
#include <string>

#include "passes/opset/lowering.h"

namespace onnxc::core {

struct Step {
  Op op;
  int version;
  LoweringRule up;    // From the version before to this one; may be null.
  LoweringRule down;  // Back; may be null.
};

const Step* find_step(Op op, int version);

// The tables, by subject.
std::span<const Step> axis_steps();
std::span<const Step> movement_steps();
std::span<const Step> numeric_steps();
std::span<const Step> image_steps();
std::span<const Step> legacy_steps();

// Many lists of integers moved from an attribute to the input at `position`. An absent one stays absent.
void list_to_input(Lowering& cx, const std::string& name, int position);
void list_to_attribute(Lowering& cx, const std::string& name, int position);
void keep_inputs(Lowering& cx, int count);
// A constant input of one element that a float attribute can hold exactly.
float float_input(Lowering& cx, int position);
// Refuses one value of a string attribute.
void forbid(Lowering& cx, std::string_view attribute, std::string_view value);

}  // namespace onnxc::core
