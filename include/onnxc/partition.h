// Dividing a model into parts that run one after another.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "onnxc/graph_view.h"
#include "onnxc/model.h"

namespace onnxc {

struct Part {
  Model model;
  std::string target;  // "accelerator", "host" or "stage".
  std::string file;    // Its name in the partition's folder.
  // Each input is one of the whole model's, or an output of an earlier part.
  std::vector<std::string> inputs, outputs;
  int64_t nodes = 0;  // Of its main graph, without Constant nodes.
  int64_t weight_bytes = 0;
  double flops = 0;  // An estimate, in which a dimension that is not a number counts as 32.
};

struct HostNode {
  std::string node, reason;
};

struct Partition {
  std::vector<std::string> inputs, outputs;  // Of the whole model.
  std::vector<Part> parts;                   // In an order in which they can run.
  std::vector<HostNode> host_nodes;          // Why each is not on the accelerator.
  std::vector<Diagnostic> warnings;          // From rewriting the model for a target.

  std::string manifest() const;  // As JSON.
  // Writes the parts and manifest.json, replacing an earlier partition. Other files in `folder` are left alone.
  void save(const std::filesystem::path& folder, const SaveOptions& options = {}) const;
};

// A node is supported if its operator is listed or `supports` accepts it. So must be all in its bodies; and a call is
// also supported if all in its function is.
struct SupportOptions {
  std::vector<std::string> operators;  // "Conv", "com.microsoft.Gelu".
  std::function<bool(const NodeView&)> supports;
  int64_t min_nodes = 1;  // A smaller part stays on the host.
};
// As few parts as there can be, each for the accelerator or for the host.
Partition partition_by_support(const Model& model, const SupportOptions& options);

// The same for a built-in target or a target file. What the target lacks is first written out in operators that it has.
Partition partition_for_target(Model model, const std::string& target, int64_t min_nodes = 1);

enum class Balance { weight_bytes, flops };
// Stages of about equal load, cut where the least data crosses.
Partition partition_into_stages(const Model& model, int count, Balance balance = Balance::weight_bytes);

// From a manifest, or the folder that holds it.
Partition load_partition(const std::filesystem::path& path);
// One model again, with the inputs and outputs of the whole.
Model merge(const Partition& partition);

}  // namespace onnxc
