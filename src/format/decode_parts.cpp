// Decoding types, declarations and tensors.
#include <algorithm>

#include "format/decode.h"
#include "format/fields.h"
#include "format/stored_tensor.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

Dim decode_dim(std::string_view message) {
  Dim dim;
  for (const Field& field : Fields(message)) {
    if (field.tag == varint_tag(proto::dim::value)) {
      dim.size = field.integer();
      dim.name.reset();
    } else if (field.tag == bytes_tag(proto::dim::param)) {
      dim.name = field.payload;
      dim.size.reset();
    } else {
      dim.extras.edit() += field.whole;
    }
  }
  return dim;
}

void decode_shape(Type& type, std::string_view message) {
  std::vector<Dim>& dims = type.dims ? *type.dims : type.dims.emplace();
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(proto::shape::dim)) {
      dims.push_back(decode_dim(field.payload));
    } else {
      type.shape_extras.edit() += field.whole;
    }
  }
}

TypeKind kind_of_type_field(const Field& field) {
  const auto& numbers = proto::type::by_kind;
  const auto* found = std::find(std::begin(numbers), std::end(numbers), field.number());
  if (found == std::end(numbers) || field.type() != WireType::bytes) return TypeKind::unknown;
  return static_cast<TypeKind>(found - numbers);
}

}  // namespace

std::string_view take_text(const Field& field, Extras& extras) {
  if (field.payload.empty()) extras.edit() += field.whole;
  return field.payload;
}

int64_t take_integer(const Field& field, Extras& extras) {
  if (field.value == 0) extras.edit() += field.whole;
  return field.integer();
}

bool PartDecoder::takes_position(const Field& field, SourcePosition& position) const {
  if (field.tag != varint_tag(proto::source_position) || !source_->from_text) return false;
  position = {static_cast<int>(field.value >> 32), static_cast<int>(field.value & INT32_MAX)};
  return true;
}

Type PartDecoder::type(std::string_view message, int depth) {
  if (depth > kMaxNesting) {
    throw Error(Diagnostic{.message = cat("types are nested more than ", kMaxNesting, " deep"), .file = source_->path});
  }
  Type type;
  Singular content;
  for (const Field& field : Fields(message)) {
    const TypeKind kind = kind_of_type_field(field);
    if (kind == TypeKind::unknown) {
      type.extras.edit() += field.whole;
      continue;
    }
    if (kind != type.kind) content = {};
    type.kind = kind;
    content.add(field.payload, *source_);
  }
  fill_type(type, *content, depth);
  return type;
}

void PartDecoder::fill_type(Type& type, std::string_view message, int depth) {
  const bool is_tensor = type.kind == TypeKind::tensor || type.kind == TypeKind::sparse_tensor;
  const bool is_map = type.kind == TypeKind::map;
  const bool has_inner = !is_tensor && type.kind != TypeKind::opaque;
  Singular inner;
  for (const Field& field : Fields(message)) {
    if ((is_tensor || is_map) && field.tag == varint_tag(proto::type::elem_type)) {
      type.elem = static_cast<ElemType>(take_integer(field, type.kind_extras));
    } else if (is_tensor && field.tag == bytes_tag(proto::type::shape)) {
      decode_shape(type, field.payload);
    } else if (has_inner && field.tag == bytes_tag(is_map ? proto::type::map_value : proto::type::element)) {
      inner.add(field.payload, *source_);
    } else {
      type.kind_extras.edit() += field.whole;
    }
  }
  if (inner) type.inner = std::make_shared<const Type>(this->type(*inner, depth + 1));
}

Named<DeclarationPtr> PartDecoder::value_info(std::string_view message) {
  Named<DeclarationPtr> named;
  Fields fields(message);
  std::string_view rest = message;
  for (Field field; fields.next(field); rest = fields.rest()) {
    if (field.tag == bytes_tag(proto::value_info::name) && !field.payload.empty()) {
      named.name = field.payload;
    } else if (!takes_position(field, named.position)) {
      break;
    }
  }
  if (const auto known = declarations_.find(rest); known != declarations_.end()) {
    named.content = known->second;
    return named;
  }
  Declaration declaration;
  Singular declared_type;
  bool is_shareable = true;
  for (const Field& field : Fields(rest)) {
    if (field.tag == bytes_tag(proto::value_info::name)) {
      named.name = take_text(field, declaration.extras);
      is_shareable = false;
    } else if (field.tag == bytes_tag(proto::value_info::type)) {
      declared_type.add(field.payload, *source_);
    } else {
      declaration.extras.edit() += field.whole;
    }
  }
  if (declared_type) declaration.type = type(*declared_type);
  named.content = std::make_shared<const Declaration>(std::move(declaration));
  if (is_shareable) declarations_.emplace(rest, named.content);
  return named;
}

Named<Tensor> PartDecoder::tensor(std::string_view message, bool names_value) {
  Named<Tensor> named;
  Ints dims;
  Extras extras;
  ElemType elem = ElemType::undefined;
  for (const Field& field : Fields(message)) {
    switch (field.tag) {
      case varint_tag(proto::tensor::dims):
      case bytes_tag(proto::tensor::dims):
        append_integers(dims, field);
        break;
      case varint_tag(proto::tensor::data_type):
        elem = static_cast<ElemType>(take_integer(field, extras));
        break;
      case bytes_tag(proto::tensor::name):
        named.name = take_text(field, extras);
        break;
      default:
        if (!is_data_field(field) && !takes_position(field, named.position)) extras.edit() += field.whole;
    }
  }
  auto storage = std::make_shared<const StoredTensor>(source_, message, elem, dims);
  named.content = Tensor(elem, std::move(dims), std::move(storage), std::move(extras),
                         names_value ? std::string() : std::string(named.name));
  source_->file->release(static_cast<int64_t>(message.size()));
  return named;
}

Named<SparseTensor> PartDecoder::sparse_tensor(std::string_view message, bool names_value) {
  Named<SparseTensor> named;
  SparseTensor& sparse = named.content;
  Singular values, indices;
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(proto::sparse::values)) {
      values.add(field.payload, *source_);
    } else if (field.tag == bytes_tag(proto::sparse::indices)) {
      indices.add(field.payload, *source_);
    } else if (field.tag == varint_tag(proto::sparse::dims) || field.tag == bytes_tag(proto::sparse::dims)) {
      append_integers(sparse.dims, field);
    } else {
      sparse.extras.edit() += field.whole;
    }
  }
  if (!values) throw Error(Diagnostic{.message = "a sparse tensor has no values", .file = source_->path});
  Named<Tensor> named_values = tensor(*values, names_value);
  named.name = named_values.name;
  sparse.values = std::move(named_values.content);
  if (indices) sparse.indices = tensor(*indices).content;
  return named;
}

OpsetImport PartDecoder::opset_import(std::string_view message) {
  OpsetImport entry;
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(proto::opset::domain)) {
      entry.domain = take_text(field, entry.extras);
    } else if (field.tag == varint_tag(proto::opset::version)) {
      entry.version = take_integer(field, entry.extras);
    } else {
      entry.extras.edit() += field.whole;
    }
  }
  return entry;
}

}  // namespace onnxc::core
