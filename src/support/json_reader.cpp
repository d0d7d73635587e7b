// Parses JSON with nlohmann/json, and notes where each value stands.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "onnxc/error.h"
#include "support/json.h"
#include "support/json_bytes.h"
#include "support/limits.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The parser reports no positions for values, so its input iterator records how far it has read.
struct RecordingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** furthest;
  reference operator*() const { return *at; }
  RecordingIterator& operator++() {
    *furthest = ++at;
    return *this;
  }
  bool operator==(const RecordingIterator& other) const { return at == other.at; }
};

// Python writes NaN, Infinity and -Infinity, which JSON lacks. The parser gets them as strings behind this mark.
constexpr std::string_view kNonFiniteMark("\0n", 2);

std::string mark_non_finite_numbers(std::string text) {
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') in_string = !in_string;
    if (text[i] == '\\') ++i;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || i == text.size() || text[i] != word[0] || text.compare(i, word.size(), word) != 0) continue;
      text.replace(i, word.size(), cat("\"\\u0000n", word, '"'));
      in_string = true;
    }
  }
  return text;
}

}  // namespace

// Receives the parser's events.
class JsonReader {
 public:
  JsonReader(std::string_view text, const std::string& file)
      : text_(text), file_(std::make_shared<const std::string>(file)), furthest_(text.data()) {}

  Json read() {
    nlohmann::json::sax_parse(RecordingIterator{text_.data(), &furthest_},
                              RecordingIterator{text_.data() + text_.size(), &furthest_}, this);
    return std::move(root_);
  }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return value > INT64_MAX ? add(static_cast<double>(value)) : add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) {
    if (value.starts_with(kNonFiniteMark)) return add(std::stod(value.substr(kNonFiniteMark.size())));
    return add(unmark_stray_bytes(value));
  }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return add(Json::object()); }
  bool start_array(size_t /*size*/) { return add(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(const std::string& name) {
    open_.back()->keys_.push_back(unmark_stray_bytes(name));
    return consume();
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    // The library's text starts with its own code and position.
    const std::string_view what = error.what();
    const size_t cause = what.find(" - ");
    fail(cat("this is not valid JSON: ", what.substr(cause == what.npos ? what.find("] ") + 2 : cause + 3)));
  }

 private:
  // Moves to the token that follows those consumed.
  void find_token() {
    const size_t token = std::min(text_.find_first_not_of(" \t\r\n,:", consumed_), text_.size());
    for (; token_ < token; ++token_) {
      if (text_[token_] != '\n') continue;
      ++line_;
      line_start_ = token_ + 1;
    }
  }
  int column() const { return static_cast<int>(token_ - line_start_) + 1; }

  bool consume() {
    consumed_ = furthest_ - text_.data();
    return true;
  }

  [[noreturn]] void fail(const std::string& message) {
    find_token();
    const std::string_view rest = text_.substr(line_start_);
    throw Error(Diagnostic{.message = message,
                           .file = *file_,
                           .line = line_,
                           .column = column(),
                           .excerpt = std::string(rest.substr(0, rest.find_first_of("\r\n")))});
  }

  bool add(Json value) {
    if (std::ssize(open_) > kMaxNesting) fail(cat("values are nested more than ", kMaxNesting, " deep"));
    find_token();
    value.file_ = file_;
    value.line_ = line_;
    value.column_ = column();
    Json& placed = open_.empty() ? root_ = std::move(value) : open_.back()->items_.emplace_back(std::move(value));
    if (placed.kind() == Json::Kind::array || placed.kind() == Json::Kind::object) open_.push_back(&placed);
    return consume();
  }

  bool close() {
    open_.pop_back();
    return consume();
  }

  std::string_view text_;
  std::shared_ptr<const std::string> file_;
  const char* furthest_;
  size_t consumed_ = 0, token_ = 0, line_start_ = 0;
  int line_ = 1;
  Json root_;
  std::vector<Json*> open_;  // The arrays and objects around the next value.
};

Json parse_json(std::string_view text, const std::string& file) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return JsonReader(mark_non_finite_numbers(marks_for_escapes(text)), file).read();
}

}  // namespace onnxc::core
