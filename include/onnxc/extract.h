// Cutting one piece out of a model.
#pragma once

#include <string>
#include <vector>

#include "onnxc/model.h"

namespace onnxc {

struct ExtractOptions {
  std::vector<std::string> inputs;   // By default, those of the graph's own that are needed.
  std::vector<std::string> outputs;  // By default, the graph's own.
  // Instead of `outputs`: stop short of every node that runs one of these operators, and of all that follows it.
  std::vector<std::string> before;
  std::string body;  // Cut this body instead of the main graph; see GraphView::body.
};

// A model that runs alone, with typed inputs and outputs and just the weights, functions and opsets that it needs.
// If `inputs` do not suffice, the Error names what is missing.
Model extract(const Model& model, const ExtractOptions& options);

}  // namespace onnxc
