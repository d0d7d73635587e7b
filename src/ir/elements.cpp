// One plain loop for each pair of a stored type and a working type.
#include "ir/elements.h"

#include <cmath>
#include <cstring>
#include <type_traits>

namespace onnxc::core {
namespace {

static_assert(std::endian::native == std::endian::little, "raw data is copied as it is, and is little-endian");

template <class To, class From>
To convert_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::isnan(value)) return 0;
    if (value < 0) return static_cast<To>(value < -0x1p63 ? INT64_MIN : static_cast<int64_t>(value));
    return static_cast<To>(value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class Stored, class T, class Decode>
void load_run(const std::byte* data, int64_t first, int64_t count, T* out, Decode decode) {
  data += first * sizeof(Stored);
  for (int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, data + i * sizeof(Stored), sizeof(Stored));
    out[i] = convert_number<T>(decode(stored));
  }
}

template <class Stored, class T>
void load_run(const std::byte* data, int64_t first, int64_t count, T* out) {
  load_run<Stored>(data, first, count, out, [](Stored stored) { return stored; });
}

template <class T, class Encode>
void store_run(std::byte* data, int64_t first, int64_t count, const T* in, Encode encode) {
  using Stored = decltype(encode(*in));
  data += first * sizeof(Stored);
  for (int64_t i = 0; i < count; ++i) {
    const Stored stored = encode(in[i]);
    std::memcpy(data + i * sizeof(Stored), &stored, sizeof(Stored));
  }
}

template <class Stored, class T>
void store_run(std::byte* data, int64_t first, int64_t count, const T* in) {
  store_run(data, first, count, in, [](T value) { return convert_number<Stored>(value); });
}

// The value of a code of one of the remaining types, all at most 8 bits wide.
float decode_small(ElemType type, int code) {
  if (is_float(type)) return decode_minifloat(type, code);
  const int sign_bit = is_signed_integer(type) ? 1 << (bit_width(type) - 1) : 0;
  return static_cast<float>((code ^ sign_bit) - sign_bit);
}

template <class T>
void load_small(ElemType type, const std::byte* data, int64_t first, int64_t count, T* out) {
  const int bits = bit_width(type);
  T table[256] = {};
  for (int code = 0; code < 1 << bits; ++code) table[code] = convert_number<T>(decode_small(type, code));
  for (int64_t i = 0; i < count; ++i) out[i] = table[read_packed(data, first + i, bits)];
}

template <class T>
void store_small(ElemType type, std::byte* data, int64_t first, int64_t count, const T* in, Narrowing narrowing) {
  const int bits = bit_width(type);
  const bool real = is_float(type);
  for (int64_t i = 0; i < count; ++i) {
    write_packed(data, first + i, bits,
                 real ? encode_minifloat(type, static_cast<double>(in[i]), narrowing) : convert_number<uint8_t>(in[i]));
  }
}

}  // namespace

bool is_numeric(ElemType type) { return is_float(type) || is_integer(type) || type == ElemType::boolean; }

