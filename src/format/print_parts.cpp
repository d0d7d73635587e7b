// Printing names, types and tensors.
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "format/fields.h"
#include "format/lexer.h"
#include "format/printer.h"
#include "format/stored_tensor.h"
#include "format/tensor_data.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kLargestShown = 32;                    // Elements, when eliding.
constexpr int64_t kLargestDensified = int64_t{1} << 24;  // Elements.

// `count` bits, at most 64, that start at bit `first`.
uint64_t bits_at(std::span<const std::byte> bytes, int64_t first, int count) {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[first / 8], (first % 8 + count + 7) / 8);
  return count == 64 ? bits : bits >> (first % 8) & ((uint64_t{1} << count) - 1);
}

// The flat position of each value of a sparse tensor; nothing if the indices are faulty.
std::optional<Ints> flat_positions(const SparseTensor& sparse, int64_t size) {
  const int64_t count = sparse.values.size();
  const Ints indices = sparse.indices && is_integer(sparse.indices.type()) ? sparse.indices.to_ints() : Ints();
  const Ints dims = std::ssize(indices) == count ? Ints{size} : sparse.dims;
  if (std::ssize(indices) != count * std::ssize(dims)) return std::nullopt;
  Ints positions(count);
  for (size_t i = 0; i < indices.size(); ++i) {
    const int64_t extent = dims[i % dims.size()];
    if (indices[i] < 0 || indices[i] >= extent || size == 0) return std::nullopt;
    int64_t& position = positions[i / dims.size()];
    position = position * extent + indices[i];
  }
  return positions;
}

// No tensor if it is faulty, too large or of a packed type.
Tensor densified(const SparseTensor& sparse) {
  const ElemType type = sparse.values.type();
  const int64_t size = element_count(sparse.dims).value_or(-1);
  const bool is_packed = bit_width(type) < 8 && type != ElemType::string;
  if (size < 0 || size > kLargestDensified || is_packed || !data_fault(sparse.values).empty()) return {};
  const std::optional<Ints> found = flat_positions(sparse, size);
  if (!found) return {};
  const Ints& positions = *found;
  if (type == ElemType::string) {
    std::vector<std::string> strings(size);
    for (size_t i = 0; i < positions.size(); ++i) strings[positions[i]] = sparse.values.strings()[i];
    return Tensor::from_strings(sparse.dims, std::move(strings));
  }
  const size_t width = bit_width(type) / 8;
  const Bytes values = sparse.values.bytes();
  std::vector<std::byte> bytes(size * width);
  for (size_t i = 0; i < positions.size(); ++i)
    std::memcpy(&bytes[positions[i] * width], &values.view[i * width], width);
  return Tensor::from_bytes(type, sparse.dims, std::move(bytes));
}

}  // namespace

void Printer::name(std::string_view name) {
  if (is_identifier(name) && !is_type_word(name)) {
    out_ += name;
  } else {
    string(name);
  }
}

void Printer::string(std::string_view text) {
  out_ += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out_ += '\\';
    out_ += style_.one_line && c == '\n' ? ' ' : c;
  }
  out_ += '"';
}

void Printer::entries(const Properties& entries) {
  out_ += '[';
  for (const auto& entry : entries) {
    if (&entry != entries.data()) out_ += ", ";
    string(entry.first);
    out_ += ": ";
    string(entry.second);
  }
  out_ += ']';
}

void Printer::element_type(ElemType type) {
  const bool is_known = typed_field(type) != 0;
  if (!is_known && type != ElemType::undefined) lose(Loss::unknown_type);
  out_ += is_known ? to_string(type) : "undefined";
}

void Printer::type(const Type& type) {
  constexpr std::string_view kOpeners[] = {"", "", "sparse_tensor(", "seq(", "map(", "optional(", "opaque("};
  lose_extras(type.extras, proto::type::denotation);
  if (type.kind == TypeKind::unknown) return;
  out_ += kOpeners[static_cast<int>(type.kind)];
  if (type.kind == TypeKind::opaque) {
    const std::string_view domain = find_bytes(type.kind_extras.wire(), proto::type::opaque_domain);
    const std::string_view own_name = find_bytes(type.kind_extras.wire(), proto::type::opaque_name);
    if (!domain.empty()) string(domain);
    if (!domain.empty()) out_ += ", ";
    if (!own_name.empty()) string(own_name);
  } else {
    lose_extras(type.kind_extras);
    lose_extras(type.shape_extras);
  }
  const bool is_tensor = type.kind == TypeKind::tensor || type.kind == TypeKind::sparse_tensor;
  if (is_tensor || type.kind == TypeKind::map) element_type(type.elem);
  if (type.kind == TypeKind::map) out_ += ", ";
  if (!is_tensor && type.inner) this->type(*type.inner);
  if (is_tensor && !type.dims) out_ += "[]";
  if (is_tensor && type.dims && !type.dims->empty()) {
    for (const Dim& dim : *type.dims) {
      out_ += &dim == type.dims->data() ? '[' : ',';
      lose_extras(dim.extras, proto::dim::denotation);
      if (!dim.size && dim.name && !is_identifier(*dim.name)) {
        string(*dim.name);
      } else {
        out_ += dim.size ? std::to_string(*dim.size) : dim.name.value_or("?");
      }
    }
    out_ += ']';
  }
  if (type.kind != TypeKind::tensor) out_ += ')';
}

