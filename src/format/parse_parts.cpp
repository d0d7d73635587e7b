// The grammar of types and tensors.
#include "format/parse_parts.h"

#include "format/fields.h"
#include "format/read.h"
#include "format/stored_tensor.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

ElemType parse_element(Lexer& in) {
  const std::string_view word = in.peek_word();
  const std::optional<ElemType> elem = word == "undefined" ? ElemType::undefined : parse_elem_type(word);
  if (!elem) in.fail_expecting("a type, such as float or int64");
  in.word("a type");
  return *elem;
}

Dim parse_dim(Lexer& in) {
  if (in.accept('?')) return {};
  if (in.at_name()) return Dim::named(in.name("a dimension"));
  if (!in.at_integer()) in.fail_expecting("a dimension: a size, a name or '?'");
  return Dim::of(in.number<int64_t>());
}

// `float` is a scalar, and `float[]` has an unknown rank.
Type parse_tensor_type(Lexer& in) {
  const ElemType elem = parse_element(in);
  std::vector<Dim> dims;
  if (in.accept('[')) {
    parse_list(in, ']', [&] { dims.push_back(parse_dim(in)); });
    if (dims.empty()) return Type::tensor(elem);
  }
  return Type::tensor(elem, std::move(dims));
}

std::string parse_dotted_name(Lexer& in) {
  std::string name = in.name("a name");
  while (in.accept('.')) name += cat('.', in.word("a name"));
  return name;
}

// `name` or `domain, name`.
void parse_opaque_names(Lexer& in, Extras& names) {
  if (in.peek() == ')') return;
  const std::string first = parse_dotted_name(in);
  if (!in.accept(',')) return put_bytes_field(names.edit(), proto::type::opaque_name, first);
  put_bytes_field(names.edit(), proto::type::opaque_domain, first);
  if (in.peek() != ')') put_bytes_field(names.edit(), proto::type::opaque_name, parse_dotted_name(in));
}

template <class Number>
void put_fixed(std::string& out, Number value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// An entry of int32_data. A bit pattern or packed byte may be spelt signed or unsigned.
int64_t parse_narrow_entry(Lexer& in, ElemType type) {
  if (is_float(type) && in.at_number() && !in.at_integer()) {
    in.fail(cat("the data of ", to_string(type), " is written as integer bit patterns, not as decimal numbers"));
  }
  const size_t offset = in.offset();
  const auto value = in.number<int64_t>();
  const int bits = std::max(bit_width(type), 8);
  const bool is_plain_integer = is_integer(type) && bit_width(type) >= 8;
  const int64_t lowest = is_plain_integer && !is_signed_integer(type) ? 0 : -(int64_t{1} << (bits - 1));
  const int64_t highest = (int64_t{1} << (is_plain_integer && is_signed_integer(type) ? bits - 1 : bits)) - 1;
  if (value < lowest || value > highest) in.fail_at(offset, cat(value, " is out of range for ", to_string(type)));
  return value;
}

void parse_values(Lexer& in, Message& out, ElemType type) {
  const uint32_t field = typed_field(type);
  std::string packed;
  parse_list(in, '}', [&] {
    switch (field) {
      // clang-format off
      case proto::tensor::string_data: return out.text(field, in.string());
      case proto::tensor::float_data: return put_fixed(packed, in.number<float>());
      case proto::tensor::double_data: return put_fixed(packed, in.number<double>());
      case proto::tensor::int64_data: return put_varint(packed, in.number<int64_t>());
      case proto::tensor::uint64_data: return put_varint(packed, in.number<uint64_t>());
      case proto::tensor::int32_data: return put_varint(packed, parse_narrow_entry(in, type));
      default: in.fail("a tensor without an element type cannot have values");
        // clang-format on
    }
  });
  out.text_unless_empty(field, packed);
}

}  // namespace

Type parse_type(Lexer& in, int depth) {
  if (depth > kMaxNesting) in.fail(cat("types are nested more than ", kMaxNesting, " deep"));
  const std::string_view word = in.peek_word();
  Type type;
  type.kind = word == "seq"             ? TypeKind::sequence
              : word == "optional"      ? TypeKind::optional
              : word == "map"           ? TypeKind::map
              : word == "opaque"        ? TypeKind::opaque
              : word == "sparse_tensor" ? TypeKind::sparse_tensor
                                        : TypeKind::tensor;
  if (type.kind == TypeKind::tensor) return parse_tensor_type(in);
  in.word("a type");
  in.expect('(', cat("after ", word));
  if (type.kind == TypeKind::map) {
    type.elem = parse_element(in);
    in.expect(',', "after the type of the keys");
  }
  if (type.kind == TypeKind::sparse_tensor) {
    type = parse_tensor_type(in);
    type.kind = TypeKind::sparse_tensor;
  } else if (type.kind == TypeKind::opaque) {
    parse_opaque_names(in, type.kind_extras);
  } else if (in.peek() != ')') {
    type.inner = std::make_shared<const Type>(parse_type(in, depth + 1));
  }
  in.expect(')', "to close the type");
  return type;
}

Type parse_type(std::string_view text) {
  Lexer in(text, {});
  Type type = parse_type(in);
  if (!in.at_end()) in.fail_expecting("the end of the type");
  return type;
}

void parse_entries(Lexer& in, Message& out, uint32_t number) {
  in.expect('[', "to open the entries");
  parse_list(in, ']', [&] {
    out.child(number, [&](Message& entry) {
      entry.text(proto::entry::key, in.string());
      in.expect(':', "after the key");
      entry.text(proto::entry::value, in.string());
    });
  });
}

void parse_tensor(Lexer& in, Message& out, const Type& type, size_t type_offset, std::string_view name) {
  if (type.kind != TypeKind::tensor) in.fail_at(type_offset, "a constant needs a tensor type, such as float[2,3]");
  if (!type.dims) in.fail_at(type_offset, "a constant needs a shape; a scalar is written without brackets");
  for (const Dim& dim : *type.dims) {
    if (!dim.size) in.fail_at(type_offset, "the dimensions of a constant must be numbers");
    out.integer(proto::tensor::dims, *dim.size);
  }
  out.integer(proto::tensor::data_type, static_cast<int64_t>(type.elem));
  out.text(proto::tensor::name, name);
  if (in.accept('{')) {
    parse_values(in, out, type.elem);
  } else if (in.peek() == '[') {
    parse_entries(in, out, proto::tensor::external_data);
    out.integer(proto::tensor::data_location, 1);
  } else if (in.peek() != ',' && in.peek() != '>' && in.peek() != ')') {
    in.fail_expecting("'{' to open the tensor's values");
  }
}

}  // namespace onnxc::core
