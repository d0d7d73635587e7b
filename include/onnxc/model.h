// Model: an ONNX model in memory, and the ways to read and write one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "onnxc/error.h"

namespace onnxc {

namespace core {
class Model;
struct ModelAccess;
}  // namespace core

enum class DataPlacement {
  automatic,  // External if the model was loaded so, or would pass 2 GiB.
  external,   // Large tensors go to a file beside the model, named after it plus ".data".
  embedded,
};

struct SaveOptions {
  DataPlacement data = DataPlacement::automatic;
};

struct PrintOptions {
  bool elide_large_tensors = false;  // Shorter, but no longer a model that can be parsed.
};

// A Model is a value that never changes: every transform returns a new one. Copies are cheap, and weights are shared
// with the files that they came from. Pass std::move(model) to a transform to let it reuse the graph.
class Model {
 public:
  // Binary, or text if `path` ends in .onnxtxt or .onnxtext. All or nothing, and `path` may be the file that the model
  // was loaded from. Returns warnings about what the format could not hold.
  std::vector<Diagnostic> save(const std::filesystem::path& path, const SaveOptions& options = {}) const;
  std::string to_bytes() const;
  std::string to_text(const PrintOptions& options = {}) const;

  int64_t ir_version() const;
  // The imported version of `domain`; 0 if it is not imported.
  int opset(std::string_view domain = "") const;
  std::map<std::string, std::string> metadata() const;  // The model's metadata_props.
  // The external data files that it was loaded with, as absolute paths.
  std::vector<std::filesystem::path> data_files() const;
  // What loading or the last transform tolerated: unsorted nodes, stale shapes.
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  friend struct core::ModelAccess;
  Model() = default;
  std::shared_ptr<core::Model> model_;
  std::vector<Diagnostic> warnings_;
};

// Reads either form, by extension. Weights stay on disk until they are needed.
Model load(const std::filesystem::path& path);
Model from_bytes(std::string bytes);
// Reads ONNX's text syntax.
Model parse(std::string text);

}  // namespace onnxc
