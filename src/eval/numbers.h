// Computing on the elements of tensors, in two working types: double for floats, int64_t for integers and booleans.
//
// A float sum, product, quotient or square root that is computed in double and then rounded to a narrower type has the
// same bits as one computed in that type. Integers wrap when stored; a uint64 is its bit pattern.
#pragma once

#include <functional>

#include "eval/kernel.h"
#include "ir/minifloat.h"

namespace onnxc::core::eval {

// Integers up to here are exact as doubles.
constexpr double kMaxExactInteger = 0x1p53;

template <class T>
std::vector<T> numbers_of(const Tensor& tensor);
// A narrow float is rounded to float first, as the reference runtime computes it in float.
Tensor tensor_of(ElemType type, Ints dims, std::span<const double> values);
Tensor tensor_of(ElemType type, Ints dims, std::span<const int64_t> values);
// The value that a tensor of `type` would hold.
double round_to(ElemType type, double value);

struct IntegerRange {
  double lowest, highest;
};
IntegerRange range_of(ElemType integer_type);
// Whether `value`, without its fraction, is a number of that type.
bool fits(ElemType integer_type, double value);

// A run of elements from each of up to three operands. The results replace `x`.
template <class T>
struct Run {
  T* x;
  const T* y;
  const T* z;
  int64_t size;
};

template <class T>
using RunLoop = std::function<void(const Run<T>&)>;

// Broadcasts the operands against each other and gives `loop` a few thousand elements at a time, on any thread.
template <class T>
Tensor map_runs(ElemType type, std::span<const Tensor> operands, const RunLoop<T>& loop, Narrowing narrowing = {});
// The same, deferred when large: `loop` must not decline, and must own what it uses.
Tensor deferred_runs(ElemType type, const Tensors& operands, const RunLoop<double>& loop);

// What a binary operator does to two elements; declines if it does not take the type. The function may decline too.
template <class T>
using Combiner = T (*)(T, T);
template <class T>
Combiner<T> combiner_for(Op op, ElemType type);
template <>
Combiner<double> combiner_for<double>(Op op, ElemType type);
template <>
Combiner<int64_t> combiner_for<int64_t>(Op op, ElemType type);

// A binary operator on whole tensors, with broadcasting. Deferred when large, unless it can fail.
Tensor combine(Op op, const Tensor& a, const Tensor& b);
// Cast. Deferred when large, unless it can fail.
Tensor convert(const Tensor& tensor, ElemType to, Narrowing narrowing = {});
// Concat. Deferred when large.
Tensor concatenate(std::span<const Tensor> parts, int64_t axis);

}  // namespace onnxc::core::eval
