// Cast, CastLike and BitCast.
#include <algorithm>
#include <cmath>

#include "eval/blocks.h"
#include "eval/cells.h"
#include "eval/evaluate.h"
#include "eval/numbers.h"
#include "ir/elements.h"
#include "support/scan.h"

namespace onnxc::core::eval {
namespace {

constexpr int64_t kCastRun = 2048;

template <class T>
Filler convert_through(const Tensor& tensor, ElemType to, Narrowing narrowing) {
  return {[=, from = tensor.type(), source = tensor.bytes()](int64_t first, int64_t count, std::byte* out) {
    T run[kCastRun];
    for (int64_t done = 0; done < count; done += kCastRun) {
      const int64_t length = std::min(kCastRun, count - done);
      load_elements(from, source.view.data(), first + done, length, run);
      store_elements(to, out, done, length, run, narrowing);
    }
  }};
}

Filler convert_numbers(const Tensor& tensor, ElemType to, Narrowing narrowing) {
  const ElemType from = tensor.type();
  // The reference runtime reaches the narrow floats by way of float, and so may round twice.
  if (is_minifloat(to) || (is_float(from) && from != ElemType::float64))
    return convert_through<float>(tensor, to, narrowing);
  if (from == ElemType::float64) return convert_through<double>(tensor, to, narrowing);
  if (from == ElemType::uint64) return convert_through<uint64_t>(tensor, to, narrowing);
  return convert_through<int64_t>(tensor, to, narrowing);
}

// Whether the standard defines the result for every element.
bool is_defined_for(const Tensor& tensor, ElemType to) {
  const auto is_defined = [to](double x) {
    if (to == ElemType::float8e8m0) return !std::signbit(x);
    // Runtimes truncate to the wider integers, but some round to the packed ones.
    return fits(to, x) && (bit_width(to) >= 8 || x == std::trunc(x));
  };
  const Bytes source = tensor.bytes();
  double run[kCastRun];
  for (int64_t done = 0; done < tensor.size(); done += kCastRun) {
    const int64_t length = std::min(kCastRun, tensor.size() - done);
    load_elements(tensor.type(), source.view.data(), done, length, run);
    if (!std::all_of(run, run + length, is_defined)) return false;
  }
  return true;
}

// Only integers: runtimes differ on how many digits a float gets.
Tensor print_numbers(const Tensor& tensor) {
  require(is_integer(tensor.type()));
  std::vector<std::string> strings;
  for (const int64_t x : tensor.to_ints())
    strings.push_back(tensor.type() == ElemType::uint64 ? std::to_string(static_cast<uint64_t>(x)) : std::to_string(x));
  return Tensor::from_strings(tensor.dims(), std::move(strings));
}

template <class T>
std::vector<T> parse_numbers(const Tensor& tensor) {
  std::vector<T> values;
  for (std::string_view text : tensor.strings()) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    require(parse_number(text, values.emplace_back()));
  }
  return values;
}

Tensor parse_strings(const Tensor& tensor, ElemType to) {
  require(bit_width(to) >= 16 || is_integer(to));
  if (is_float(to)) return tensor_of(to, tensor.dims(), parse_numbers<double>(tensor));
  return tensor_of(to, tensor.dims(), parse_numbers<int64_t>(tensor));
}

Narrowing narrowing_of(const Call& call) {
  const std::string_view mode = string_attribute(call.node, "round_mode");
  require(mode == "up" || mode == "down" || mode == "nearest");
  return {call.flag("saturate"), mode == "up"     ? PowerRounding::up
                                 : mode == "down" ? PowerRounding::down
                                                  : PowerRounding::nearest};
}

Tensors cast_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const ElemType to = call.node.is(Op::Cast) ? call.type_attribute("to") : call.input(1).type();
  call.reserve(to, x.dims());
  // Opset 24 changed what an infinity saturates to in the types that have no negative zero.
  if (call.opset < 24 && (to == ElemType::float8e4m3fnuz || to == ElemType::float8e5m2fnuz) && is_float(x.type())) {
    for (const double value : x.to_doubles()) require(!std::isinf(value));
  }
  return {convert(x, to, narrowing_of(call))};
}

Tensors bit_cast_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const ElemType to = call.type_attribute("to");
  require(bit_width(to) != 0 && bit_width(to) == bit_width(x.type()));
  call.reserve(to, x.dims());
  // A new storage, because a file's own may remember a field that belongs to the old type.
  return {deferred(to, x.dims(), {&x, 1}, [=] { return Tensor::from_bytes(to, x.dims(), x.bytes()); })};
}

}  // namespace

Tensor convert(const Tensor& tensor, ElemType to, Narrowing narrowing) {
  const ElemType from = tensor.type();
  if (from == to) return tensor.reshaped(tensor.dims());
  if (to == ElemType::string) return print_numbers(tensor);
  require(is_numeric(to));
  if (from == ElemType::string) return parse_strings(tensor, to);
  require(is_numeric(from));
  if (to == ElemType::float8e8m0 || (is_float(from) && is_integer(to))) require(is_defined_for(tensor, to));
  return deferred_blocks(to, tensor.dims(), {&tensor, 1}, [=] { return convert_numbers(tensor, to, narrowing); });
}

KernelTable cast_kernels() {
  return {{Op::Cast, cast_kernel}, {Op::CastLike, cast_kernel}, {Op::BitCast, bit_cast_kernel}};
}

}  // namespace onnxc::core::eval
