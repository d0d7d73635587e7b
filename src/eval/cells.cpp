// Unpacking and packing cells, and the strided copy behind Transpose, Slice, Expand and Tile.
#include "eval/cells.h"

#include <algorithm>

#include "eval/blocks.h"
#include "eval/deferred.h"
#include "eval/strides.h"
#include "ir/elements.h"

namespace onnxc::core::eval {
namespace {

using StringCell = const std::string*;
constexpr int64_t kMaxStringBytes = int64_t{1} << 28;

int64_t cell_width(ElemType type) {
  if (type == ElemType::string) return sizeof(StringCell);
  require(bit_width(type) != 0);
  return (bit_width(type) + 7) / 8;
}

Bytes owned_bytes(const std::shared_ptr<std::byte[]>& data, int64_t size) {
  return {{data.get(), static_cast<size_t>(size)}, data};
}

Bytes unpacked_cells(const Tensor& tensor) {
  if (tensor.type() == ElemType::string) {
    const auto pointers = std::make_shared<std::vector<StringCell>>();
    for (const std::string& text : tensor.strings()) pointers->push_back(&text);
    return {std::as_bytes(std::span(*pointers)), pointers};
  }
  const int bits = bit_width(tensor.type());
  Bytes raw = tensor.bytes();
  if (bits >= 8) return raw;
  const auto data = allocate_bytes(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) data[i] = std::byte{read_packed(raw.view.data(), i, bits)};
  return owned_bytes(data, tensor.size());
}

std::vector<std::string> strings_from_cells(const std::byte* data, int64_t count) {
  std::vector<std::string> strings(count);
  int64_t total = 0;
  for (int64_t i = 0; i < count; ++i) {
    StringCell cell = nullptr;
    std::memcpy(static_cast<void*>(&cell), data + i * sizeof(StringCell), sizeof(StringCell));
    if (cell) strings[i] = *cell;
    total += static_cast<int64_t>(strings[i].size());
    require(total <= kMaxStringBytes);
  }
  return strings;
}

// Two axes of a strided copy. Columns are adjacent in the result.
struct Plane {
  int64_t rows, columns;
  int64_t source_row_stride, source_column_stride, result_row_stride;
};

// Works tile by tile, so that both sides stay in the cache when one is read across its rows.
template <int64_t Width>
void copy_plane(std::byte* result, const std::byte* source, Plane plane) {
  constexpr int64_t kTileRows = 64, kTileColumns = 16;
  for (int64_t top = 0; top < plane.rows; top += kTileRows) {
    const int64_t bottom = std::min(top + kTileRows, plane.rows);
    for (int64_t left = 0; left < plane.columns; left += kTileColumns) {
      const int64_t right = std::min(left + kTileColumns, plane.columns);
      for (int64_t row = top; row < bottom; ++row) {
        for (int64_t column = left; column < right; ++column) {
          std::memcpy(result + (row * plane.result_row_stride + column) * Width,
                      source + (row * plane.source_row_stride + column * plane.source_column_stride) * Width, Width);
        }
      }
    }
  }
}

void copy_plane(std::byte* result, const std::byte* source, const Plane& plane, int64_t width) {
  switch (width) {
    case 1:
      return copy_plane<1>(result, source, plane);
    case 2:
      return copy_plane<2>(result, source, plane);
    case 4:
      return copy_plane<4>(result, source, plane);
    case 8:
      return copy_plane<8>(result, source, plane);
    default:
      return copy_plane<16>(result, source, plane);
  }
}

// A strided view with its axes merged, to be copied a range of its first axis at a time.
class StridedView {
 public:
  StridedView(const Tensor& tensor, Ints dims, Ints strides, int64_t start)
      : source_(tensor),
        width_(cell_width(tensor.type())),
        start_(start),
        dims_(std::move(dims)),
        strides_(std::move(strides)) {
    coalesce(dims_, strides_);
  }

  // In elements. If the first axis is the adjacent one in the source, a block takes several cache lines of it.
  int64_t block() const {
    constexpr int64_t kBytesAcross = 512;
    const int64_t slice = product(dims_, 1);
    return slice * std::max(strides_[0] == 1 ? kBytesAcross / width_ : 1, kBlockElements / slice);
  }

  // `first` and `count` are whole slices along the first axis.
  void operator()(int64_t first, int64_t count, std::byte* out) const {
    const Ints result_strides = strides_of(dims_);
    const int64_t start = start_ + first / result_strides[0] * strides_[0];
    Ints outer = dims_;
    outer[0] = count / result_strides[0];
    Plane plane{.rows = 1, .columns = outer.back(), .source_column_stride = strides_.back()};
    outer.back() = 1;
    const size_t across = std::find(strides_.begin(), strides_.end(), 1) - strides_.begin();
    if (strides_.back() != 1 && across < strides_.size()) {
      plane = {outer[across], plane.columns, 1, strides_.back(), result_strides[across]};
      outer[across] = 1;
    }
    for (Odometer at(outer, {result_strides, strides_}); !at.done(); at.advance()) {
      std::byte* to = out + at.offset(0) * width_;
      if (plane.source_column_stride == 1) {
        std::memcpy(to, source_.at(start + at.offset(1)), plane.columns * width_);
      } else {
        copy_plane(to, source_.at(start + at.offset(1)), plane, width_);
      }
    }
  }