int64_t raw_byte_size(ElemType type, int64_t count) {
  const int bits = bit_width(type);
  if (bits != 0 && count / 8 >= INT64_MAX / bits) return INT64_MAX;
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

uint8_t read_packed(const std::byte* data, int64_t index, int bits) {
  const std::byte* at = data + index * bits / 8;
  const int shift = static_cast<int>(index * bits % 8);
  auto window = static_cast<unsigned>(at[0]);
  if (shift + bits > 8) window |= static_cast<unsigned>(at[1]) << 8;
  return window >> shift & ((1U << bits) - 1);
}

void write_packed(std::byte* data, int64_t index, int bits, uint8_t code) {
  std::byte* at = data + index * bits / 8;
  const int shift = static_cast<int>(index * bits % 8);
  const unsigned mask = ((1U << bits) - 1) << shift;
  const unsigned window = unsigned{code} << shift & mask;
  at[0] = static_cast<std::byte>((static_cast<unsigned>(at[0]) & ~mask) | window);
  if (shift + bits > 8) at[1] = static_cast<std::byte>((static_cast<unsigned>(at[1]) & ~(mask >> 8)) | window >> 8);
}

template <class T>
void load_elements(ElemType type, const std::byte* data, int64_t first, int64_t count, T* out) {
  switch (type) {
    case ElemType::float32:
      return load_run<float>(data, first, count, out);
    case ElemType::float64:
      return load_run<double>(data, first, count, out);
    case ElemType::int8:
      return load_run<int8_t>(data, first, count, out);
    case ElemType::int16:
      return load_run<int16_t>(data, first, count, out);
    case ElemType::int32:
      return load_run<int32_t>(data, first, count, out);
    case ElemType::int64:
      return load_run<int64_t>(data, first, count, out);
    case ElemType::uint8:
      return load_run<uint8_t>(data, first, count, out);
    case ElemType::uint16:
      return load_run<uint16_t>(data, first, count, out);
    case ElemType::uint32:
      return load_run<uint32_t>(data, first, count, out);
    case ElemType::uint64:
      return load_run<uint64_t>(data, first, count, out);
    case ElemType::boolean:
      return load_run<uint8_t>(data, first, count, out, [](uint8_t b) { return b != 0; });
    case ElemType::float16:
      return load_run<uint16_t>(data, first, count, out, [](uint16_t b) { return from_float16(b); });
    case ElemType::bfloat16:
      return load_run<uint16_t>(data, first, count, out, [](uint16_t b) { return from_bfloat16(b); });
    default:
      return load_small(type, data, first, count, out);
  }
}

template <class T>
void store_elements(ElemType type, std::byte* data, int64_t first, int64_t count, const T* in, Narrowing narrowing) {
  switch (type) {
    case ElemType::float32:
      return store_run<float>(data, first, count, in);
    case ElemType::float64:
      return store_run<double>(data, first, count, in);
    case ElemType::int8:
    case ElemType::uint8:
      return store_run<uint8_t>(data, first, count, in);
    case ElemType::int16:
    case ElemType::uint16:
      return store_run<uint16_t>(data, first, count, in);
    case ElemType::int32:
    case ElemType::uint32:
      return store_run<uint32_t>(data, first, count, in);
    case ElemType::int64:
    case ElemType::uint64:
      return store_run<uint64_t>(data, first, count, in);
    case ElemType::boolean:
      return store_run(data, first, count, in, [](T x) { return static_cast<uint8_t>(x != 0); });
    case ElemType::float16:
    case ElemType::bfloat16:
      if constexpr (std::is_same_v<T, float>) {
        if (type == ElemType::float16) return store_run(data, first, count, in, [](T x) { return to_float16(x); });
        return store_run(data, first, count, in, [](T x) { return to_bfloat16(x); });
      } else {
        return store_run(data, first, count, in, [=](T x) { return encode_minifloat(type, static_cast<double>(x)); });
      }
    default:
      return store_small(type, data, first, count, in, narrowing);
  }
}

template void load_elements(ElemType, const std::byte*, int64_t, int64_t, float*);
template void load_elements(ElemType, const std::byte*, int64_t, int64_t, double*);
template void load_elements(ElemType, const std::byte*, int64_t, int64_t, int64_t*);
template void load_elements(ElemType, const std::byte*, int64_t, int64_t, uint64_t*);
template void store_elements(ElemType, std::byte*, int64_t, int64_t, const float*, Narrowing);
template void store_elements(ElemType, std::byte*, int64_t, int64_t, const double*, Narrowing);
template void store_elements(ElemType, std::byte*, int64_t, int64_t, const int64_t*, Narrowing);
template void store_elements(ElemType, std::byte*, int64_t, int64_t, const uint64_t*, Narrowing);

}  // namespace onnxc::core
