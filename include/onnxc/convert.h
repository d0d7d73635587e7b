// Changing how a model is spelled: its functions, its opset and its precision.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnxc/model.h"

namespace onnxc {

struct InlineOptions {
  // Functions go by "domain.name", which covers all overloads, or by "domain.name:overload".
  std::optional<std::vector<std::string>> only;
  std::vector<std::string> except;
  bool ignore_unknown_names = false;  // Otherwise a name that matches nothing is an error.
  bool convert_opsets = true;         // Otherwise a function that would need converting is not inlined.
  // Also count as functions the operators that the standard defines by a body. They go by their bare names.
  bool standard_functions = false;
  bool check = true;  // Refuse a broken model first.
};

// Replaces the calls of the chosen functions by their bodies, also inside the functions that stay.
Model inline_functions(Model model, const InlineOptions& options = {});

enum class Precision { unchanged, float16, bfloat16 };

// What is asked for is done in the order of these fields.
struct ConvertOptions {
  bool check = true;                // Refuse a broken model first.
  std::optional<int> opset;         // Also sets the lowest IR version that fits.
  std::vector<std::string> expand;  // Operators to write out in simpler ones; see expandable_operators().
  bool assume_nonempty = false;     // Promise that no dimension of an input is 0.
  Precision precision = Precision::unchanged;
  bool convert_io = false;              // Give float inputs and outputs the new precision too.
  std::vector<std::string> keep_float;  // Operators, or names of nodes, that stay in float.
  // Leave every type float, but round wherever the result would be in the new precision. This is for measuring.
  bool simulate_precision = false;
  // The runtime that must still run the result: a built-in name or a target file. "onnx" stands for the standard alone.
  std::string target = "portable";
};

// Throws Error listing every node that has no faithful form. Weights that overflow the precision give warnings.
// It runs no model, so unlike the command and the Python function it does not measure the error of a new precision.
Model convert(Model model, const ConvertOptions& options);

std::vector<std::string> expandable_operators();

}  // namespace onnxc
