// What the builder's C++ spelling adds to the logic that the Python tests cover.
#include "onnxc/builder.h"

#include <gtest/gtest.h>

#include "onnxc/steps.h"

namespace onnxc::builder {
namespace {

std::string type_of(const Value& value) { return value.type().to_string(); }

testing::AssertionResult fails_with(const std::string& words, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return testing::AssertionResult(std::string(error.what()).find(words) != std::string::npos) << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

TEST(Builder, LiteralsListsAndNamedArguments) {
  const Builder model;
  const Value x = model.input("x", "double[N,2]");
  EXPECT_EQ(type_of(1 - x * 0.5F >= -x), "bool[N,2]");
  EXPECT_EQ(type_of(op::MatMul(x, {{1, 2, 3}, {4, 5, 6.5}})), "double[N,3]");
  EXPECT_EQ(type_of(op::Reshape(x, {op::Shape(x)[0], 2, 1})), "double[N,2,1]");
  EXPECT_EQ(type_of(op::Concat(Values{x, x, x}, "axis"_a = 1)), "double[N,6]");
  EXPECT_EQ(type_of(op::Cast(x, "to"_a = DType::int8)), "int8[N,2]");
  EXPECT_EQ(type_of(op::Unsqueeze(x, std::vector<size_t>{0})), "double[1,N,2]");
  EXPECT_EQ(type_of(op::Pad(x, {0, 1, 0, 1}, "mode"_a = "edge")), "double[N,4]");
  EXPECT_EQ(type_of(op::ml::Scaler(x, "offset"_a = {0}, "scale"_a = {2})), "float[N,2]");
  EXPECT_FALSE(op::Clip(x, {}, 1).operands()[1].has_value());
  EXPECT_EQ(op::TopK(x, {1}).size(), 2U);
  EXPECT_EQ(model.call(op::Dropout, {x}, 2).size(), 2U);
  EXPECT_EQ(type_of(model.call(op::Range, {0, 6, 2})[0]), "int64[3]");
}

TEST(Builder, Tensors) {
  const Builder model;
  const std::vector<float> elements{1, 2, 3, 4};
  const auto bytes = std::as_bytes(std::span(elements));
  EXPECT_EQ(type_of(model.constant(Tensor::from_bytes(DType::float32, {2, 2}, bytes))), "float[2,2]");
  EXPECT_EQ(type_of(model.constant(Tensor::from_strings({}, {"one"}))), "string");
  EXPECT_EQ(type_of(model.constant({1, 2}, DType::float16)), "float16[2]");
  EXPECT_TRUE(fails_with("needs 32 bytes, not 16", [&] { Tensor::from_bytes(DType::float64, {4}, bytes); }));
  EXPECT_TRUE(fails_with("needs 3 elements, not 1", [] { Tensor::from_reals(DType::float32, {3}, {1}); }));
  EXPECT_TRUE(fails_with("cannot hold", [] { Tensor::from_integers(DType::int8, {1}, {200}); }));
}

TEST(Builder, Lambdas) {
  const Builder model;
  const Value x = model.input("x", "float[T,3]"), flag = model.input("flag", "bool");
  const Values chosen = op::If(
      flag, "then_branch"_a = [&] { return x[0][0]; }, "else_branch"_a = [] { return 1; });
  EXPECT_EQ(type_of(chosen[0]), "float");
  const auto running_sum = [](const Values& inputs) { return Values(2, inputs[0] + inputs[1]); };
  const Values scanned = op::Scan(x[0], x, "num_scan_inputs"_a = 1, "body"_a = running_sum);
  EXPECT_EQ(type_of(scanned[1]), "float[T,3]");
  const Function shifted("local", "shifted", [&](const Value& y) { return y + chosen[0]; });
  model.output("y", shifted(shifted(scanned[1])[0])[0]);
  const Value called = Builder(model.build())["y"];
  EXPECT_EQ(called.op_type(), "shifted");
  EXPECT_EQ(called.operands()[0]->op_type(), "shifted");
}

TEST(Builder, MistakesThrowAtTheirCall) {
  const Value x = Builder(18).input("x", "float[2,3]");
  EXPECT_TRUE(fails_with("MatMul", [&] { op::MatMul(x, x); }));
  EXPECT_TRUE(fails_with("not the same at opset 18", [&] { op::Softmax.at(11)(x); }));
  EXPECT_TRUE(fails_with("given twice", [&] { op::Softmax(x, "axis"_a = 0, "axis"_a = 1); }));
  EXPECT_TRUE(fails_with("its builder is not known", [] { op::Range(0, 6, 2); }));
}

TEST(Steps, ChainForkAndMerge) {
  const Step bin = step::cast(DType::float32) | step::less_or_equal({1, 5, 10}) | step::cast(DType::int32) |
                   step::argmax("axis"_a = 1);
  const Flow start = Flow() | step::input("x", "int64[N,1]");
  const std::string before = start.build().to_bytes();
  const Flow both = start | step::fork({bin, bin | step::apply([](const Value& y) { return y * 2; })});
  EXPECT_EQ(type_of((both | step::concat("axis"_a = 1)).values()[0]), "int64[N,2]");
  const Builder built((merge({both | step::outputs({"a", "b"}), start | step::recall("x")})).build());
  EXPECT_EQ(built.results().size(), 5U);
  EXPECT_EQ(built.outputs().size(), 2U);
  EXPECT_EQ(start.build().to_bytes(), before);
}

TEST(Steps, ChainWithAModel) {
  const Model classifier =
      (step::input("x", "float[N,3,8,8]") | step::global_average_pool() | step::flatten() | step::output("y"))
          .build(13);
  const Step chain = step::image_input() | step::resize_image({.height = 8, .width = 8}) |
                     step::normalize({0.5}, {0.5}) | classifier | step::top_classes(2, {"red", "green", "blue"});
  const Builder built((chain | step::outputs({"labels", "scores"})).build());
  EXPECT_EQ(built.opset(), 13);
  EXPECT_EQ(type_of(built["image"]), "uint8[image_height,image_width,3]");
  EXPECT_EQ(type_of(built["labels"]), "string[1,2]");
}

}  // namespace
}  // namespace onnxc::builder
