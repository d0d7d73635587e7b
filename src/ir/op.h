// The operators of ai.onnx and ai.onnx.ml.
#pragma once

#include <cstdint>
#include <string_view>

namespace onnxc::core {

enum class Op : uint16_t {
  Other,
  Return,
#define ONNXC_OP(domain, name) name,
#include "ir/op_list.inc"
#undef ONNXC_OP
  Count,
};
constexpr int kOpCount = static_cast<int>(Op::Count);

std::string_view name_of(Op op);
std::string_view domain_of(Op op);
// The list has those of ai.onnx.ml last.
constexpr bool is_in_standard_domain(Op op) { return op > Op::Other && op < Op::ArrayFeatureExtractor; }
// Op::Other if the standard has no such operator.
Op find_op(std::string_view domain, std::string_view name);

}  // namespace onnxc::core
