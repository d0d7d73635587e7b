// Building, querying and writing JSON values.
#include "support/json.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "onnxc/error.h"
#include "support/json_bytes.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::string_view json_kind_name(Json::Kind kind) {
  constexpr std::array kNames{"null", "true or false", "an integer", "a number", "a string", "an array", "an object"};
  return kNames[static_cast<size_t>(kind)];
}

nlohmann::ordered_json to_library_json(const Json& json) {
  switch (json.kind()) {
    case Json::Kind::null:
      return nullptr;
    case Json::Kind::boolean:
      return json.as_bool();
    case Json::Kind::integer:
      return json.as_int();
    case Json::Kind::real:
      return json.as_double();
    case Json::Kind::string:
      return mark_stray_bytes(json.as_string());
    case Json::Kind::array: {
      nlohmann::ordered_json::array_t items;
      for (const Json& item : json.items()) items.push_back(to_library_json(item));
      return items;
    }
    case Json::Kind::object:
      break;
  }
  nlohmann::ordered_json::object_t members;
  for (size_t i = 0; i < json.keys().size(); ++i)
    members.emplace_back(mark_stray_bytes(json.keys()[i]), to_library_json(json.members()[i]));
  return members;
}

std::string json_text(const Json& json, int indent) {
  std::string text;
  for (const char c : escapes_for_marks(to_library_json(json).dump(indent)))
    c == '<' ? append(text, "\\u003c") : append(text, c);
  return text;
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

const std::vector<Json>& Json::members() const {
  require(Kind::object);
  return items_;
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

std::string Json::to_text() const { return json_text(*this, 2) + '\n'; }
std::string Json::to_compact_text() const { return json_text(*this, -1); }

}  // namespace onnxc::core
