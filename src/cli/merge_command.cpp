// onnxc merge
#include "cli/options.h"
#include "onnxc/merge.h"
#include "onnxc/partition.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

constexpr Flag kConnectFlag{"--connect", "OUTPUT=INPUT", "feed a later model's input (default: by equal names)"};

int run_merge(const Arguments& arguments) {
  const Output output(arguments);
  MergeOptions options{.outputs = arguments.list("--outputs")};
  for (const std::string& text : arguments.list(kConnectFlag.name))
    options.connections.push_back(split_named(text, '=', kConnectFlag));
  if (const auto prefixes = arguments.value("--prefix")) options.prefixes = core::split(*prefixes, ',');
  if (arguments.operands().size() == 1) {
    const std::filesystem::path path = core::to_path(arguments.operand(0));
    std::error_code ignored;
    if (path.extension() != ".json" && !std::filesystem::is_directory(path, ignored)) {
      throw UsageError("merge needs two or more models, or the manifest of a partition");
    }
    if (!options.connections.empty() || !options.prefixes.empty())
      throw UsageError("--connect and --prefix do not go with a manifest");
    Partition partition = load_partition(path);
    if (!options.outputs.empty()) partition.outputs = options.outputs;
    output.write(merge(partition));
    return kSuccess;
  }
  std::vector<Model> models;
  for (const std::string& path : arguments.operands()) models.push_back(read_model(path));
  output.write(merge(std::move(models), options));
  return kSuccess;
}

}  // namespace

Command merge_command() {
  return {
      .name = "merge",
      .summary = "join models, or the parts of a partition, into one",
      .operands = "A [B...]",
      .flags =
          {
              kOutputFlag,
              kConnectFlag,
              {"--outputs", "OUTPUT,...", "keep these, and what they need (default: those that feed no input)"},
              {"--prefix", "A,B,...", "put these before the names in each model, so that none clash"},
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc merge resize.onnx classifier.onnx -o whole.onnx --connect resized=image",
              "onnxc merge tower.onnx tower.onnx -o siamese.onnx --prefix left_,right_",
              "onnxc merge parts/manifest.json -o whole.onnx",
          },
      .run = run_merge,
  };
}

}  // namespace onnxc::cli
