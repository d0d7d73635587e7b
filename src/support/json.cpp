// Building, querying and writing JSON values.
#include "support/json.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "onnxc/error.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int kCompact = -1;

std::string_view json_kind_name(Json::Kind kind) {
  constexpr std::array kNames{"null", "true or false", "an integer", "a number", "a string", "an array", "an object"};
  return kNames[static_cast<size_t>(kind)];
}

// The length of the well-formed multi-byte UTF-8 character that `text` starts with, or 0.
size_t multibyte_length(std::string_view text) {
  const auto byte = [&](size_t i) -> unsigned { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const unsigned lead = byte(0);
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // These bounds exclude overlong forms, surrogates and code points past U+10FFFF.
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

void write_json_string(std::string& out, std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  out += '"';
  while (!text.empty()) {
    const auto c = static_cast<unsigned char>(text.front());
    const size_t length = multibyte_length(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else if (c == '"' || c == '\\' || c == '\n') {
      out += cat('\\', c == '\n' ? 'n' : text.front());
    } else if (c < ' ' || c == '<' || c >= 0x7f) {
      out += cat(c > 0x7f ? "\\udc" : "\\u00", kHex[c >> 4], kHex[c & 15]);
    } else {
      out += text.front();
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

void start_json_line(std::string& out, int depth) {
  out += '\n';
  out.append(2 * static_cast<size_t>(depth), ' ');
}

}  // namespace

Json& Json::push(Json item) {
  require(Kind::array);
  items_.push_back(std::move(item));
  return *this;
}

Json& Json::set(std::string_view key, Json value) {
  require(Kind::object);
  keys_.emplace_back(key);
  items_.push_back(std::move(value));
  return *this;
}

void Json::fail(const std::string& message) const {
  throw Error(Diagnostic{.message = message, .file = file_ ? *file_ : "", .line = line_, .column = column_});
}

void Json::require(Kind kind) const {
  if (kind_ != kind) fail(cat("expected ", json_kind_name(kind), ", found ", json_kind_name(kind_)));
}

bool Json::as_bool() const {
  require(Kind::boolean);
  return integer_ != 0;
}

int64_t Json::as_int() const {
  require(Kind::integer);
  return integer_;
}

double Json::as_double() const {
  if (kind_ == Kind::integer) return static_cast<double>(integer_);
  require(Kind::real);
  return real_;
}

const std::string& Json::as_string() const {
  require(Kind::string);
  return string_;
}

const std::vector<Json>& Json::items() const {
  require(Kind::array);
  return items_;
}

const std::vector<std::string>& Json::keys() const {
  require(Kind::object);
  return keys_;
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::find(keys().begin(), keys_.end(), key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

const Json& Json::at(std::string_view key) const {
  const Json* member = find(key);
  if (!member) fail(cat("this object has no member ", quote(key)));
  return *member;
}

void Json::write(std::string& out, int depth) const {
  switch (kind_) {
    case Kind::null:
      return append(out, "null");
    case Kind::boolean:
      return append(out, integer_ != 0 ? "true" : "false");
    case Kind::integer:
      return append(out, integer_);
    case Kind::real:
      return std::isfinite(real_) ? append(out, real_) : append(out, "null");
    case Kind::string:
      return write_json_string(out, string_);
    case Kind::array:
    case Kind::object:
      break;
  }
  const bool is_object = kind_ == Kind::object;
  const bool is_pretty = depth != kCompact;
  const auto needs_line = [&](const Json& item) { return is_object || !item.items_.empty(); };
  const bool is_tall = is_pretty && std::any_of(items_.begin(), items_.end(), needs_line);
  out += is_object ? '{' : '[';
  for (size_t i = 0; i < items_.size(); ++i) {
    if (i > 0) out += is_pretty && !is_tall ? ", " : ",";
    if (is_tall) start_json_line(out, depth + 1);
    if (is_object) {
      write_json_string(out, keys_[i]);
      out += is_pretty ? ": " : ":";
    }
    items_[i].write(out, is_pretty ? depth + 1 : kCompact);
  }
  if (is_tall) start_json_line(out, depth);
  out += is_object ? '}' : ']';
}

std::string Json::to_text() const {
  std::string out;
  write(out, 0);
  return out += '\n';
}

std::string Json::to_compact_text() const {
  std::string out;
  write(out, kCompact);
  return out;
}

}  // namespace onnxc::core