void Printer::typed_name(std::string_view name, const Declaration* declared) {
  if (declared) lose_extras(declared->extras, Holder::value);
  if (declared && declared->type) {
    type(*declared->type);
    if (declared->type->kind != TypeKind::unknown) out_ += ' ';
  }
  this->name(name);
}

void Printer::tensor_head(ElemType type, const Ints& dims, std::string_view name, bool is_initializer) {
  element_type(type);
  if (!dims.empty()) out_ += cat('[', join(dims, ","), ']');
  out_ += ' ';
  if (is_initializer) {
    this->name(name);
    out_ += " = ";
  } else if (is_identifier(name)) {
    out_ += cat(name, ' ');
  } else if (!name.empty()) {
    lose(Loss::label);
  }
}

Properties Printer::external_entries(const Tensor& tensor) const {
  if (style_.layout) return style_.layout->place(tensor);
  const StoredTensor* stored = StoredTensor::of(tensor);
  if (style_.reads_external || !stored || !stored->data_file()) return {};
  Properties entries = entries_in(stored->message(), proto::tensor::external_data);
  std::erase_if(entries, [](const auto& entry) { return entry.first == "basepath"; });
  return entries;
}

void Printer::tensor(const Tensor& tensor, std::string_view name, bool is_initializer) {
  lose_extras(tensor.extras(), Holder::tensor);
  tensor_head(tensor.type(), tensor.dims(), name, is_initializer);
  if (const Properties external = external_entries(tensor); !external.empty()) {
    if (!is_initializer) out_ += "= ";
    return entries(external);
  }
  const bool is_known = typed_field(tensor.type()) != 0;
  if (style_.elides && (tensor.size() > kLargestShown || !is_known || !data_fault(tensor).empty())) {
    out_ += "{...}";
    return;
  }
  const std::string fault = is_known ? data_fault(tensor) : "has an unknown element type, which text cannot hold";
  if (!fault.empty()) fail(name, fault);
  out_ += '{';
  elements(tensor);
  out_ += '}';
}

void Printer::sparse_tensor(const SparseTensor& sparse, std::string_view name, bool is_initializer) {
  lose(Loss::sparse);
  if (!style_.elides) {
    const Tensor dense = densified(sparse);
    if (!dense)
      fail(name, "is sparse, which text cannot hold, and is faulty or too large to be written as a dense one");
    return tensor(dense, name, is_initializer);
  }
  tensor_head(sparse.values.type(), sparse.dims, name, is_initializer);
  out_ += "{...}";
}

// Entries are those of the tensor's typed field: halves of complex numbers, bit patterns, packed bytes.
void Printer::elements(const Tensor& tensor) {
  const ElemType type = tensor.type();
  if (type == ElemType::string) {
    for (const std::string& text : tensor.strings()) {
      if (&text != tensor.strings().data()) out_ += ", ";
      string(text);
    }
    return;
  }
  const Bytes bytes = tensor.bytes();
  const int width = entry_bits(type);
  const uint32_t field = typed_field(type);
  const bool is_signed = is_signed_integer(type) && bit_width(type) >= 8;
  const int64_t count = entry_count(type, tensor.size());
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) out_ += ", ";
    const uint64_t bits = bits_at(bytes.view, i * width, width);
    if (field == proto::tensor::float_data) {
      real(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    } else if (field == proto::tensor::double_data) {
      real(std::bit_cast<double>(bits));
    } else if (type == ElemType::boolean) {
      out_ += bits ? '1' : '0';
    } else {
      is_signed ? append(out_, static_cast<int64_t>(bits << (64 - width)) >> (64 - width)) : append(out_, bits);
    }
    spill();
    checkpoint();
  }
}

template <class Real>
void Printer::real(Real value) {
  using Pattern = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  constexpr auto kPlainNan = std::bit_cast<Pattern>(std::numeric_limits<Real>::quiet_NaN());
  if (std::isnan(value) && Pattern{std::bit_cast<Pattern>(value) << 1} != Pattern{kPlainNan << 1})
    lose(Loss::nan_payload);
  const size_t start = out_.size();
  append(out_, value);
  // Without a point or an exponent it would be read as an integer.
  if (out_.find_first_of(".en", start) == std::string::npos) out_ += ".0";
}
template void Printer::real(float value);

void Printer::fail(std::string_view tensor_name, std::string_view fault) const {
  throw Error(tensor_diagnostic(source_path_, tensor_name, fault));
}

void Printer::spill() {
  if (!style_.file || out_.size() < size_t{1} << 20) return;
  style_.file->write(out_);
  out_.clear();
}

}  // namespace onnxc::core
