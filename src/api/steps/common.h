// What the ready-made steps share.
#pragma once

#include <string_view>

#include "onnxc/builder/ready_steps.h"

namespace onnxc::builder {

// What a step takes. Its name is for messages.
struct StepNeeds {
  std::string_view name;
  std::vector<std::string_view> axes;  // Of each value that it reads. If empty, any rank but 0 will do.
  int opset = 7;
  size_t values = 1;
};

// A step that checks the first current values and replaces them by what `compute` makes of them.
Step ready_step(StepNeeds needs, std::function<Values(const Flow&, const Values&)> compute);
Step ready_step(StepNeeds needs, std::function<Value(const Value&)> compute);

void require_opset(std::string_view what, const Value& value, int opset);
void require_positive(std::string_view what, int64_t number);
int rank_of(const Value& value);
// A negative axis counts from the back.
std::optional<int64_t> fixed_size(const Value& value, int axis);
Value size_at_run_time(const Value& value, int axis);
Value slice_along(const Value& value, int axis, const Arg& start, const Arg& end);
Value to_type(const Value& value, DType dtype);
// For integers, which Max and Min do not take before opset 12.
Value at_least(const Value& value, const Arg& low);
Value at_most(const Value& value, const Arg& high);
// The `labels` at `classes`, or those numbers if there are none. `count` is the number of classes, if it is known.
Value labelled(const Value& classes, const std::vector<std::string>& labels, std::optional<int64_t> count);

// The size and the top left corner of an image inside a letterbox.
struct Placement {
  Value height, width, top, left;
};
Placement place_in(const Letterbox& box, const Value& height, const Value& width);

}  // namespace onnxc::builder
