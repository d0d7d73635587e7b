#include "support/text.h"

#include <gtest/gtest.h>

#include "onnxc/error.h"
#include "support/scan.h"

namespace onnxc::core {
namespace {

TEST(Text, FloatsKeepEveryDigitAndNoMore) { EXPECT_EQ(cat(0.1F, " ", 1.0 / 3), "0.1 0.3333333333333333"); }

TEST(Text, SuggestsOnlyTheNearNames) {
  EXPECT_EQ(suggest("btach", {"sequence_length", "batch"}), "; did you mean 'batch'?");
  EXPECT_EQ(suggest("batch", {}), "");
}

template <class T>
void expect_same_scan(std::string_view text) {
  T wanted = 7, found = 7;
  const std::from_chars_result standard = scan_number(text, wanted), fallback = scan_with_strtod(text, found);
  EXPECT_EQ(fallback.ec, standard.ec) << text;
  EXPECT_EQ(fallback.ptr - text.data(), standard.ptr - text.data()) << text;
  EXPECT_EQ(cat(found), cat(wanted)) << text;
}

TEST(Scan, TheFallbackReadsWhatFromCharsDoes) {
  for (const std::string& text : split("|0|-0.0|1.5,2|.5|5.|1e|1e+3x|+1| 1|0x10|-|inf|-Infinity|nan|1e-42|1e-60|1e60|"
                                       "1e-320|1e999|1.00000005960464477539062500001|1.2.3",
                                       '|')) {
    expect_same_scan<float>(text);
    expect_same_scan<double>(text);
  }
}

TEST(Diagnostic, QuotesTheLineAndDefusesControlCharacters) {
  const Diagnostic diagnostic{Severity::error, "bad \x1b[0m", "m.onnxtxt", 3, 5, "", "y = Relu (z)", {"a note"}};
  EXPECT_EQ(diagnostic.to_string(), "m.onnxtxt:3:5: error: bad ?[0m\n   3 | y = Relu (z)\n     |     ^\nnote: a note");
}

}  // namespace
}  // namespace onnxc::core