 private:
  Cells source_;
  int64_t width_, start_;
  Ints dims_, strides_;
};

}  // namespace

Cells::Cells(const Tensor& tensor)
    : tensor_(tensor), width_(cell_width(tensor.type())), bytes_(unpacked_cells(tensor)) {}

Assembly::Assembly(ElemType type, Ints dims) : type_(type), dims_(std::move(dims)), width_(cell_width(type)) {
  require_sane(dims_);
  size_ = product(dims_);
  data_ = allocate_bytes(size_ * width_);
}

void Assembly::clear() { std::memset(data_.get(), 0, size_ * width_); }

Tensor Assembly::finish() const {
  if (type_ == ElemType::string) return Tensor::from_strings(dims_, strings_from_cells(data_.get(), size_));
  const int bits = bit_width(type_);
  if (bits >= 8) return Tensor::from_bytes(type_, dims_, owned_bytes(data_, size_ * width_));
  std::vector<std::byte> packed(raw_byte_size(type_, size_));
  for (int64_t i = 0; i < size_; ++i) write_packed(packed.data(), i, bits, static_cast<uint8_t>(data_[i]));
  return Tensor::from_bytes(type_, dims_, std::move(packed));
}

Tensor strided_copy(const Tensor& tensor, const Ints& dims, Ints strides, int64_t start) {
  Assembly result(tensor.type(), dims);
  if (product(dims) == 0) return result.finish();
  StridedView(tensor, dims, std::move(strides), start)(0, product(dims), result.at(0));
  return result.finish();
}

Tensor deferred_copy(const Tensor& tensor, const Ints& dims, const Ints& strides, int64_t start) {
  // Only the cells of whole-byte numbers are raw data as they stand.
  if (bit_width(tensor.type()) < 8 || product(dims) < kBlockElements) {
    return deferred(tensor.type(), dims, {&tensor, 1}, [=] { return strided_copy(tensor, dims, strides, start); });
  }
  return deferred_blocks(tensor.type(), dims, {&tensor, 1}, [=] {
    const StridedView view(tensor, dims, strides, start);
    return Filler{view, view.block()};
  });
}

Tensor broadcast_to(const Tensor& tensor, const Ints& dims) {
  const Ints strides = broadcast_strides(tensor.dims(), dims);
  return product(dims) == tensor.size() ? tensor.reshaped(dims) : strided_copy(tensor, dims, strides);
}

Tensor permute(const Tensor& tensor, const Ints& permutation) {
  require(permutation.size() == tensor.dims().size() && checked_axes(permutation, tensor.rank()) == permutation);
  const Ints source_strides = strides_of(tensor.dims());
  Ints dims, strides;
  for (const int64_t axis : permutation) {
    dims.push_back(tensor.dims()[axis]);
    strides.push_back(source_strides[axis]);
  }
  Ints merged_dims = dims, merged_strides = strides;
  coalesce(merged_dims, merged_strides);
  if (merged_dims.size() == 1) return tensor.reshaped(dims);  // Only axes of size 1 move.
  return deferred_copy(tensor, dims, strides);
}

Tensor take(const Tensor& tensor, int axis, const Ints& positions, const Tensor& fill) {
  const Lanes lanes(tensor.dims(), axis);
  Ints dims = tensor.dims();
  dims[axis] = static_cast<int64_t>(positions.size());
  Assembly result(tensor.type(), dims);
  if (product(dims) == 0) return result.finish();
  const Cells source(tensor);
  const Cells filler = fill ? Cells(broadcast_to(fill, {lanes.inner})) : source;
  int64_t to = 0;
  for (int64_t outer = 0; outer < lanes.outer; ++outer) {
    for (const int64_t position : positions) {
      if (position < 0) {
        result.copy(to, filler, 0, lanes.inner);
      } else {
        result.copy(to, source, (outer * lanes.length + position) * lanes.inner, lanes.inner);
      }
      to += lanes.inner;
    }
  }
  return result.finish();
}

Tensor take_flat(const Tensor& tensor, const Ints& offsets, Ints dims) {
  return take(tensor.reshaped({tensor.size()}), 0, offsets).reshaped(std::move(dims));
}

Tensor zeros(ElemType type, Ints dims) {
  Assembly result(type, std::move(dims));
  result.clear();
  return result.finish();
}

}  // namespace onnxc::core::eval
