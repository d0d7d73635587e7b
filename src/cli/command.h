// Command: a subcommand described as data, from which its parser and its help are made.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/json.h"

namespace onnxc::cli {

// A bad model is an Error (exit 1) and a wrong call a UsageError (exit 2); main() prints both.
constexpr int kSuccess = 0, kFailure = 1, kWrongCall = 2;

// How a flag's value is parsed for Python, and what Python gets. A switch is always a bool.
enum class FlagType : uint8_t {
  text,     // str, or None if the flag is absent.
  integer,  // int of at least 0, or None.
  number,   // float, or None.
  texts,    // list[str]: the flag may be repeated.
  list,     // list[str]: the same, and each value is split at its commas.
  shapes,   // dict[str, list[int]], from NAME:D0,D1,...
  sizes,    // dict[str, int], from NAME=SIZE,...
};

struct Flag {
  std::string_view name;   // "--output"
  std::string_view value;  // "OUT"; empty for a switch.
  std::string_view help;
  FlagType type = FlagType::text;
  std::string_view fallback;  // The default, as a user would type it. The help shows it.
  std::string_view alias;     // "-o"
  bool is_required = false;
  std::string (*answer)() = nullptr;  // For a switch that, like --help, prints this instead of running the command.
  bool may_replace_operand = false;   // Of --output: the command makes a new form of its operand.
};

class Arguments;

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view operands;  // "IN [OTHER]". The last may end in "..." to take any number.
  std::vector<Flag> flags;
  std::vector<std::string_view> examples;  // Whole command lines.
  int (*run)(const Arguments&) = nullptr;  // If null, python/onnxc/_commands/NAME.py runs the command.
  // Rewrites the words before they are parsed, for flags that other tools spell differently.
  std::vector<std::string> (*translate)(const std::vector<std::string>&) = nullptr;
};

// A command line that has been checked against a Command. Flags are asked for by their long name.
class Arguments {
 public:
  // Takes `--flag value`, `--flag=value`, and operands anywhere; after `--` every word is an operand.
  Arguments(const Command& command, const std::vector<std::string>& words);

  const std::vector<std::string>& operands() const { return operands_; }
  const std::string& operand(size_t index) const { return operands_.at(index); }
  // The same flags, for one of many operands.
  Arguments with_operand(const std::string& operand) const;
  // The same, with one more flag.
  Arguments with_flag(std::string_view flag, const std::string& value) const;
  const Command& command() const { return command_; }

  bool has(std::string_view flag) const { return values_.contains(flag); }
  // Of a flag that may be given once; its default if it was not.
  std::optional<std::string> value(std::string_view flag) const;
  std::string required(std::string_view flag) const;
  std::optional<int64_t> integer(std::string_view flag, int64_t least = 0, int64_t most = INT32_MAX) const;
  // Of a flag that may be repeated.
  std::vector<std::string> values(std::string_view flag) const;
  // The same, each split at its commas. "\," is a comma inside a name.
  std::vector<std::string> list(std::string_view flag) const;
  std::map<std::string, std::vector<int64_t>> shapes(const Flag& flag) const;
  std::map<std::string, int64_t> sizes(const Flag& flag) const;
  // Throws if both were given.
  void forbid_together(std::string_view a, std::string_view b) const;

  // What Python is handed: "operands", and every flag of the command by its type. "--keep-float" is "keep_float".
  core::Json to_json() const;

 private:
  core::Json typed_value(const Flag& flag) const;

  const Command& command_;
  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

// `flag` is for messages.
int64_t parse_integer(std::string_view text, std::string_view flag, int64_t least = 0, int64_t most = INT64_MAX);
// Splits "NAME:rest" at the last `separator`, as names may hold one too.
std::pair<std::string, std::string> split_named(std::string_view text, char separator, const Flag& flag);

#define ONNXC_COMMAND(name) Command name##_command();
#include "cli/commands.inc"
#undef ONNXC_COMMAND

std::vector<Command> all_commands();

}  // namespace onnxc::cli
