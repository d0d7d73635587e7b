#include "target/target_file.h"

#include <algorithm>
#include <filesystem>

#include "onnxc/error.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using namespace std::string_view_literals;

constexpr int kTargetFormatVersion = 1;
constexpr int kLongestExtendsChain = 16;

struct EmbeddedFile {
  std::string_view name, text;
};
constexpr EmbeddedFile kEmbeddedFiles[] = {
#include "target/built_in_files.inc"  // Made from src/target/data by cmake/Targets.cmake.
};

// Each entry holds the evidence for it, or true; false removes an entry that the file inherits.
void read_switches(const Json* object, TargetSettings::Switches& switches) {
  if (!object) return;
  for (const std::string& name : object->keys()) {
    const Json& entry = object->at(name);
    switches[name] = entry.kind() == Json::Kind::boolean ? entry.as_bool() : !entry.as_string().empty();
  }
}

void read_settings(const Json& json, TargetSettings& settings) {
  if (const Json* member = json.find("title")) settings.title = member->as_string();
  if (const Json* member = json.find("runtime_version")) settings.runtime_version = member->as_string();
  if (const Json* member = json.find("opsets")) {
    for (const std::string& domain : member->keys())
      settings.opsets[domain == "ai.onnx" ? "" : domain] = read_opset_range(member->at(domain));
  }
  if (const Json* member = json.find("max_ir_version")) settings.max_ir_version = read_count(*member);
  if (const Json* member = json.find("max_rank")) settings.max_rank = read_count(*member);
  if (const Json* member = json.find("types")) settings.types = read_types(*member);
  if (const Json* member = json.find("except_types")) settings.types &= ~read_types(*member);
  if (const Json* member = json.find("tried_types")) settings.tried_types = read_types(*member);
  if (const Json* member = json.find("functions")) settings.functions = member->as_bool();
  if (const Json* member = json.find("custom_operators")) settings.custom_operators = member->as_bool();
  if (const Json* member = json.find("symbolic_shapes")) settings.symbolic_shapes = member->as_bool();
  if (const Json* member = json.find("static_shapes")) settings.static_shapes = member->as_bool();
  if (const Json* member = json.find("widens_float16")) settings.widens_float16 = member->as_bool();
  if (const Json* member = json.find("lists_all_operators")) settings.lists_all_operators = member->as_bool();
  if (const Json* member = json.find("was_run")) settings.was_run = member->as_bool();
  read_switches(json.find("avoids"), settings.avoids);
  read_switches(json.find("prefers"), settings.prefers);
  read_switches(json.find("faults"), settings.faults);
}

std::shared_ptr<TargetFile> new_target_file(std::string name, const Json& json,
                                            std::shared_ptr<const TargetFile> base) {
  auto file = std::make_shared<TargetFile>();
  file->name = std::move(name);
  if (base) file->settings = base->settings;
  file->base = std::move(base);
  read_settings(json, file->settings);
  return file;
}

std::shared_ptr<const TargetFile> read_embedded_file(const EmbeddedFile& embedded) {
  const size_t table = embedded.text.find(",\n  \"operators\": {\n");
  const bool has_table = table != std::string::npos;
  const std::string name(embedded.name);
  const Json json = parse_json(cat(embedded.text.substr(0, table), has_table ? "}" : ""), name);
  const Json* base = json.find("extends");
  const auto file = new_target_file(name, json, base ? built_in_target_file(base->as_string()) : nullptr);
  file->settings.has_operators = has_table;
  if (has_table) file->operators.read_lazily(embedded.text.substr(table));
  if (const Json* members = json.find("members")) {
    for (const Json& member : members->items()) file->settings.members.push_back(member.as_string());
  }
  return file;
}

// A misspelt name would otherwise be ignored without a word.
void require_known_switches(const Json* object, TargetSettings::Switches TargetSettings::*list) {
  if (!object) return;
  std::vector<std::string> known;
  for (const EmbeddedFile& embedded : kEmbeddedFiles) {
    for (const auto& entry : built_in_target_file(std::string(embedded.name))->settings.*list) {
      if (std::ranges::count(known, entry.first) == 0) known.push_back(entry.first);
    }
  }
  require_known_members(*object, known);
}

std::shared_ptr<const TargetFile> read_users_file(const std::string& path, int depth) {
  const Json json = parse_json(InputFile::open(path)->content(), path);
  if (json.at("version").as_int() != kTargetFormatVersion)
    json.at("version").fail(cat("this onnxc reads target files of version ", kTargetFormatVersion));
  require_known_members(json, {"version",         "title",          "comment",
                               "runtime_version", "extends",        "opsets",
                               "max_ir_version",  "max_rank",       "types",
                               "static_shapes",   "widens_float16", "lists_all_operators",
                               "was_run",         "avoids",         "prefers",
                               "faults",          "operators",      "except_types",
                               "tried_types",     "functions",      "custom_operators",
                               "symbolic_shapes"});
  require_known_switches(json.find("avoids"), &TargetSettings::avoids);
  require_known_switches(json.find("prefers"), &TargetSettings::prefers);
  require_known_switches(json.find("faults"), &TargetSettings::faults);

  std::shared_ptr<const TargetFile> base;
  if (const Json* extends = json.find("extends")) {
    if (depth == kLongestExtendsChain) extends->fail("the files extend each other in a circle");
    base = built_in_target_file(extends->as_string());
    if (!base)
      base = read_users_file(from_path(to_path(path).parent_path() / to_path(extends->as_string())), depth + 1);
    if (!base->settings.members.empty()) extends->fail("a group of runtimes cannot be extended; name one runtime");
  }
  const auto file = new_target_file(path, json, base);
  if (const Json* operators = base ? json.find("operators") : &json.at("operators")) {
    file->operators.read(*operators);
    file->settings.has_operators = true;
  }
  return file;
}

}  // namespace

const OperatorForms* TargetFile::find_operator(const std::string& operator_name) const {
  const OperatorForms* forms = operators.find(operator_name);
  return forms || !base ? forms : base->find_operator(operator_name);
}

std::shared_ptr<const TargetFile> built_in_target_file(const std::string& name) {
  static std::once_flag once[std::size(kEmbeddedFiles)];
  static std::shared_ptr<const TargetFile> files[std::size(kEmbeddedFiles)];
  for (size_t i = 0; i < std::size(kEmbeddedFiles); ++i) {
    if (kEmbeddedFiles[i].name != name) continue;
    std::call_once(once[i], [&] { files[i] = read_embedded_file(kEmbeddedFiles[i]); });
    return files[i];
  }
  return nullptr;
}

std::vector<std::string> built_in_target_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& embedded : kEmbeddedFiles) {
    if (embedded.name.find('/') == std::string::npos) names.emplace_back(embedded.name);
  }
  return names;
}

std::shared_ptr<const TargetFile> read_target_file(const std::string& name_or_path) {
  std::string name = name_or_path;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (auto file = built_in_target_file(name)) return file;
  std::error_code ignored;
  if (name.find_first_of("./\\") == std::string::npos &&
      !std::filesystem::is_regular_file(to_path(name_or_path), ignored)) {
    throw UsageError(cat("there is no target ", quote(name_or_path), "; give a target file or one of ",
                         join(built_in_target_names())));
  }
  return read_users_file(name_or_path, 0);
}

}  // namespace onnxc::core
