#include "support/text.h"

#include <gtest/gtest.h>

#include "onnxc/error.h"

namespace onnxc::core {
namespace {

TEST(Text, FloatsKeepEveryDigitAndNoMore) { EXPECT_EQ(cat(0.1F, " ", 1.0 / 3), "0.1 0.3333333333333333"); }

TEST(Text, SuggestsOnlyTheNearNames) {
  EXPECT_EQ(suggest("btach", {"sequence_length", "batch"}), "; did you mean 'batch'?");
  EXPECT_EQ(suggest("batch", {}), "");
}

TEST(Diagnostic, QuotesTheLineAndDefusesControlCharacters) {
  const Diagnostic diagnostic{Severity::error, "bad \x1b[0m", "m.onnxtxt", 3, 5, "", "y = Relu (z)", {"a note"}};
  EXPECT_EQ(diagnostic.to_string(), "m.onnxtxt:3:5: error: bad ?[0m\n   3 | y = Relu (z)\n     |     ^\nnote: a note");
}

}  // namespace
}  // namespace onnxc::core
