// Collects the reports on many models into one.
#include "cli/reports.h"

#include <new>

#include "cli/console.h"
#include "cli/options.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using core::Json;

bool run_task_safely(const ModelTask& task, const std::string& path, Json* json) {
  std::vector<Diagnostic> errors;
  try {
    return task(path, json);
  } catch (const Error& error) {
    errors = error.diagnostics();
  } catch (const std::bad_alloc&) {
    errors = {{.message = "out of memory"}};
  }
  for (Diagnostic& error : errors) {
    if (error.file.empty()) error.file = path;
  }
  print_diagnostics(errors);
  if (json) add_failure(*json, errors);
  return false;
}

}  // namespace

Json diagnostics_as_json(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& found : diagnostics) {
    Json entry = Json::object();
    entry.set("message", found.message).set("file", found.file).set("line", found.line).set("column", found.column);
    entry.set("path", found.path).set("excerpt", found.excerpt).set("notes", Json::array_of(found.notes));
    list.push(std::move(entry));
  }
  return list;
}

void add_members(Json& report, const Json& more) {
  for (const std::string& key : more.keys()) report.set(key, more.at(key));
}

Json& add_failure(Json& report, const std::vector<Diagnostic>& errors) {
  return report.set("ok", false).set("errors", diagnostics_as_json(errors));
}

int run_on_one(const Arguments& arguments, const ModelTask& task) {
  Json json = Json::object();
  const bool wants_json = arguments.has(kJsonFlag.name);
  const bool ok = task(arguments.operand(0), wants_json ? &json : nullptr);
  if (wants_json) print_out(json.to_text());
  return ok ? kSuccess : kFailure;
}

int run_on_each(const Arguments& arguments, std::string_view done, const ModelTask& task) {
  const bool wants_json = arguments.has(kJsonFlag.name);
  Json models = Json::array();
  std::vector<std::string> failed;
  for (const std::string& path : arguments.operands()) {
    Json json = Json::object().set("file", path);
    const bool ok = run_task_safely(task, path, wants_json ? &json : nullptr);
    if (!ok) failed.push_back(printable(path));
    if (!json.find("ok")) json.set("ok", ok);
    models.push(std::move(json));
  }
  const int64_t count = std::ssize(arguments.operands()), passed = count - std::ssize(failed);
  if (wants_json) {
    Json all = Json::object().set("ok", failed.empty()).set("passed", passed).set("failed", failed.size());
    print_out(all.set("models", std::move(models)).to_text());
  } else {
    print_out(core::cat(passed, " of ", core::counted(count, "model"), ' ', done,
                        failed.empty() ? "" : "; failed: ", core::join(failed), '\n'));
  }
  return failed.empty() ? kSuccess : kFailure;
}

}  // namespace onnxc::cli
