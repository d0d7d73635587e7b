// Parses a command line against a Command.
#include "cli/command.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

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

template <class Map, class Value>
void bind_once(Map& bound, const std::string& name, const Value& value, const Flag& flag) {
  if (bound.try_emplace(name, value).first->second != value) {
    throw UsageError(cat(flag.name, " gives ", quote(name), " two different values"));
  }
}

double parse_number(const std::string& text, std::string_view flag) {
  char* stop = nullptr;
  const double number = std::strtod(text.c_str(), &stop);
  if (text.empty() || *stop != '\0' || !std::isfinite(number)) {
    throw UsageError(cat(flag, " needs a number, not ", quote(text)));
  }
  return number;
}

}  // namespace

Arguments::Arguments(const Command& command, const std::vector<std::string>& words) : command_(command) {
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
  for (const Flag& flag : command.flags) {
    if (flag.is_required) required(flag.name);
  }
}

Arguments Arguments::with_operand(const std::string& operand) const {
  Arguments narrowed = *this;
  narrowed.operands_ = {operand};
  return narrowed;
}

Arguments Arguments::with_flag(std::string_view flag, const std::string& value) const {
  Arguments extended = *this;
  extended.values_[std::string(flag)].push_back(value);
  return extended;
}

std::vector<std::string> Arguments::values(std::string_view flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::optional<std::string> Arguments::value(std::string_view flag) const {
  const std::vector<std::string> all = values(flag);
  if (all.size() > 1) throw UsageError(cat(flag, " may be given only once"));
  if (!all.empty()) return all.front();
  for (const Flag& declared : command_.flags) {
    if (declared.name == flag && !declared.fallback.empty()) return std::string(declared.fallback);
  }
  return std::nullopt;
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

std::map<std::string, std::vector<int64_t>> Arguments::shapes(const Flag& flag) const {
  std::map<std::string, std::vector<int64_t>> shapes;
  for (const std::string& text : values(flag.name)) {
    const auto [name, dims] = split_named(text, ':', flag);
    std::vector<int64_t> shape;
    if (!dims.empty()) {
      for (const std::string& dim : core::split(dims, ',')) shape.push_back(parse_integer(dim, flag.name));
    }
    bind_once(shapes, name, shape, flag);
  }
  return shapes;
}

std::map<std::string, int64_t> Arguments::sizes(const Flag& flag) const {
  std::map<std::string, int64_t> sizes;
  for (const std::string& text : list(flag.name)) {
    const auto [name, size] = split_named(text, '=', flag);
    bind_once(sizes, name, parse_integer(size, flag.name), flag);
  }
  return sizes;
}

core::Json Arguments::typed_value(const Flag& flag) const {
  using core::Json;
  if (flag.value.empty()) return has(flag.name);
  if (flag.type == FlagType::texts) return Json::array_of(values(flag.name));
  if (flag.type == FlagType::list) return Json::array_of(list(flag.name));
  if (flag.type == FlagType::sizes) return Json::object_of(sizes(flag));
  if (flag.type == FlagType::shapes) {
    Json named = Json::object();
    for (const auto& [name, shape] : shapes(flag)) named.set(name, Json::array_of(shape));
    return named;
  }
  const std::optional<std::string> text = value(flag.name);
  if (!text) return {};
  if (flag.type == FlagType::integer) return parse_integer(*text, flag.name);
  if (flag.type == FlagType::number) return parse_number(*text, flag.name);
  return *text;
}

core::Json Arguments::to_json() const {
  core::Json all = core::Json::object();
  all.set("operands", core::Json::array_of(operands_));
  for (const Flag& flag : command_.flags) {
    std::string key(flag.name.substr(2));
    std::replace(key.begin(), key.end(), '-', '_');
    all.set(key, typed_value(flag));
  }
  return all;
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
