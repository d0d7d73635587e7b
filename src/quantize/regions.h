// Regions: the sets of layers that a search decides on together, and copies of a model to try the decisions on.
#pragma once

#include <memory>
#include <optional>

#include "quantize/layer.h"
#include "shape/facts.h"

namespace onnxc::core::quantize {

// A number for each layer. Layers have the same one if they share a weight, or if they are a pair with only an
// activation function between them, which would pay for conversions twice if they were decided on apart.
std::vector<int> number_regions(const Layers& layers);

struct Copy {
  std::unique_ptr<Model> model;
  Layers layers;  // Those that it holds.
};

Copy copy_whole(const Model& model, const Layers& layers);

// The `chosen` layers with their surroundings as far as the next layers, so that a runtime has to make the same
// conversions at their border as in the whole model. The inputs keep the names that they have there.
// Nothing if the type of one is unknown.
std::optional<Copy> copy_window(const Model& model, const Layers& layers, const Layers& chosen, const Facts& facts);

}  // namespace onnxc::core::quantize
