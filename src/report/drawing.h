// What the page of `view` shows, as data: python/onnxc/_viewer lays it out.
#pragma once

#include "ir/model.h"
#include "support/json.h"

namespace onnxc::core {

// {"items": [...], "edges": [...], "notes": [...]}. An item is a node, an input or output, a body or a function, and
// comes after the one that it is "within". With `earlier`, items are marked as added or changed since then, and the
// nodes that were removed are there too.
Json describe_drawing(const Model& model, const Model* earlier);

}  // namespace onnxc::core
