// The entry point: finds the subcommand, runs it, and turns exceptions into messages and exit codes.
#include <algorithm>
#include <new>
#include <string_view>
#include <utility>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/input_guard.h"
#include "cli/progress_line.h"
#include "cli/python.h"
#include "cli/reports.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

bool is_help_flag(const std::string& word) { return word == "--help" || word == "-h"; }

// Other words for a command's job, which are spelled too differently for suggest() to find it.
constexpr std::pair<std::string_view, std::string_view> kCommandSynonyms[] = {
    {"compare", "verify"}, {"inspect", "info"}, {"optimize", "opt"}, {"simplify", "opt"}, {"split", "partition"},
};

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> known;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    known.emplace_back(command.name);
  }
  for (const auto& [word, meant] : kCommandSynonyms) {
    if (word == name)
      throw UsageError(core::cat("unknown command ", core::quote(name), "; did you mean ", core::quote(meant), "?"));
  }
  const bool is_file = name.find_first_of("./") != std::string::npos;
  if (name.starts_with('-')) known = {"--help", "--version"};
  throw UsageError(core::cat(
      "unknown command ", core::quote(name),
      is_file ? core::cat("; to optimize a model: onnxc opt ", name, " -o OUT") : core::suggest(name, known)));
}

// Sets `topic` to the command line whose --help explains a wrong call.
int dispatch(std::vector<std::string> words, std::string& topic) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    print_err(general_help(commands));
    return kWrongCall;
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words[0] == "help" || is_help_flag(words[0])) {
    print_out(general_help(commands));
    return kSuccess;
  }
  if (words[0] == "--version") {
    print_out("onnxc " ONNXC_VERSION "\n");
    return kSuccess;
  }
  const Command& command = find_command(commands, words[0]);
  topic += core::cat(" ", command.name);
  words.erase(words.begin());
  const auto flags_end = std::find(words.begin(), words.end(), "--");
  if (std::any_of(words.begin(), flags_end, is_help_flag)) {
    print_out(command_help(command));
    return kSuccess;
  }
  for (const Flag& flag : command.flags) {
    if (!flag.answer || std::find(words.begin(), flags_end, flag.name) == flags_end) continue;
    print_out(flag.answer());
    return kSuccess;
  }
  ProgressLine progress;
  const Arguments arguments(command, command.translate ? command.translate(words) : words);
  require_output_is_no_input(arguments);
  return command.run ? command.run(arguments) : run_python(command.name, arguments.to_json());
}

// From the bare words, so that a call that cannot be parsed gets its error as JSON too.
bool wants_json_on_standard_output(const std::vector<std::string>& words) {
  const auto end = std::find(words.begin(), words.end(), "--");
  for (auto word = words.begin(); word != end; ++word) {
    const bool is_output = word != words.begin() && (word[-1] == "-o" || word[-1] == "--output");
    if (is_output && (*word == "-" || core::is_standard_output(*word))) return false;
  }
  return std::find(words.begin(), end, "--json") != end;
}

int run_and_report(const std::vector<std::string>& words) {
  std::string topic = "onnxc", advice;
  std::vector<Diagnostic> errors;
  try {
    return dispatch(words, topic);
  } catch (const UsageError& error) {
    errors = error.diagnostics();
    advice = core::cat("See '", topic, " --help'.\n");
  } catch (const Error& error) {
    errors = error.diagnostics();
  } catch (const std::bad_alloc&) {
    errors = {{.message = "out of memory"}};
  } catch (const std::exception& error) {
    errors = {{.message = core::cat("this is a bug in onnxc: ", error.what())}};
  }
  print_diagnostics(errors);
  print_err(advice);
  if (wants_json_on_standard_output(words)) {
    core::Json report = core::Json::object();
    std::fputs(add_failure(report, errors).to_text().c_str(), stdout);
  }
  return advice.empty() ? kFailure : kWrongCall;
}

}  // namespace
}  // namespace onnxc::cli

int main(int argc, char** argv) { return onnxc::cli::run_and_report(onnxc::core::start_process(argc, argv)); }
