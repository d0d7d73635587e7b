// Runs the optimizer over a folder of models, so that the sanitizers see every rule at work.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>

#include "onnxc/error.h"
#include "onnxc/optimize.h"

namespace onnxc {
namespace {

// `make sanitize` fills the folder with the rules' examples, the golden cases and random models.
TEST(Rules, EachFiresOnSomeModel) {
  const char* folder = std::getenv("ONNXC_TEST_MODELS");
  if (!folder) GTEST_SKIP() << "ONNXC_TEST_MODELS is not set";
  std::set<std::string> idle;
  for (const RuleInfo& rule : rules()) idle.insert(rule.name);
  OptimizeOptions options;
  options.target = "onnxruntime";  // It has operators that only some rules make.
  options.prefer.assign(idle.begin(), idle.end());
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    OptimizeReport report;
    try {
      optimize(load(file.path()), options, &report);
      for (const auto& [name, count] : report.fired) idle.erase(name);
    } catch (const Error& error) {
      // Some of the models are invalid on purpose.
      EXPECT_EQ(std::string(error.what()).find("a bug in onnxc"), std::string::npos) << file.path();
    }
  }
  EXPECT_EQ(idle, std::set<std::string>());
}

}  // namespace
}  // namespace onnxc
