#include "ir/attribute.h"

#include <algorithm>
#include <array>
#include <bit>

namespace onnxc::core {
namespace {

template <class T>
const T& held_or_empty(const Attribute& attribute) {
  static const T kEmpty{};
  const T* held = std::get_if<T>(&attribute.value);
  return held ? *held : kEmpty;
}

bool same_float_bits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

Tensor float_tensor(Ints dims, std::span<const float> values) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  return Tensor::from_bytes(ElemType::float32, std::move(dims), std::vector<std::byte>(bytes.begin(), bytes.end()));
}

}  // namespace

std::string_view to_string(AttrKind kind) {
  constexpr std::array<std::string_view, 15> kNames{
      "undefined", "float",   "int",    "string",        "tensor",         "graph",      "floats",     "ints",
      "strings",   "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type_proto", "type_protos"};
  return kNames[static_cast<size_t>(kind) < kNames.size() ? static_cast<size_t>(kind) : 0];
}

Attribute::Attribute() = default;
Attribute::Attribute(std::string name, int value) : Attribute(std::move(name), int64_t{value}) {}
Attribute::Attribute(std::string name, int64_t value) : name(std::move(name)), kind(AttrKind::integer), value(value) {}
Attribute::Attribute(std::string name, float value) : name(std::move(name)), kind(AttrKind::real), value(value) {}
Attribute::Attribute(std::string name, std::string value)
    : name(std::move(name)), kind(AttrKind::string), value(std::move(value)) {}
Attribute::Attribute(std::string name, Tensor value)
    : name(std::move(name)), kind(AttrKind::tensor), value(std::move(value)) {}
Attribute::Attribute(std::string name, Graph* value) : name(std::move(name)), kind(AttrKind::graph), value(value) {}
Attribute::Attribute(std::string name, Ints value)
    : name(std::move(name)), kind(AttrKind::integers), value(std::move(value)) {}
Attribute::Attribute(std::string name, std::vector<float> value)
    : name(std::move(name)), kind(AttrKind::reals), value(std::move(value)) {}
Attribute::Attribute(std::string name, std::vector<std::string> value)
    : name(std::move(name)), kind(AttrKind::strings), value(std::move(value)) {}
Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;

int64_t Attribute::integer() const { return held_or_empty<int64_t>(*this); }
float Attribute::real() const { return held_or_empty<float>(*this); }
const std::string& Attribute::string() const { return held_or_empty<std::string>(*this); }
const Tensor& Attribute::tensor() const { return held_or_empty<Tensor>(*this); }
Graph* Attribute::graph() const { return held_or_empty<Graph*>(*this); }
const Ints& Attribute::integers() const { return held_or_empty<Ints>(*this); }
const std::vector<float>& Attribute::reals() const { return held_or_empty<std::vector<float>>(*this); }
const std::vector<std::string>& Attribute::strings() const { return held_or_empty<std::vector<std::string>>(*this); }
const std::vector<Tensor>& Attribute::tensors() const { return held_or_empty<std::vector<Tensor>>(*this); }
const std::vector<SparseTensor>& Attribute::sparse_tensors() const {
  return held_or_empty<std::vector<SparseTensor>>(*this);
}
const std::vector<Type>& Attribute::types() const { return held_or_empty<std::vector<Type>>(*this); }

std::span<Graph* const> Attribute::graphs() const {
  if (Graph* const* one = std::get_if<Graph*>(&value)) return {one, *one ? size_t{1} : 0};
  if (const auto* several = std::get_if<std::vector<Graph*>>(&value)) return *several;
  return {};
}

bool same_value(const Attribute& a, const Attribute& b) {
  if (a.kind != b.kind || a.reference != b.reference) return false;
  if (!a.reference.empty()) return true;
  switch (a.kind) {
    case AttrKind::real:
      return same_float_bits(a.real(), b.real());
    case AttrKind::integer:
      return a.integer() == b.integer();
    case AttrKind::string:
      return a.string() == b.string();
    case AttrKind::tensor:
      return a.tensor() && b.tensor() && identical(a.tensor(), b.tensor());
    case AttrKind::reals:
      return std::equal(a.reals().begin(), a.reals().end(), b.reals().begin(), b.reals().end(), same_float_bits);
    case AttrKind::integers:
      return a.integers() == b.integers();
    case AttrKind::strings:
      return a.strings() == b.strings();
    case AttrKind::tensors:
      return std::equal(a.tensors().begin(), a.tensors().end(), b.tensors().begin(), b.tensors().end(), identical);
    default:
      return false;
  }
}

Tensor dense_tensor_of(const Attribute& attribute) {
  if (!attribute.reference.empty()) return {};
  const auto length = [](const auto& list) { return Ints{static_cast<int64_t>(list.size())}; };
  switch (attribute.kind) {
    case AttrKind::tensor:
      return attribute.tensor();
    case AttrKind::integer:
      return Tensor::int64_scalar(attribute.integer());
    case AttrKind::integers:
      return Tensor::int64_list(attribute.integers());
    case AttrKind::real: {
      const float value = attribute.real();
      return float_tensor({}, {&value, 1});
    }
    case AttrKind::reals:
      return float_tensor(length(attribute.reals()), attribute.reals());
    case AttrKind::string:
      return Tensor::from_strings({}, {attribute.string()});
    case AttrKind::strings:
      return Tensor::from_strings(length(attribute.strings()), attribute.strings());
    default:
      return {};
  }
}

}  // namespace onnxc::core
