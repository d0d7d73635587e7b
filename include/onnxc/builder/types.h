// Types and constant tensors, as a Builder takes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace onnxc::core {
struct Type;
class Tensor;
}  // namespace onnxc::core

namespace onnxc::builder {

struct Access;

// The numbers are those of the file format.
enum class DType : int32_t {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
  uint4,
  int4,
  float4e2m1,
  float8e8m0,
  uint2,
  int2,
  float6e2m3,
  float6e3m2,
};

// A size, a name or formula such as "past + seq", or neither. Dimensions of one name have one size.
struct Dim {
  std::optional<int64_t> size;
  std::string name;
  bool operator==(const Dim&) const = default;
};

class Type {
 public:
  // In ONNX's text syntax: "float[batch,3,?]", "int64" for a scalar, "float[]" for any rank, "seq(float[N])".
  Type(const std::string& text);
  Type(const char* text) : Type(std::string(text)) {}
  Type(DType dtype, const std::vector<Dim>& shape);

  DType dtype() const;                            // Undefined unless this is a tensor.
  std::optional<std::vector<Dim>> shape() const;  // Absent if the rank is unknown.
  std::string to_string() const;
  bool operator==(const Type& other) const { return to_string() == other.to_string(); }

 private:
  friend struct Access;
  Type() = default;
  std::shared_ptr<const core::Type> type_;
};

// A constant with an element type of its own. Elements are in row-major order, and copies share them.
class Tensor {
 public:
  // Floats round to `dtype`; a number that would be truncated or wrapped is an error.
  static Tensor from_reals(DType dtype, const std::vector<int64_t>& shape, std::vector<double> elements);
  static Tensor from_integers(DType dtype, const std::vector<int64_t>& shape, const std::vector<int64_t>& elements);
  static Tensor from_strings(const std::vector<int64_t>& shape, std::vector<std::string> elements);
  // Little-endian, with types of under 8 bits packed, as in a file: from_bytes(..., std::as_bytes(std::span(floats))).
  static Tensor from_bytes(DType dtype, const std::vector<int64_t>& shape, std::span<const std::byte> bytes);

 private:
  friend struct Access;
  Tensor() = default;
  std::shared_ptr<const core::Tensor> tensor_;
};

}  // namespace onnxc::builder
