// Which schemes a layer can take, given its operator, its weights and the integer kernels of the target.
#pragma once

#include "quantize/statistics.h"
#include "target/target.h"

namespace onnxc::core::quantize {

struct Forms {
  explicit Forms(const Target& target);

  bool dynamic;      // It fuses DynamicQuantizeLinear and MatMulInteger with their scaling.
  bool full_range;   // Its uint8 by int8 products cannot saturate.
  bool packed_int4;  // It has MatMulNBits and GatherBlockQuantized.
};

// Why `layer` cannot take `scheme`, as a sentence that starts with "it" or "its"; empty if it can.
std::string obstacle_to(Scheme scheme, const Layer& layer, const Forms& forms, const Statistics& statistics);

// Scheme::dynamic_rows divides each row by its largest element, but by no less than this, so that the negative ones
// stay small. Nothing unless the input is mostly positive, as after Relu or Gelu.
std::optional<float> least_row_peak(const Layer& layer, const Statistics& statistics);

// About how many bytes its weight then takes, with scales and the nodes that unpack it.
int64_t stored_bytes(Scheme scheme, const Layer& layer);

}  // namespace onnxc::core::quantize
