// Choices: rewrites that are faster on some runtimes, machines or sizes only, and the file in which `opt --tune`
// records which of them won. docs/speed.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "support/json.h"

namespace onnxc::core {

// Whether a rule expects its rewrite to save time at one site, judging by the sizes that it can see.
enum class Gain : uint8_t {
  unlikely,  // Applied only under --prefer.
  possible,  // Worth measuring.
  likely,    // Applied if the target prefers the rule.
};

// Whether to apply a rule, by its name and the site.
using ChoiceTable = std::map<std::pair<std::string, std::string>, bool>;

// A list of objects with the members "rule", "site" and "apply".
ChoiceTable read_choice_list(const Json& list);
Json to_json(const ChoiceTable& table);

// Throws Error, placed in the file, if it is malformed or of a newer version.
ChoiceTable read_choices(const std::string& path);

}  // namespace onnxc::core
