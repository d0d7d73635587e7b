// Converts Explainable Boosting Machines, as trained by the interpret package, to ONNX.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "onnxc/model.h"

namespace onnxc {

// A dtype is "float", "double", "int", "bool" or "str".
struct EbmOptions {
  // There is one input [N] for each feature. Those not listed are double if continuous, and otherwise str.
  std::map<std::string, std::string> dtypes{};
  // If given, there is one input [N, features] of this name instead.
  std::string matrix_name{};
  std::string matrix_dtype = "double";
  std::string missing_text = "nan";  // The string that stands for a missing value, unless it is a trained category.

  bool predict_proba = false;  // Give a classifier the output of probabilities [N, classes].
  bool explain = false;        // Give it the scores [N, terms, 1 or classes] too. A regressor always has them.
  bool float64 = false;        // Do not round the outputs to float.
  bool tree_form = false;      // One TreeEnsemble: faster on a single row, slower on a batch.
  int opset = 0;               // By default 16, or 20 if a continuous feature is given as text.

  std::string name = "ebm";
  // One that is also the name of a feature gets a number.
  std::string prediction_name = "prediction";
  std::string probabilities_name = "probabilities";
  std::string explain_name = "scores";
};

// From what interpret's to_json() writes, at any level of detail. `source` names the text in errors.
Model convert_ebm(std::string_view json, const EbmOptions& options = {}, const std::string& source = {});

}  // namespace onnxc
