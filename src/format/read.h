// Reading models, and lone parts of models, from either format.
//
// Weights are not read: they stay in the mapped file, and a missing data file matters only once it is needed. A tensor
// whose data does not match its shape loads; see format/tensor_data.h.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

// What to do about undefined values, values defined twice, outputs never produced and cycles. A file that cannot be
// decoded at all throws either way.
enum class OnFault : uint8_t {
  raise,   // Throw an Error that lists them all.
  report,  // List them in the result. Each missing or cyclic operand becomes a placeholder, so the IR's invariants
           // hold.
};

struct Loaded {
  std::unique_ptr<Model> model;
  std::vector<Diagnostic> diagnostics;  // Warnings (unsorted nodes) and, under OnFault::report, errors.
  Values placeholders;                  // Typeless inputs appended to the root graph that needed them.
};

// Whether the extension is .onnxtxt or .onnxtext, in any case.
bool is_text_path(std::string_view path);

// Either format, by extension.
Loaded read_file(const std::string& path, OnFault on_fault = OnFault::raise);
// `path` is for diagnostics; external data is looked for beside it, or in the working directory if it is empty.
Loaded read_binary(std::string bytes, const std::string& path = {}, OnFault on_fault = OnFault::raise);
Loaded read_text(std::string text, const std::string& path = {}, OnFault on_fault = OnFault::raise);
// Text that holds only functions, as a model with an empty graph.
Loaded read_functions(std::string text, const std::string& path);

// Throws if another program has rewritten a file that the model maps. Work on a model ends with this, as what it read
// meanwhile may be a mix of old and new bytes.
void require_sources_unchanged(const Model& model);

// An AttributeProto. A graph in it is made in `model`, and may read no outer value.
Attribute read_attribute(Model& model, std::string bytes);
// A TensorProto; its name becomes the label.
Tensor read_tensor(std::string bytes);
// A TypeProto, or a type in the text syntax such as "float[batch,3]".
Type read_type(std::string_view bytes);
Type parse_type(std::string_view text);

}  // namespace onnxc::core
