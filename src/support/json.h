// Json: a value that can be built and written, or read with the place of each part kept for error messages.
// nlohmann/json does the parsing and printing; this class keeps its large header out of every other file.
//
// Strings may hold any bytes. One that is not part of a UTF-8 character is written as \udc80 to \udcff, as Python's
// "surrogateescape" does, and is read back as that byte. '<' is escaped too, so the text is safe inside HTML.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace onnxc::core {

class Json {
 public:
  enum class Kind : uint8_t { null, boolean, integer, real, string, array, object };

  Json() = default;
  Json(bool value) : kind_(Kind::boolean), integer_(value ? 1 : 0) {}
  template <std::integral T>
  Json(T value) : kind_(Kind::integer), integer_(static_cast<int64_t>(value)) {}
  Json(double value) : kind_(Kind::real), real_(value) {}
  Json(std::string value) : kind_(Kind::string), string_(std::move(value)) {}
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}

  static Json array() { return Json(Kind::array); }
  static Json object() { return Json(Kind::object); }
  template <class Items>
  static Json array_of(const Items& items) {
    Json result = array();
    for (const auto& item : items) result.push(item);
    return result;
  }
  template <class Pairs>
  static Json object_of(const Pairs& pairs) {
    Json result = object();
    for (const auto& [key, value] : pairs) result.set(key, value);
    return result;
  }

  Json& push(Json item);
  // Members keep their order. `key` must be new.
  Json& set(std::string_view key, Json value);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }

  // Each of these throws an Error, placed at this value, if it is of another kind.
  bool as_bool() const;
  int64_t as_int() const;
  double as_double() const;  // Integers too.
  const std::string& as_string() const;
  const std::vector<Json>& items() const;
  const std::vector<std::string>& keys() const;
  const std::vector<Json>& members() const;  // One for each key.
  const Json* find(std::string_view key) const;
  const Json& at(std::string_view key) const;  // Also throws if the member is missing.
  [[noreturn]] void fail(const std::string& message) const;

  // Indented and ending in a newline. NaN and the infinities, which JSON lacks, become null.
  std::string to_text() const;
  std::string to_compact_text() const;

 private:
  friend class JsonReader;
  explicit Json(Kind kind) : kind_(kind) {}
  void require(Kind kind) const;

  Kind kind_ = Kind::null;
  int line_ = 0, column_ = 0;
  int64_t integer_ = 0;
  double real_ = 0;
  std::string string_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;  // Of an object: one for each of items_.
  std::shared_ptr<const std::string> file_;
};

// Also takes a byte-order mark, and NaN and Infinity as Python writes them. `file` is for messages.
Json parse_json(std::string_view text, const std::string& file);

}  // namespace onnxc::core
