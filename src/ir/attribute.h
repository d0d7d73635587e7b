// Attribute: a named compile-time operand of a node.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/extras.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace onnxc::core {

class Graph;

// The numbers are those of the file format.
enum class AttrKind : int32_t {
  undefined = 0,
  real = 1,
  integer = 2,
  string = 3,
  tensor = 4,
  graph = 5,
  reals = 6,
  integers = 7,
  strings = 8,
  tensors = 9,
  graphs = 10,
  sparse_tensor = 11,
  sparse_tensors = 12,
  type = 13,
  types = 14,
};

// The name in ONNX's text syntax: "float", "ints", "type_proto".
std::string_view to_string(AttrKind kind);

class Attribute {
 public:
  Attribute();
  Attribute(std::string name, int value);
  Attribute(std::string name, int64_t value);
  Attribute(std::string name, float value);
  Attribute(std::string name, std::string value);
  Attribute(std::string name, Tensor value);
  Attribute(std::string name, Graph* value);
  Attribute(std::string name, Ints value);
  Attribute(std::string name, std::vector<float> value);
  Attribute(std::string name, std::vector<std::string> value);
  // Out of line: copying the variant is slow to compile.
  Attribute(const Attribute& other);
  Attribute(Attribute&& other) noexcept;
  Attribute& operator=(const Attribute& other);
  Attribute& operator=(Attribute&& other) noexcept;
  ~Attribute();

  // The value as that kind: zero, empty or null if it holds another kind or the file left the value out.
  int64_t integer() const;
  float real() const;
  const std::string& string() const;
  const Tensor& tensor() const;
  Graph* graph() const;
  const Ints& integers() const;
  const std::vector<float>& reals() const;
  const std::vector<std::string>& strings() const;
  // For the rare kinds. A lone sparse tensor or type is a list of one.
  const std::vector<Tensor>& tensors() const;
  const std::vector<SparseTensor>& sparse_tensors() const;
  const std::vector<Type>& types() const;
  // The bodies of a `graph` or `graphs` attribute.
  std::span<Graph* const> graphs() const;

  std::string name;
  AttrKind kind = AttrKind::undefined;
  bool kind_omitted = false;  // IR version 1 wrote no kind; the reader went by the value.
  // In a function body: the name of the function's attribute that supplies the value, which is then unknown.
  std::string reference;
  std::variant<std::monostate, int64_t, float, std::string, Tensor, Graph*, Ints, std::vector<float>,
               std::vector<std::string>, std::vector<Tensor>, std::vector<Graph*>, std::vector<SparseTensor>,
               std::vector<Type>>
      value;
  Extras extras;
};

// Same kind and bits, whatever the names. Bodies, sparse tensors and types never compare equal.
bool same_value(const Attribute& a, const Attribute& b);

// What a Constant with this attribute holds; no tensor if it is sparse, a reference or of another kind.
Tensor dense_tensor_of(const Attribute& attribute);

}  // namespace onnxc::core
