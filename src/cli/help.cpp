// Makes --help from the table of commands.
#include "cli/help.h"

#include "cli/console.h"
#include "support/text.h"

namespace onnxc::cli {

using core::cat;

std::string general_help(const std::vector<Command>& commands) {
  std::vector<Row> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) rows.push_back({cat(command.name), cat(command.summary)});
  return cat("onnxc writes, checks, optimizes and cuts ONNX models.\n\n",
             "usage: onnxc COMMAND [arguments]\n       onnxc --version\n\ncommands:\n", format_table(rows, "ll", "  "),
             "\nModels are binary, or text if the name ends in .onnxtxt; - is a pipe.\n",
             "'onnxc COMMAND --help' gives a command's options and examples.\n");
}

std::string command_help(const Command& command) {
  std::vector<Row> rows;
  rows.reserve(command.flags.size() + 1);
  for (const Flag& flag : command.flags) {
    rows.push_back({cat(flag.alias, flag.alias.empty() ? "" : ", ", flag.name, " ", flag.value),
                    cat(flag.help, flag.fallback.empty() ? "" : cat(" (default ", flag.fallback, ")"))});
  }
  rows.push_back({"-h, --help", "show this help"});
  return cat("onnxc ", command.name, ": ", command.summary, "\n\nexamples:\n  ", core::join(command.examples, "\n  "),
             "\n\nusage: onnxc ", command.name, command.operands.empty() ? "" : " ", command.operands,
             " [options]\n\noptions:\n", format_table(rows, "ll", "  "));
}

}  // namespace onnxc::cli
