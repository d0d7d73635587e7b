// Reads and writes the elements of raw data, whatever their type, width and alignment.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/elem_type.h"
#include "ir/minifloat.h"

namespace onnxc::core {

// Real, integer or boolean.
bool is_numeric(ElemType type);

// The length of the raw data of `count` elements; INT64_MAX if that overflows.
int64_t raw_byte_size(ElemType type, int64_t count);

// Element `index` of data packed at `bits` (at most 8) each, from the low bits up and with no padding.
uint8_t read_packed(const std::byte* data, int64_t index, int bits);
void write_packed(std::byte* data, int64_t index, int bits, uint8_t code);

// These convert elements [first, first + count) of `data`, of a numeric `type`, as Cast does. T is float, double,
// int64_t or uint64_t. Where Cast is undefined, a float is clamped to 64 bits and then wraps; NaN gives 0.
template <class T>
void load_elements(ElemType type, const std::byte* data, int64_t first, int64_t count, T* out);
template <class T>
void store_elements(ElemType type, std::byte* data, int64_t first, int64_t count, const T* in,
                    Narrowing narrowing = {});

}  // namespace onnxc::core
