// Scanning text. Nothing here depends on the locale.
#include "format/lexer.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::string_view leading_word(std::string_view text) {
  size_t size = 0;
  while (size < text.size() && (starts_word(text[size]) || (size > 0 && is_ascii_digit(text[size])))) ++size;
  return text.substr(0, size);
}

// Whether a literal that no float can hold is too near to zero, rather than too large.
bool underflows(std::string_view literal) {
  const size_t e = std::min(literal.find_first_of("eE"), literal.size());
  std::string_view exponent_text = literal.substr(std::min(e + 1, literal.size()));
  if (exponent_text.starts_with('+')) exponent_text.remove_prefix(1);
  int exponent = 0;
  const auto parsed = scan_number(exponent_text, exponent);
  if (parsed.ec == std::errc::result_out_of_range) return exponent_text.starts_with('-');
  const auto point = static_cast<int64_t>(std::min(literal.find('.'), e));
  return point - static_cast<int64_t>(literal.find_first_of("123456789")) + exponent < 0;
}

}  // namespace

bool is_identifier(std::string_view text) { return !text.empty() && leading_word(text).size() == text.size(); }

bool is_type_word(std::string_view word) {
  for (const std::string_view other : {"seq", "map", "optional", "sparse_tensor", "opaque", "undefined"}) {
    if (word == other) return true;
  }
  return parse_elem_type(word).has_value();
}

bool is_float_word(std::string_view word) {
  const auto is = [&](std::string_view lower) {
    return std::equal(word.begin(), word.end(), lower.begin(), lower.end(),
                      [](char a, char b) { return (a | 0x20) == b; });
  };
  return is("inf") || is("infinity") || is("nan");
}

void point_at(Diagnostic& diagnostic, std::string_view text, SourcePosition position) {
  diagnostic.line = position.line;
  diagnostic.column = position.column;
  for (int line = 1; line < position.line; ++line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  text = text.substr(0, text.find('\n'));
  diagnostic.excerpt = text.substr(0, text.size() - text.ends_with('\r'));
}

size_t Lexer::offset() {
  const size_t start = next_;
  while (next_ < text_.size()) {
    if (text_[next_] == '#') {
      while (next_ < text_.size() && text_[next_] != '\n' && text_[next_] != '\r') ++next_;
    } else if (is_blank(text_[next_])) {
      ++next_;
    } else {
      break;
    }
  }
  if (next_ != start) token_end_ = start;
  return next_;
}

bool Lexer::at_end() { return offset() == text_.size(); }

char Lexer::peek() { return at_end() ? '\0' : text_[next_]; }

bool Lexer::accept(char c) {
  if (peek() != c) return false;
  ++next_;
  return true;
}

void Lexer::expect(char c, std::string_view purpose) {
  if (!accept(c)) fail_expecting(cat('\'', c, "' ", purpose));
}

std::string_view Lexer::peek_word() { return leading_word(text_.substr(offset())); }

std::string_view Lexer::word(std::string_view what) {
  const std::string_view found = peek_word();
  if (found.empty()) fail_expecting(what);
  next_ += found.size();
  return found;
}

char Lexer::peek_past_word() {
  const size_t start = offset();
  next_ += peek_word().size();
  const char following = peek();
  next_ = start;
  return following;
}

std::string Lexer::name(std::string_view what) { return peek() == '"' ? string() : std::string(word(what)); }

std::string Lexer::string() {
  const size_t start = offset();
  if (!accept('"')) fail_expecting("a string in double quotes");
  std::string value;
  for (; next_ < text_.size() && text_[next_] != '"'; ++next_) {
    // A backslash only protects the next character: "\n" is "n".
    if (text_[next_] == '\\' && next_ + 1 < text_.size()) ++next_;
    value += text_[next_];
  }
  if (next_ == text_.size()) fail_at(start, "this string is never closed");
  ++next_;
  return value;
}

std::string_view Lexer::peek_number() {
  const std::string_view rest = text_.substr(offset());
  size_t size = rest.starts_with('-') ? 1 : 0;
  const auto is_one_of = [&](std::string_view set) { return size < rest.size() && set.find(rest[size]) != set.npos; };
  const auto skip_digits = [&] {
    while (size < rest.size() && is_ascii_digit(rest[size])) ++size;
  };
  if (size == rest.size() || !is_ascii_digit(rest[size])) {
    const std::string_view letters = leading_word(rest.substr(size));
    return rest.substr(0, is_float_word(letters) ? size + letters.size() : 0);
  }
  skip_digits();
  size += is_one_of(".");
  skip_digits();
  if (is_one_of("eE")) {
    ++size;
    size += is_one_of("+-");
    skip_digits();
  }
  return rest.substr(0, size);
}

bool Lexer::at_number() { return !peek_number().empty(); }

bool Lexer::at_integer() {
  const std::string_view literal = peek_number();
  return !literal.empty() && literal.find_first_not_of("-0123456789") == std::string_view::npos;
}

template <class Number>
Number Lexer::number() {
  constexpr bool kIsWhole = std::is_integral_v<Number>;
  const std::string_view literal = peek_number();
  if (literal.empty()) fail_expecting(kIsWhole ? "an integer" : "a number");
  Number value = 0;
  const auto [end, error] = scan_number(literal, value);
  if (std::is_unsigned_v<Number> && literal[0] == '-') fail_expecting("an integer that is not negative");
  if (end != literal.data() + literal.size()) fail_expecting(kIsWhole ? "an integer" : "a number");
  if (error != std::errc()) {
    if (kIsWhole || !underflows(literal)) fail(cat("the number ", literal.substr(0, 40), " is out of range"));
    if constexpr (!kIsWhole) value = literal[0] == '-' ? -Number{0} : Number{0};
  }
  next_ += literal.size();
  return value;
}
template int64_t Lexer::number();
template uint64_t Lexer::number();
template float Lexer::number();
template double Lexer::number();

SourcePosition Lexer::position_of(size_t offset) {
  if (offset < counted_) {
    counted_ = line_start_ = 0;
    line_ = 1;
  }
  for (; counted_ < offset; ++counted_) {
    if (text_[counted_] != '\n') continue;
    line_ += line_ < INT32_MAX;
    line_start_ = counted_ + 1;
  }
  return {line_, static_cast<int>(std::min<size_t>(offset - line_start_ + 1, INT32_MAX))};
}

void Lexer::fail_at(size_t offset, std::string message) {
  Diagnostic diagnostic{.message = std::move(message), .file = path_};
  point_at(diagnostic, text_, position_of(offset));
  throw Error(std::move(diagnostic));
}

void Lexer::fail_expecting(std::string_view what) {
  if (at_end()) {
    // The last line that holds anything says more than the empty one after it.
    const bool ends_blank = !text_.empty() && is_blank(text_.back());
    fail_at(ends_blank ? token_end_ : next_, cat("expected ", what, ", but the text ends here"));
  }
  std::string_view found = at_number() ? peek_number() : peek_word();
  if (found.empty()) {
    size_t size = 1;
    while (next_ + size < text_.size() && (text_[next_ + size] & 0xC0) == 0x80) ++size;
    found = text_.substr(next_, size);
  }
  if (text_.substr(next_).starts_with("...")) fail("the data is elided here, so this text is not a whole model");
  if (found == "\x1b") fail("the text holds a terminal's colour codes; remove them");
  const bool is_foreign = (found[0] & 0x80) != 0;
  fail(cat("expected ", what, ", but found ", found == "\"" ? "a string" : quote(found.substr(0, 40)),
           is_foreign ? "; outside double quotes only ASCII may be used" : ""));
}

}  // namespace onnxc::core
