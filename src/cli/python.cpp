// Finds and starts the Python that this program was installed with.
#include "cli/python.h"

#include "onnxc/error.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

std::vector<std::string> interpreter_candidates() {
  if (const std::string chosen = core::environment_variable("ONNXC_PYTHON"); !chosen.empty()) return {chosen};
  const std::filesystem::path folder = core::executable_path().parent_path();
  // Outside a virtual environment, Windows keeps the interpreter one level above the scripts.
  for (const char* name : {"python3", "python", "python.exe", "../python.exe"}) {
    std::error_code ignored;
    if (folder.empty() || !std::filesystem::is_regular_file(folder / name, ignored)) continue;
    return {core::from_path(folder / name)};
  }
  return {"python3", "python"};
}

}  // namespace

int run_python(std::string_view module, const core::Json& flags, bool output_to_stderr) {
  // Otherwise -m would import from the current folder, which may be someone else's download.
  core::set_environment_variable("PYTHONSAFEPATH", "1");
  const std::vector<std::string> interpreters = interpreter_candidates();
  for (const std::string& interpreter : interpreters) {
    const std::vector<std::string> line{interpreter, "-m", "onnxc._commands", core::cat(module),
                                        flags.to_compact_text()};
    const std::optional<int> status = core::run_process(line, output_to_stderr);
    if (!status) continue;
    if (*status < 0) throw Error(core::cat("the Python process was killed or crashed, with status ", *status));
    return *status;
  }
  throw Error(core::cat("this needs Python with the onnxc package, but ", core::quote(interpreters.front()),
                        " cannot be started; set ONNXC_PYTHON to an interpreter"));
}

}  // namespace onnxc::cli
