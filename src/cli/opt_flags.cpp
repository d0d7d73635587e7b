// How each type of option is written on the command line.
#include "cli/opt_flags.h"

#include <type_traits>

#include "api/optimize_options.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using ShapesByName = std::map<std::string, std::vector<int64_t>>;
using SizesByName = std::map<std::string, int64_t>;

template <class Member>
Flag flag_for(const core::OptionText& text) {
  FlagType type = FlagType::texts;
  if (std::is_same_v<Member, std::string>) type = FlagType::text;
  if (std::is_same_v<Member, std::optional<int>> || std::is_same_v<Member, std::optional<int64_t>>)
    type = FlagType::integer;
  if (std::is_same_v<Member, std::vector<std::string>>) type = FlagType::list;
  if (std::is_same_v<Member, ShapesByName>) type = FlagType::shapes;
  if (std::is_same_v<Member, SizesByName>) type = FlagType::sizes;
  return {text.flag, text.value, text.help, type};
}

// Each is called only if the flag was given.
struct OptionReader {
  const Arguments& arguments;
  const Flag& flag;

  void read(bool& member) const { member = !member; }
  void read(std::string& member) const { member = arguments.required(flag.name); }
  void read(std::optional<int>& member) const { member = static_cast<int>(*arguments.integer(flag.name, 1)); }
  void read(std::optional<int64_t>& member) const { member = arguments.integer(flag.name, 0, INT64_MAX); }
  void read(std::vector<std::string>& member) const { member = arguments.list(flag.name); }
  void read(ShapesByName& member) const { member = arguments.shapes(flag); }
  void read(SizesByName& member) const { member = arguments.sizes(flag); }
  void read(std::map<std::string, std::string>& member) const {
    for (const std::string& text : arguments.values(flag.name)) {
      if (!member.insert(split_named(text, ':', flag)).second)
        throw UsageError(core::cat(flag.name, " names one value twice"));
    }
  }
  void read(std::vector<UserRule>& member) const {
    for (const std::string& path : arguments.values(flag.name)) {
      for (UserRule& rule : load_rules(core::to_path(path))) member.push_back(std::move(rule));
    }
  }
};

}  // namespace

std::vector<Flag> optimizer_flags() {
  std::vector<Flag> flags;
  static OptimizeOptions defaults;
  core::for_each_option(defaults, [&]<class Member>(const Member& member, const core::OptionText& text) {
    flags.push_back(flag_for<Member>(text));
    if constexpr (std::is_same_v<Member, std::string>) flags.back().fallback = member;
  });
  return flags;
}

OptimizeOptions optimize_options(const Arguments& arguments) {
  OptimizeOptions options;
  core::for_each_option(options, [&]<class Member>(Member& member, const core::OptionText& text) {
    if (arguments.has(text.flag)) OptionReader{arguments, flag_for<Member>(text)}.read(member);
  });
  return options;
}

}  // namespace onnxc::cli
