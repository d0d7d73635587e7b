// Nodes that a runtime runs only by luck, which any change to their neighbours could end, and their safe forms.
#pragma once

#include "ops/emitter.h"
#include "shape/facts.h"

namespace onnxc::core {

bool widens_its_data(const Node& prelu, const Facts& facts);
// The data of a PRelu whose slope widens it, one step nearer to the result's shape. Null if it needs no step.
// Sound: runtimes broadcast both operands. The standard broadcasts only the slope, so its inference would refuse the
// model as soon as it saw both shapes.
Value* widened_prelu_data(Emitter& emitter, const Node& prelu, const Facts& facts);

// Whether a pool pads to the same size, which fixes the number of windows by itself, and runs without ceil_mode too.
// Before opset 22, ONNX's inference lets ceil_mode add a window even then.
bool ceil_mode_changes_nothing(const Node& pool);

bool accumulates_in_half(const Node& scatter, const Facts& facts);
// The result of such a scatter, computed in float between Casts.
// Sound: it only rounds less often, as the runtime did wherever the node ran at all.
Value* scatter_in_float(Emitter& emitter, const Node& scatter);

}  // namespace onnxc::core
