// The C++ form of scripts. The language itself is tested through Python, which can run the models.
#include "onnxc/script.h"

#include <gtest/gtest.h>

namespace onnxc::script {
namespace {

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

std::string refusal_of(const Block& body) {
  try {
    Function("f", {{"x", "int64"}}, body).to_model();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

TEST(Script, WritesLoopsBranchesAndCalls) {
  const Expr x = var("x"), i = var("i"), row = var("row");
  const Function twice("twice", {{"x", ""}}, {return_({x * 2})});
  const Function find(
      "find", {{"x", "float[N]"}},
      {for_range(i, 0, op("Size", {x}), 1,
                 {if_(x[i] < 0 || x[i] == 7, {continue_()}), if_(twice({x[i]}) > 5.5, {return_({i, x[i]})})}),
       for_each(row, x, {assign(x[0], row), break_()}), return_({-1, op("ReduceSum", {x}, {{"keepdims", 0}})})});
  const Model model = find.to_model(17);
  EXPECT_EQ(model.opset(), 17);
  const std::string text = model.to_text();
  EXPECT_TRUE(mentions(text, "(int64 return_val0, float return_val1)")) << text;
  EXPECT_TRUE(mentions(text, "Loop") && mentions(text, "this.twice")) << text;
  EXPECT_EQ(find.to_model(17).to_bytes(), model.to_bytes());
}

TEST(Script, RefusesInTheFunctionsName) {
  const Expr x = var("x"), y = var("y");
  EXPECT_TRUE(mentions(refusal_of({while_(x > 0, {assign(y, x)}), return_({y})}), "'f': error: 'y' is not assigned"));
  EXPECT_TRUE(mentions(refusal_of({return_({x * 0.5})}), "int64"));
  EXPECT_TRUE(mentions(refusal_of({break_()}), "inside a loop"));
  EXPECT_TRUE(mentions(refusal_of({assign(x + 1, x), return_({x})}), "assigned to"));
}

}  // namespace
}  // namespace onnxc::script
