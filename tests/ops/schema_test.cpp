// Look-ups in the schema tables.
#include "ops/schema.h"

#include <gtest/gtest.h>

namespace onnxc::core {
namespace {

TEST(Schema, FindsTheNewestVersionNotAboveTheOpset) {
  EXPECT_EQ(find_schema(Op::Softmax, 12)->since, 11);
  EXPECT_EQ(find_schema(Op::Softmax, 13)->since, 13);
  EXPECT_EQ(find_schema(Op::Gelu, 19), nullptr);
  EXPECT_EQ(find_schema(Op::Other, 19), nullptr);
  EXPECT_TRUE(find_schema(Op::Upsample, 10)->deprecated);
  for (int op = static_cast<int>(Op::Return) + 1; op < kOpCount; ++op) {
    ASSERT_FALSE(schema_versions(static_cast<Op>(op)).empty());
    for (const Schema& schema : schema_versions(static_cast<Op>(op))) EXPECT_EQ(static_cast<int>(schema.op), op);
  }
}

TEST(Schema, DescribesParametersAndDefaults) {
  EXPECT_EQ(find_schema(Op::Concat, 13)->input(5)->name, "inputs");
  EXPECT_EQ(find_schema(Op::Relu, 13)->input(1), nullptr);
  EXPECT_FALSE(find_schema(Op::Relu, 13)->accepts_input(0, ElemType::int32));
  EXPECT_TRUE(find_schema(Op::Relu, 14)->accepts_input(0, ElemType::int32));
  EXPECT_EQ(find_schema(Op::Softmax, 11)->default_attribute("axis")->integer(), 1);
  EXPECT_EQ(find_schema(Op::Softmax, 13)->default_attribute("axis")->integer(), -1);
  EXPECT_EQ(find_schema(Op::MeanVarianceNormalization, 13)->default_attribute("axes")->integers(), (Ints{0, 2, 3}));
  EXPECT_EQ(find_schema(Op::Transpose, 13)->default_attribute("perm"), nullptr);
}

TEST(Schema, KnowsTheReleases) {
  EXPECT_EQ(ir_version_for_opset("", 13), 7);
  EXPECT_EQ(ir_version_for_opset("ai.onnx.ml", 3), 8);
  EXPECT_EQ(newest_opset("com.example"), 0);
}

}  // namespace
}  // namespace onnxc::core
