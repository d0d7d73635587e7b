// Lists what a command line reads, and compares it with the output.
#include "cli/input_guard.h"

#include "cli/options.h"
#include "format/data_readers.h"
#include "onnxc/partition.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// The data files of a model, or the parts of a partition with theirs.
std::vector<std::string> files_needed_by(const std::string& operand) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(core::to_path(operand), ignored);
  if (!is_folder && core::extension_of(operand) != ".json") return core::data_files_of(operand);
  const std::string folder = is_folder ? operand + '/' : core::folder_of(operand);
  std::vector<std::string> files;
  try {
    for (const Part& part : load_partition(core::to_path(operand)).parts) {
      files.push_back(folder + part.file);
      for (std::string& data : core::data_files_of(folder + part.file)) files.push_back(std::move(data));
    }
  } catch (const Error&) {
    return {};  // It is no partition, or the command will say what is wrong with it.
  }
  if (is_folder) files.push_back(folder + "manifest.json");
  return files;
}

// A flag names a file as FILE, or as NAME=@FILE.
std::vector<std::string> files_named_by_flags(const Arguments& arguments) {
  std::vector<std::string> files;
  for (const Flag& flag : arguments.command().flags) {
    if (flag.name == kOutputFlag.name) continue;
    for (const std::string& value : arguments.values(flag.name)) {
      if (flag.value.find("FILE") != std::string_view::npos || flag.name == kTargetFlag.name) files.push_back(value);
      if (const size_t at = value.find("=@"); at != std::string::npos) files.push_back(value.substr(at + 2));
    }
  }
  return files;
}

}  // namespace

void require_not_an_input(const Arguments& arguments, const std::string& output, bool may_replace_operand) {
  std::error_code ignored;
  if (output == "-" || !std::filesystem::is_regular_file(core::to_path(output), ignored)) return;
  std::vector<std::string> inputs = files_named_by_flags(arguments);
  // A transform's own data files are guarded when it saves.
  for (const std::string& operand : may_replace_operand ? std::vector<std::string>() : arguments.operands()) {
    inputs.push_back(operand);
    for (std::string& needed : files_needed_by(operand)) inputs.push_back(std::move(needed));
  }
  for (const std::string& input : inputs) {
    if (!core::same_file(input, output)) continue;
    throw UsageError(core::cat("the output would replace ", core::quote(output), ", which this command reads"));
  }
}

void require_output_is_no_input(const Arguments& arguments) {
  for (const Flag& flag : arguments.command().flags) {
    if (flag.name != kOutputFlag.name || !arguments.has(flag.name)) continue;
    require_not_an_input(arguments, arguments.required(flag.name), flag.may_replace_operand);
  }
}

}  // namespace onnxc::cli
