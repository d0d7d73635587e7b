#include "pass/choices.h"

#include "support/files.h"
#include "support/text.h"

namespace onnxc::core {

ChoiceTable read_choices(const std::string& path) {
  constexpr int64_t kVersion = 1;
  const Json file = parse_json(read_whole_file(path), path);
  const Json& version = file.at("version");
  if (version.as_int() != kVersion) {
    version.fail(cat("this onnxc reads version ", kVersion, " of a file of choices, not ", version.as_int(),
                     "; make it again with 'onnxc opt --tune'"));
  }
  return read_choice_list(file.at("choices"));
}

Json to_json(const ChoiceTable& table) {
  Json list = Json::array();
  for (const auto& [key, apply] : table) {
    Json choice = Json::object();
    list.push(std::move(choice.set("rule", key.first).set("site", key.second).set("apply", apply)));
  }
  return list;
}

ChoiceTable read_choice_list(const Json& list) {
  ChoiceTable table;
  for (const Json& choice : list.items()) {
    const std::pair key(choice.at("rule").as_string(), choice.at("site").as_string());
    if (!table.emplace(key, choice.at("apply").as_bool()).second) {
      choice.fail(cat("there is already a choice for ", quote(key.first), " at ", quote(key.second)));
    }
  }
  return table;
}

}  // namespace onnxc::core
