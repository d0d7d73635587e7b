// Makes the keywords of optimize() from the table in api/optimize_options.h.
#include "api/optimize_options.h"

#include "bindings/bindings.h"
#include "support/text.h"

namespace onnxc::bindings {
namespace {

using core::cat;
using core::OptionText;

// For each type of option, the keyword's annotation and default.
std::string declaration(bool member) { return cat("bool = ", member ? "True" : "False"); }
std::string declaration(const std::string& member) {
  return cat("str | os.PathLike[str]", member.empty() ? " | None = None" : cat(" = ", core::quote(member)));
}
std::string declaration(const std::vector<std::string>&) { return "collections.abc.Sequence[str] = ()"; }
std::string declaration(const std::vector<UserRule>&) { return "onnxc._user_rules.RuleSources = ()"; }
template <std::integral T>
std::string declaration(const std::optional<T>&) {
  return "int | None = None";
}
template <class Item>
std::string declaration(const std::map<std::string, Item>&) {
  const char* item = std::is_same_v<Item, std::string> ? "str"
                     : std::is_integral_v<Item>        ? "int"
                                                       : "collections.abc.Sequence[int]";
  return cat("collections.abc.Mapping[str, ", item, "] | None = None");
}

// The value in the form that nanobind converts to the member's type.
template <class Member>
nb::object normalized(const nb::object& value) {
  if constexpr (std::is_same_v<Member, std::string>) {
    return value.is_none() ? nb::str("") : nb::module_::import_("os").attr("fspath")(value);
  } else if constexpr (std::is_same_v<Member, std::vector<std::string>>) {
    return nb::module_::import_("onnxc._model").attr("name_list")(value);
  } else if constexpr (std::is_same_v<Member, std::vector<UserRule>>) {
    return nb::module_::import_("onnxc._user_rules").attr("native_rules")(value);
  } else if constexpr (requires { typename Member::mapped_type; }) {
    return value.is_none() ? nb::dict() : value;
  } else {
    return value;
  }
}

OptimizeOptions options_from_keywords(const nb::kwargs& keywords) {
  OptimizeOptions options;
  auto unread = nb::cast<std::map<std::string, nb::object>>(keywords);
  core::for_each_option(options, [&]<class Member>(Member& member, const OptionText& text) {
    const auto given = unread.extract(std::string(text.keyword));
    if (!given || nb::try_cast(normalized<Member>(given.mapped()), member)) return;
    throw nb::type_error(cat("optimize() cannot take ", text.keyword, '=', nb::repr(given.mapped()).c_str()).c_str());
  });
  if (unread.empty()) return options;
  throw nb::type_error(
      cat("optimize() got an unexpected keyword argument ", core::quote(unread.begin()->first)).c_str());
}

}  // namespace

void bind_optimize_options(nb::module_& module) {
  std::vector<std::vector<std::string>> keywords;
  std::string signature = "def optimize_options(*";
  OptimizeOptions defaults;
  core::for_each_option(defaults, [&](const auto& member, const OptionText& text) {
    signature += cat(", ", text.keyword, ": ", declaration(member));
    keywords.push_back(
        {cat(text.keyword), declaration(member), cat(text.python_help.empty() ? text.help : text.python_help)});
  });
  signature += ") -> OptimizeOptions";
  nb::class_<OptimizeOptions>(module, "OptimizeOptions");  // NOLINT(bugprone-unused-raii): it registers the type.
  module.def("optimize_options", options_from_keywords, nb::sig(signature.c_str()));
  module.def(
      "optimize_keywords", [keywords] { return keywords; }, "The name, declaration and help of each keyword.");
}

}  // namespace onnxc::bindings
