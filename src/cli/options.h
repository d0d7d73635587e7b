// The flags and operands that several subcommands share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/command.h"
#include "onnxc/inputs.h"
#include "onnxc/model.h"

namespace onnxc::cli {

// An output that is refused if it is one of the command's inputs.
constexpr Flag output_flag(std::string_view value, std::string_view help, bool is_required = false) {
  return {.name = "--output", .value = value, .help = help, .alias = "-o", .is_required = is_required};
}

// For a model that is no new form of the input: a piece of it, or one made from another kind of file.
constexpr Flag kNewModelFlag = output_flag("OUT", "the file to write: text if it ends in .onnxtxt; - for a pipe", true);
// For a transform, which may work in place.
constexpr Flag kOutputFlag{
    .name = "--output", .value = "OUT", .help = kNewModelFlag.help, .alias = "-o", .may_replace_operand = true};
constexpr Flag kExternalDataFlag{"--external-data", "", "put large tensors in OUT.data"};
constexpr Flag kEmbedFlag{"--embed", "", "put all tensors in OUT"};
constexpr Flag kNoCheckFlag{"--no-check", "", "do not check the model first"};
constexpr Flag kTargetFlag{"--target", "TARGET", "where it will run: portable, a runtime's name or a target file",
                           FlagType::text, "portable"};
constexpr Flag kAssumeNonemptyFlag{"--assume-nonempty", "", "promise that no dimension of an input is 0"};
constexpr Flag kExpandFlag{"--expand", "OP,...", "write these standard operators out in simpler ones", FlagType::list};
constexpr Flag kJsonFlag{"--json", "", "report as JSON"};
constexpr Flag kInputFlag{"--input", "NAME:D0,D1,...", "fix the shape of an input (repeatable)", FlagType::shapes};
constexpr Flag kDimFlag{"--dim", "NAME=SIZE", "fix a named dimension everywhere (repeatable)", FlagType::sizes};

// From --input and --dim.
InputSizes input_sizes(const Arguments& arguments);

// The operand "-".
std::string read_piped_bytes();

// Loads a file, or either form from standard input for "-", and prints the warnings. If `piped_bytes` is given, it is
// set to the number of bytes that came through the pipe.
Model read_model(const std::string& path, int64_t* piped_bytes = nullptr);

// Where a command's model goes. Make it before the work, so that a wrong call fails at once.
class Output {
 public:
  // From -o, --external-data and --embed.
  explicit Output(const Arguments& arguments);
  Output(const Arguments& arguments, std::string path);

  const std::string& path() const { return path_; }
  bool is_pipe() const { return path_ == "-"; }
  // Also true for a name of standard output, such as /dev/stdout.
  bool takes_standard_output() const;
  const SaveOptions& save_options() const { return options_; }
  // Also prints those of the model's warnings that read_model() has not. Returns the size of what was written, without
  // its data file.
  int64_t write(const Model& model) const;
  // Prints to standard output, or to standard error if the model goes there.
  void report(std::string_view text) const;

 private:
  std::string path_;
  SaveOptions options_;
};

// 0 for what is not a regular file.
int64_t file_bytes(const std::string& path);

}  // namespace onnxc::cli
