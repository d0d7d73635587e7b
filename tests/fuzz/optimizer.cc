// libFuzzer target: the checker and the optimizer, behind either reader.
#include "check/check.h"
#include "properties.h"
#include "pipeline/optimize.h"

namespace onnxc::fuzz {
namespace {

// By the input's length, so that a model stays a valid input and a finding needs nothing else to repeat it.
OptimizeOptions options_for(const std::string& input) {
  switch (input.size() % 8) {
    case 0:
      return {.exact = true, .keep_functions = true};
    case 1:
      return {.opset = 23, .assume_nonempty = true};
    case 2:
      return {.opset = 11, .explain = true};
    default:
      return {};
  }
}

void check_and_optimize(const std::string& input) {
  const auto read = input.starts_with('<') || input.starts_with('#') ? core::read_text : core::read_binary;
  const core::Loaded loaded = read(input, kModelPath, core::OnFault::report);
  core::check_strictly(loaded);
  if (!loaded.diagnostics.empty()) return;
  core::require_runnable(*loaded.model);
  OptimizeReport report;
  core::run_optimizer(*loaded.model, options_for(input), report);
  const std::string written = core::serialize(*loaded.model);
  try {
    core::read_binary(written, kModelPath);
  } catch (const Error& error) {
    require(false, std::string("the optimized model does not load: ") + error.what());
  }
}

}  // namespace
}  // namespace onnxc::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(data, data + size);
  try {
    onnxc::fuzz::check_and_optimize(input);
  } catch (const onnxc::Error& error) {
    // A refusal is an answer, unless it admits to a bug. It may also quote an input that holds the words.
    const std::string_view message = error.what(), admission = "bug in onnxc";
    onnxc::fuzz::require(message.find(admission) == std::string::npos || input.find(admission) != std::string::npos,
                         error.what());
  }
  return 0;
}
