// Python's identifiers, strings, numbers and annotations.
#include "author/script/spelling.h"

#include <algorithm>
#include <cmath>

#include "author/literal.h"
#include "format/write.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

constexpr std::string_view kKeywords =
    " False None True and as assert async await break class continue def del elif else except finally for from global"
    " if import in is lambda nonlocal not or pass raise return try while with yield __debug__ ";
// What the printed source itself uses.
constexpr std::string_view kReserved =
    "_ op script graph weights load_weights onnx getattr bytes float int str Opset Mapping Optional Sequence";
constexpr int64_t kMaxLiteralElements = 8;

bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

std::string type_name(ElemType type) {
  std::string name = to_string(type);
  for (char& c : name) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 0x20) : c;
  return name;
}

std::string hex_digits(char c) { return {"0123456789abcdef"[c >> 4 & 15], "0123456789abcdef"[c & 15]}; }

std::string spell_message(std::string_view type, const std::string& bytes, std::set<std::string>& imports) {
  imports.emplace("onnx");
  std::string digits;
  for (const char c : bytes) digits += hex_digits(c);
  return cat("onnx.", type, ".FromString(bytes.fromhex(\"", digits, "\"))");
}

// Python reads a double, and the few shortest digits that then round to another float are written in full.
std::string spell_float(float number) {
  if (!std::isfinite(number)) return cat("float(\"", std::isnan(number) ? "nan" : number < 0 ? "-inf" : "inf", "\")");
  double shortest = 0;
  scan_number(cat(number), shortest);
  return to_string(Literal::real(static_cast<float>(shortest) == number ? shortest : number));
}

template <class Item, class Spell>
std::string spell_list(const std::vector<Item>& items, const Spell& spell) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Item& item : items) texts.push_back(spell(item));
  return cat('[', join(texts), ']');
}

std::string spell_dim(const Dim& dim) {
  if (dim.size && *dim.size >= 0) return cat(*dim.size);
  return dim.name && !dim.name->empty() ? spell_string(*dim.name) : "None";
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         std::all_of(text.begin(), text.end(), is_word_character) &&
         kKeywords.find(cat(' ', text, ' ')) == std::string_view::npos;
}

Identifiers::Identifiers() {
  for (const std::string& name : split(kReserved, ' ')) taken_[name];
  for (int type = 1; type < kElemTypeCount; ++type) taken_[type_name(static_cast<ElemType>(type))];
}

std::string Identifiers::claim(std::string_view wanted) {
  std::string stem;
  for (const char c : wanted) {
    if (is_word_character(c) ? c != '_' || !stem.ends_with('_') : !stem.empty() && !stem.ends_with('_'))
      stem += is_word_character(c) ? c : '_';
  }
  if (!is_identifier(stem)) stem = "v_" + stem;
  std::string name = stem;
  while (!taken_.emplace(name, 0).second) name = cat(stem, '_', ++taken_[stem]);
  return name;
}

// Bytes outside ASCII go through decode(), as they need not be UTF-8.
std::string spell_string(std::string_view text) {
  std::string quoted = "\"";
  bool is_ascii = true;
  for (const char c : text) {
    is_ascii &= (c & 0x80) == 0;
    quoted += c == '"' || c == '\\'  ? cat('\\', c)
              : c == '\n'            ? "\\n"
              : c >= ' ' && c <= '~' ? cat(c)
                                     : "\\x" + hex_digits(c);
  }
  return is_ascii ? quoted + '"' : cat('b', quoted, R"(".decode(errors="surrogateescape"))");
}

std::string spell_type(const Type& type, std::set<std::string>& imports) {
  const auto imported = [&](std::string name) { return *imports.insert(std::move(name)).first; };
  const bool has_elem = type.elem > ElemType::undefined && static_cast<int>(type.elem) < kElemTypeCount;
  if (type.kind == TypeKind::tensor && has_elem) {
    if (!type.dims) return imported(type_name(type.elem)) + "[...]";
    return imported(type_name(type.elem)) + (type.dims->empty() ? "" : spell_list(*type.dims, spell_dim));
  }
  const std::string inner = type.inner ? spell_type(*type.inner, imports) : "onnx.";
  if (inner.starts_with("onnx.") || (type.kind == TypeKind::map && !has_elem))
    return spell_message("TypeProto", serialize(type), imports);
  if (type.kind == TypeKind::map)
    return cat(imported("Mapping"), '[', imported(type_name(type.elem)), ", ", inner, ']');
  return cat(imported(type.kind == TypeKind::sequence ? "Sequence" : "Optional"), '[', inner, ']');
}

std::string spell_attribute(const Attribute& attribute, std::set<std::string>& imports) {
  if (attribute.kind == AttrKind::integer) return cat(attribute.integer());
  if (attribute.kind == AttrKind::real) return spell_float(attribute.real());
  if (attribute.kind == AttrKind::string) return spell_string(attribute.string());
  if (attribute.kind == AttrKind::integers) return cat('[', join(attribute.integers()), ']');
  if (attribute.kind == AttrKind::type && !attribute.types().empty()) return spell_type(attribute.types()[0], imports);
  // An empty list would not say which kind it is.
  if (!attribute.reals().empty()) return spell_list(attribute.reals(), spell_float);
  if (!attribute.strings().empty()) return spell_list(attribute.strings(), spell_string);
  return spell_message("AttributeProto", serialize(attribute), imports);
}

std::optional<std::string> spell_as_literal(const Tensor& tensor) {
  if (tensor.rank() > 1 || tensor.size() < 1 || tensor.size() > kMaxLiteralElements) return std::nullopt;
  if (tensor.type() == ElemType::int64 || tensor.type() == ElemType::boolean) return to_string(to_literal(tensor));
  if (tensor.type() != ElemType::float32) return std::nullopt;
  const std::vector<double> numbers = tensor.to_doubles();
  const auto spell = [](double number) { return spell_float(static_cast<float>(number)); };
  return tensor.rank() == 0 ? spell(numbers[0]) : spell_list(numbers, spell);
}

}  // namespace onnxc::core::script
