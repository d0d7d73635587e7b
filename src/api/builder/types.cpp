// Implements onnxc/builder/types.h.
#include "api/builder/access.h"
#include "format/read.h"
#include "support/text.h"

namespace onnxc::builder {
namespace {

static_assert(static_cast<int>(DType::float6e3m2) + 1 == core::kElemTypeCount);

core::ElemType checked_elem(DType dtype) {
  const int number = static_cast<int>(dtype);
  if (number < 1 || number >= core::kElemTypeCount) throw UsageError(core::cat(number, " is not an element type"));
  return static_cast<core::ElemType>(number);
}

int64_t checked_count(const core::Ints& shape) {
  const std::optional<int64_t> count = core::element_count(shape);
  if (!count || *count > INT64_MAX / 128) throw UsageError(core::cat('[', core::join(shape), "] is not a shape"));
  return *count;
}

Tensor tensor_of(DType dtype, core::Ints shape, const core::Literal& elements) {
  if (checked_count(shape) != elements.size()) {
    throw UsageError(core::cat("the shape [", core::join(shape), "] needs ",
                               core::counted(checked_count(shape), "element"), ", not ", elements.size()));
  }
  return Access::wrap(core::to_tensor(elements, checked_elem(dtype)).reshaped(std::move(shape)));
}

}  // namespace

Type Access::wrap(core::Type type) {
  Type wrapped;
  wrapped.type_ = std::make_shared<const core::Type>(std::move(type));
  return wrapped;
}

Tensor Access::wrap(core::Tensor tensor) {
  Tensor wrapped;
  wrapped.tensor_ = std::make_shared<const core::Tensor>(std::move(tensor));
  return wrapped;
}

Type::Type(const std::string& text) : Type(Access::wrap(core::parse_type(text))) {}

Type::Type(DType dtype, const std::vector<Dim>& shape) {
  std::vector<core::Dim> dims;
  for (const Dim& dim : shape) {
    if (dim.size.value_or(0) < 0) throw UsageError(core::cat("a dimension cannot be ", *dim.size));
    dims.push_back(dim.size ? core::Dim::of(*dim.size) : dim.name.empty() ? core::Dim() : core::Dim::named(dim.name));
  }
  *this = Access::wrap(core::Type::tensor(checked_elem(dtype), std::move(dims)));
}

DType Type::dtype() const {
  return type_->kind == core::TypeKind::tensor ? static_cast<DType>(type_->elem) : DType::undefined;
}

std::optional<std::vector<Dim>> Type::shape() const {
  if (!type_->dims) return std::nullopt;
  std::vector<Dim> shape;
  for (const core::Dim& dim : *type_->dims) shape.push_back({dim.size, dim.name.value_or("")});
  return shape;
}

std::string Type::to_string() const { return core::to_string(*type_); }

Tensor Tensor::from_reals(DType dtype, const std::vector<int64_t>& shape, std::vector<double> elements) {
  return tensor_of(dtype, shape, core::Literal::list(std::move(elements)));
}

Tensor Tensor::from_integers(DType dtype, const std::vector<int64_t>& shape, const std::vector<int64_t>& elements) {
  return tensor_of(dtype, shape, core::Literal::list(elements));
}

Tensor Tensor::from_strings(const std::vector<int64_t>& shape, std::vector<std::string> elements) {
  return tensor_of(DType::string, shape, core::Literal::list(std::move(elements)));
}

Tensor Tensor::from_bytes(DType dtype, const std::vector<int64_t>& shape, std::span<const std::byte> bytes) {
  if (dtype == DType::string) throw UsageError("strings cannot be given as bytes");
  const core::ElemType type = checked_elem(dtype);
  const int64_t needed = (checked_count(shape) * core::bit_width(type) + 7) / 8;
  if (needed != std::ssize(bytes)) {
    throw UsageError(core::cat(core::to_string(type), '[', core::join(shape, ","), "] needs ",
                               core::counted(needed, "byte"), ", not ", bytes.size()));
  }
  return Access::wrap(core::Tensor::from_bytes(type, shape, std::vector(bytes.begin(), bytes.end())));
}

}  // namespace onnxc::builder
