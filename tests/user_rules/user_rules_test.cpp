#include <gtest/gtest.h>

#include "onnxc/optimize.h"

namespace onnxc {
namespace {

TEST(UserRules, AConditionChoosesWhereARuleApplies) {
  const UserRule scale = parse_rules(R"(
    <domain: "pattern", opset_import: ["" : 17]> scale (x, s) => (y) { y = Mul (x, s) }
    <domain: "replacement", opset_import: ["acme" : 1]> scale (x, s) => (y) { y = acme.Scale (x, s) })")[0];
  const Model model = parse(R"(
    <ir_version: 8, opset_import: ["" : 17]>
    g (float[N] x) => (float[N] a, float[N] b) <float two = {2}, float three = {3}> {
      a = Mul (two, x)
      b = Mul (x, three)
    })");
  OptimizeOptions options;
  options.rules = {scale.when([](const Match& match) {
    const MatchedValue& factor = match.values.at("s");
    return factor.read_constant && factor.read_constant() == std::vector<double>{2};
  })};
  OptimizeReport report;
  const std::string text = optimize(model, options, &report).to_text();
  EXPECT_EQ(report.fired["scale"], 1);
  EXPECT_NE(text.find("a = acme.Scale (x, two)"), std::string::npos) << text;
  EXPECT_THROW(scale.when(nullptr), UsageError);
}

}  // namespace
}  // namespace onnxc
