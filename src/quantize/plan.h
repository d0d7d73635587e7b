// Plan: every decision that makes a quantized model from a float one. docs/quantize.md gives the file format.
#pragma once

#include <map>

#include "pass/choices.h"
#include "quantize/kernels/channels.h"
#include "quantize/layer.h"
#include "support/json.h"

namespace onnxc::core::quantize {

struct Choices {
  std::map<std::string, Scheme> schemes;  // By layer. One that is not listed is unchanged.
  RangeMethod ranges = RangeMethod::least_error;
  bool integers_between = true;  // Sums, pools and activations between static layers run on integers too.
};

struct Plan {
  std::string target;
  int opset = 0;
  std::string fingerprint;
  std::string statistics;  // The name of their file, beside the plan's; empty if there are none.
  bool equalize = false;
  Choices choices;
  ChoiceTable rewrites;  // Of what stays float.
};

// These throw UsageError, listing the names that there are.
Scheme parse_scheme(std::string_view name);
RangeMethod parse_range_method(std::string_view name);

// Tells whether a plan and its statistics were made for these layers.
std::string fingerprint_of(const Layers& layers);

// Lists all `layers`, so that any can be edited.
Json to_json(const Plan& plan, const Layers& layers);
Plan read_plan(const Json& json);

}  // namespace onnxc::core::quantize
