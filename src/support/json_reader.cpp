// Parses JSON, and says where it is wrong.
#include <algorithm>
#include <charconv>
#include <limits>

#include "onnxc/error.h"
#include "support/json.h"
#include "support/limits.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {

class JsonReader {
 public:
  JsonReader(std::string_view text, const std::string& file)
      : text_(text), file_(std::make_shared<const std::string>(file)) {}

  Json read_document() {
    if (take(kByteOrderMark)) line_start_ = at_;
    Json value = read_value(0);
    skip_space();
    if (at_ < text_.size()) fail("there is more text after the JSON value");
    return value;
  }

 private:
  int column() const { return static_cast<int>(at_ - line_start_) + 1; }

  [[noreturn]] void fail(const std::string& message) const {
    const std::string_view rest = text_.substr(line_start_);
    throw Error(Diagnostic{.message = at_ < text_.size() ? message : cat("the JSON ends early: ", message),
                           .file = *file_,
                           .line = line_,
                           .column = column(),
                           .excerpt = std::string(rest.substr(0, rest.find_first_of("\r\n")))});
  }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  void skip_space() {
    while (true) {
      if (take("\n")) {
        ++line_;
        line_start_ = at_;
      } else if (!take(" ") && !take("\t") && !take("\r")) {
        return;
      }
    }
  }

  bool take_token(std::string_view word) {
    skip_space();
    return take(word);
  }

  Json read_value(int depth) {
    skip_space();
    if (depth > kMaxNesting) fail(cat("values are nested more than ", kMaxNesting, " deep"));
    const int line = line_, first_column = column();
    Json value = take("{")    ? read_object(depth)
                 : take("[")  ? read_array(depth)
                 : take("\"") ? Json(read_string())
                              : read_literal();
    value.file_ = file_;
    value.line_ = line;
    value.column_ = first_column;
    return value;
  }

  Json read_object(int depth) {
    Json object = Json::object();
    if (take_token("}")) return object;
    do {
      if (!take_token("\"")) fail("expected a member's name in double quotes");
      const std::string key = read_string();
      if (!take_token(":")) fail("expected ':'");
      object.set(key, read_value(depth + 1));
    } while (take_token(","));
    if (!take("}")) fail("expected ',' or '}'");
    return object;
  }

  Json read_array(int depth) {
    Json array = Json::array();
    if (take_token("]")) return array;
    do {
      array.push(read_value(depth + 1));
    } while (take_token(","));
    if (!take("]")) fail("expected ',' or ']'");
    return array;
  }

  Json read_literal() {
    using Limits = std::numeric_limits<double>;
    if (take("null")) return {};
    if (take("true")) return true;
    if (take("false")) return false;
    if (take("NaN")) return Limits::quiet_NaN();
    if (take("Infinity")) return Limits::infinity();
    if (take("-Infinity")) return -Limits::infinity();
    const size_t end = std::min(text_.find_first_not_of("+-.0123456789eE", at_), text_.size());
    if (end == at_) fail("expected a value");
    if (int64_t integer = 0; take_number(end, integer)) return integer;
    if (double real = 0; take_number(end, real)) return real;
    fail("this number is malformed or out of range");
  }

  template <class Number>
  bool take_number(size_t end, Number& number) {
    if (!parse_number(text_.substr(at_, end - at_), number)) return false;
    at_ = end;
    return true;
  }

  std::string read_string() {
    std::string out;
    while (!take("\"")) {
      if (at_ == text_.size() || static_cast<unsigned char>(text_[at_]) < ' ') fail("expected a closing '\"'");
      if (take("\\u")) {
        append_code_point(out, read_code_point());
      } else if (take("\\")) {
        out += read_escape();
      } else {
        out += text_[at_++];
      }
    }
    return out;
  }

  char read_escape() {
    constexpr std::string_view kWritten = "\"\\/bfnrt", kMeant = "\"\\/\b\f\n\r\t";
    const size_t index = at_ < text_.size() ? kWritten.find(text_[at_]) : std::string_view::npos;
    if (index == std::string_view::npos) fail("unknown escape in a string");
    ++at_;
    return kMeant[index];
  }

  unsigned read_code_unit() {
    const std::string_view digits = text_.substr(at_, 4);
    unsigned unit = 0;
    const char* stop = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
    if (stop - digits.data() != 4) fail("expected four hexadecimal digits");
    at_ += 4;
    return unit;
  }

  unsigned read_code_point() {
    const unsigned first = read_code_unit();
    if (first < 0xD800 || first > 0xDBFF) return first;
    const unsigned second = take("\\u") ? read_code_unit() : 0;
    if (second < 0xDC00 || second > 0xDFFF) fail("expected the second half of a surrogate pair");
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
  }

  static void append_code_point(std::string& out, unsigned point) {
    if (point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF)) {
      out += static_cast<char>(point & 0xFF);
      return;
    }
    const int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    out += static_cast<char>((0xFF80U >> trailing) | (point >> (6 * trailing)));
    for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
  }

  std::string_view text_;
  std::shared_ptr<const std::string> file_;
  size_t at_ = 0, line_start_ = 0;
  int line_ = 1;
};

Json parse_json(std::string_view text, const std::string& file) { return JsonReader(text, file).read_document(); }

}  // namespace onnxc::core
