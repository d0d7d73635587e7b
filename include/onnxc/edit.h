// Changing a model's signature, names and metadata. To change its nodes, see graph_editor.h.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "onnxc/model.h"
#include "onnxc/tensor_view.h"

namespace onnxc {

struct DynamicAxis {
  std::string input;  // "*" stands for each input that has this axis and no default.
  int64_t axis = 0;
  std::string name;  // Axes with one name are one size.
};

// All names are those of the model as it is given.
struct EditOptions {
  std::map<std::string, std::string> rename;  // Values of the main graph, from the old name to the new.
  std::vector<std::string> add_outputs;
  std::vector<std::string> drop_outputs;  // What only they need goes too.
  // Inputs that become constants. Numbers take the input's type, and a scalar or a flat list takes its shape.
  std::map<std::string, TensorView> freeze;
  bool freeze_defaults = false;  // Every input that has a default becomes a constant.
  // Each size is traced through the constants that hold it. If a node prevents that, the Error names it.
  std::vector<DynamicAxis> dynamic;
  std::map<std::string, std::string> metadata;  // An empty value removes the key.
  std::optional<std::string> doc_string;
  bool strip_names = false;  // Nodes lose their names, and inner values get short ones.
  bool strip_docs = false;
  bool strip_metadata = false;
};

Model edit(Model model, const EditOptions& options);

}  // namespace onnxc
