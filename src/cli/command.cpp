// Parses a command line against a Command.
#include "cli/command.h"

#include <algorithm>
#include <charconv>

#include "onnxc/error.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using core::cat;
using core::quote;

const Flag& find_flag(const Command& command, std::string_view name) {
  std::vector<std::string> known;
  for (const Flag& flag : command.flags) {
    if (flag.name == name || flag.alias == name) return flag;
    known.emplace_back(flag.name);
  }
  throw UsageError(cat("unknown option ", quote(name), core::suggest(name, known)));
}

void check_operand_count(const Command& command, const std::vector<std::string>& given) {
  std::vector<std::string> names;
  if (!command.operands.empty()) names = core::split(command.operands, ' ');
  if (given.size() < names.size() && !names[given.size()].starts_with('[')) {
    throw UsageError(cat("the argument ", names[given.size()], " is missing"));
  }
  if (given.size() > names.size() && command.operands.find("...") == std::string_view::npos) {
    throw UsageError(cat("unexpected argument ", quote(given[names.size()])));
  }
}

}  // namespace

Arguments::Arguments(const Command& command, const std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      operands_.insert(operands_.end(), word + 1, words.end());
      break;
    }
    if (*word == "-" || !word->starts_with('-')) {
      operands_.push_back(*word);
      continue;
    }
    const size_t equals = word->find('=');
    const Flag& flag = find_flag(command, word->substr(0, equals));
    std::string value;
    if (equals != std::string::npos) {
      if (flag.value.empty()) throw UsageError(cat(flag.name, " takes no value"));
      value = word->substr(equals + 1);
    } else if (!flag.value.empty()) {
      if (++word == words.end() || word->starts_with("--")) throw UsageError(cat(flag.name, " needs ", flag.value));
      value = *word;
    }
    values_[std::string(flag.name)].push_back(std::move(value));
  }
  check_operand_count(command, operands_);
}

std::vector<std::string> Arguments::values(std::string_view flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::optional<std::string> Arguments::value(std::string_view flag) const {
  const std::vector<std::string> all = values(flag);
  if (all.size() > 1) throw UsageError(cat(flag, " may be given only once"));
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::string Arguments::required(std::string_view flag) const {
  const std::optional<std::string> given = value(flag);
  if (!given) throw UsageError(cat(flag, " is required"));
  return *given;
}

std::optional<int64_t> Arguments::integer(std::string_view flag, int64_t least, int64_t most) const {
  const std::optional<std::string> text = value(flag);
  return text ? std::optional(parse_integer(*text, flag, least, most)) : std::nullopt;
}

std::vector<std::string> Arguments::list(std::string_view flag) const {
  std::vector<std::string> items;
  for (const std::string& text : values(flag)) {
    items.emplace_back();
    for (const char c : text) {
      if (c != ',') {
        items.back() += c;
      } else if (items.back().ends_with('\\')) {
        items.back().back() = c;
      } else {
        items.emplace_back();
      }
    }
  }
  if (std::find(items.begin(), items.end(), "") != items.end()) throw UsageError(cat(flag, " has an empty item"));
  return items;
}

void Arguments::forbid_together(std::string_view a, std::string_view b) const {
  if (has(a) && has(b)) throw UsageError(cat(a, " and ", b, " cannot be used together"));
}

int64_t parse_integer(std::string_view text, std::string_view flag, int64_t least, int64_t most) {
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || stop != text.data() + text.size()) {
    throw UsageError(cat(flag, " needs a whole number, not ", quote(text)));
  }
  if (error != std::errc() || number > most) throw UsageError(cat(flag, ": ", text, " is out of range"));
  if (number < least) throw UsageError(cat(flag, " needs a number of at least ", least, ", not ", text));
  return number;
}

std::pair<std::string, std::string> split_named(std::string_view text, char separator, const Flag& flag) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos || at == 0) {
    throw UsageError(cat(flag.name, " needs ", flag.value, ", not ", quote(text)));
  }
  return {std::string(text.substr(0, at)), std::string(text.substr(at + 1))};
}

std::vector<Command> all_commands() {
  return {
#define ONNXC_COMMAND(name) name##_command(),
#include "cli/commands.inc"
#undef ONNXC_COMMAND
  };
}

}  // namespace onnxc::cli
