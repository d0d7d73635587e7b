// Inference on wrong declarations, here so that the sanitizers see it.
#include "onnxc/infer.h"

#include <gtest/gtest.h>

namespace onnxc {
namespace {

TEST(Infer, ALoopThatRunsIgnoresTheDeclaredRankOfItsRows) {
  const std::string text = infer(parse(R"(
    <ir_version: 8, opset_import: ["" : 17]>
    g (float[2,3,4] x) => (float[?,?,?,?] y) <int64 trips = {5}> {
      y = Loop (trips, "") <body = step (int64 i, bool go) => (bool again, float[2] row) {
        again = Identity (go)
        row = Relu (x)
      }>
    })"))
                               .to_text();
  EXPECT_NE(text.find("float[5,2,3,4] y"), std::string::npos) << text;
}

}  // namespace
}  // namespace onnxc
