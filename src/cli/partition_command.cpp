// onnxc partition
#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "cli/console.h"
#include "cli/options.h"
#include "onnxc/partition.h"
#include "support/files.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// Names apart by commas or white space; '#' starts a comment.
std::vector<std::string> operators_in_file(const std::string& path) {
  std::vector<std::string> operators;
  std::string text = core::read_whole_file(path);
  if (text.find('\0') != std::string::npos) core::fail_on_file(path, "this is not text in UTF-8");
  if (text.starts_with(core::kByteOrderMark)) text.erase(0, core::kByteOrderMark.size());
  std::replace(text.begin(), text.end(), '\r', '\n');
  for (std::string line : core::split(text, '\n')) {
    line.resize(std::min(line.find('#'), line.size()));
    std::replace(line.begin(), line.end(), ',', ' ');
    std::istringstream words(line);
    for (std::string word; words >> word;) operators.push_back(word);
  }
  return operators;
}

SupportOptions support_options(const Arguments& arguments) {
  SupportOptions options{.operators = arguments.list("--supported"),
                         .min_nodes = arguments.integer("--min-nodes", 1).value_or(1)};
  for (const std::string& path : arguments.values("--supported-file")) {
    for (std::string& name : operators_in_file(path)) options.operators.push_back(std::move(name));
  }
  return options;
}

Balance balance_option(const Arguments& arguments) {
  const std::string word = arguments.value("--balance").value_or("bytes");
  if (word != "bytes" && word != "flops")
    throw UsageError(core::cat("--balance needs bytes or flops, not ", core::quote(word)));
  return word == "flops" ? Balance::flops : Balance::weight_bytes;
}

std::string partition_table(const Partition& partition) {
  using core::cat;
  std::vector<Row> parts{{"file", "target", "nodes", "weights", "MFLOP", "inputs", "outputs"}}, reasons;
  for (const Part& part : partition.parts) {
    parts.push_back({part.file, part.target, cat(part.nodes), core::format_bytes(part.weight_bytes),
                     cat(std::round(part.flops / 1e4) / 100), cat(part.inputs.size()), cat(part.outputs.size())});
  }
  std::map<std::string, int64_t> counts;
  for (const HostNode& kept : partition.host_nodes) ++counts[kept.reason];
  reasons.reserve(counts.size());
  for (const auto& [reason, count] : counts) reasons.push_back({cat(count), reason});
  return cat(format_table(parts, "llrrrrr"), reasons.empty() ? "" : "\nnodes on the host:\n",
             format_table(reasons, "rl", "  "));
}

int run_partition(const Arguments& arguments) {
  if (arguments.required("--output") == "-") throw UsageError("the parts need a folder, not a pipe");
  const Output output(arguments);
  for (const char* flag : {"--target", "--supported", "--supported-file", "--min-nodes"}) {
    arguments.forbid_together(flag, "--stages");
    arguments.forbid_together(flag, "--balance");
  }
  for (const char* flag : {"--supported", "--supported-file"}) arguments.forbid_together(flag, "--target");
  const std::optional<std::string> target = arguments.value("--target");
  const std::optional<int64_t> stages = arguments.integer("--stages", 1);
  if (!stages && !target && !arguments.has("--supported") && !arguments.has("--supported-file")) {
    throw UsageError("say how to divide: with --target, --supported, --supported-file or --stages");
  }
  const Balance balance = balance_option(arguments);
  const SupportOptions support = support_options(arguments);
  const Model model = read_model(arguments.operand(0));
  const Partition partition = stages   ? partition_into_stages(model, static_cast<int>(*stages), balance)
                              : target ? partition_for_target(model, *target, support.min_nodes)
                                       : partition_by_support(model, support);
  print_diagnostics(partition.warnings);
  for (const Part& part : partition.parts) print_diagnostics(part.model.warnings());
  partition.save(core::to_path(output.path()), output.save_options());
  print_out(arguments.has(kJsonFlag.name) ? partition.manifest() : partition_table(partition));
  return kSuccess;
}

}  // namespace

Command partition_command() {
  return {
      .name = "partition",
      .summary = "divide a model between an accelerator and its host, or into stages",
      .operands = "IN",
      .flags =
          {
              output_flag("DIR", "the folder for the parts and manifest.json"),
              {"--target", "TARGET", "the accelerator, as a built-in target or a target file"},
              {"--supported", "OP,...", "the operators that the accelerator runs"},
              {"--supported-file", "FILE", "the same, listed in a file"},
              {"--min-nodes", "N", "leave parts of fewer nodes on the host"},
              {"--stages", "N", "cut into N stages of about equal load"},
              {"--balance", "bytes|flops", "what the load is (default: the bytes of the weights)"},
              {"--external-data", "", "put each part's large tensors in a file beside it"},
              {"--embed", "", "put all tensors in the parts"},
              kJsonFlag,
          },
      .examples =
          {
              "onnxc partition model.onnx -o parts --supported Conv,Relu,Add --min-nodes 4",
              "onnxc partition llama.onnx -o stages --stages 2",
              "onnxc verify llama.onnx stages/manifest.json",
          },
      .run = run_partition,
  };
}

}  // namespace onnxc::cli
