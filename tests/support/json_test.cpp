// Writing and reading JSON.
#include "support/json.h"

#include <gtest/gtest.h>

#include <cmath>

#include "onnxc/error.h"

namespace onnxc::core {
namespace {

std::string json_error(std::string_view text) {
  try {
    parse_json(text, "f.json").at("n").as_int();
  } catch (const Error& error) {
    const std::string message = error.what();
    return message.substr(0, message.find('\n'));
  }
  return "no error";
}

TEST(Json, WritesNestedValues) {
  Json json = Json::object();
  json.set("a", Json::array().push(1).push(2.5).push(true).push(std::nan(""))).set("b", Json::object());
  EXPECT_EQ(json.to_text(), "{\n  \"a\": [\n    1,\n    2.5,\n    true,\n    null\n  ],\n  \"b\": {}\n}\n");
  EXPECT_EQ(json.to_compact_text(), R"({"a":[1,2.5,true,null],"b":{}})");
}

TEST(Json, EscapesMarkupAndStrayBytes) {
  EXPECT_EQ(Json("</é\xff\"\n").to_compact_text(), "\"\\u003c/é\\udcff\\\"\\n\"");
}

TEST(Json, AnyTwoBytesSurvive) {
  std::string bytes;
  for (int i = 0; i < 1 << 16; ++i) bytes += {static_cast<char>(i >> 8), static_cast<char>(i)};
  EXPECT_EQ(parse_json(Json(bytes).to_text(), "").as_string(), bytes);
}

TEST(Json, ReadsEscapesAndNumbers) {
  const Json json =
      parse_json(R"(["\u00e9\u20ac\ud83d\udc80", 9007199254740993, -1e3, "\\udc80\udc80", -Infinity, "NaN"])", "");
  EXPECT_EQ(json.items()[0].as_string(), "é€💀");
  EXPECT_EQ(json.items()[1].as_int(), 9007199254740993);
  EXPECT_EQ(json.items()[2].as_double(), -1000);
  EXPECT_EQ(json.items()[3].as_string(), "\\udc80\x80");
  EXPECT_EQ(json.items()[4].as_double(), -HUGE_VAL);
  EXPECT_EQ(json.items()[5].as_string(), "NaN");
}

TEST(Json, ErrorsSayWhere) {
  EXPECT_EQ(json_error("{\"n\": 1}"), "no error");
  EXPECT_EQ(json_error("{\n \"n\": \"1\"}"), "f.json:2:7: error: expected an integer, found a string");
  EXPECT_EQ(json_error("{}"), "f.json:1:1: error: this object has no member 'n'");
  EXPECT_TRUE(json_error("[1 2]").starts_with("f.json:1:4: error: this is not valid JSON: unexpected number"));
  EXPECT_TRUE(json_error("[\"a").starts_with("f.json:1:2: error: this is not valid JSON: invalid string"));
  EXPECT_NE(json_error(std::string(100000, '[')).find("nested"), std::string::npos);
}

}  // namespace
}  // namespace onnxc::core
