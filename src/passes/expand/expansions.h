// Operators written out in simpler ones, for `--expand` and for opsets that lack them.
#pragma once

#include <span>

#include "passes/opset/lowering.h"

namespace onnxc::core {

enum class ExpansionKind : uint8_t {
  function,    // The standard defines the operator by a function body, and the rule computes what that does.
  equivalent,  // It has no body in the standard.
  renaming,    // The same operator under its earlier or later name; only for opsets that lack this one.
};

struct Expansion {
  Op op;
  LoweringRule rule;
  ExpansionKind kind = ExpansionKind::function;
  int first = 0, last = INT32_MAX;  // The versions that the rule reads. Others are converted to the nearest first.
};

const Expansion* find_expansion(Op op);

// The tables, by subject.
std::span<const Expansion> elementwise_expansions();
std::span<const Expansion> reduction_expansions();
std::span<const Expansion> normalization_expansions();
std::span<const Expansion> product_expansions();
std::span<const Expansion> attention_expansions();
std::span<const Expansion> movement_expansions();
std::span<const Expansion> generator_expansions();
std::span<const Expansion> quantization_expansions();

// The rule for a node of the standard domain that its opset lacks, if it is one of the experimental operators that
// early exporters wrote; otherwise null.
LoweringRule find_withdrawn_expansion(const Node& node);

// Rules with a file of their own.
void einsum_by_products(Lowering& cx);
void grid_sample_by_gather(Lowering& cx);
void expand_roi_align(Lowering& cx);

// Parts that several rules use.
Value* softmax_over(Lowering& cx, Value* data, const Ints& axes, bool logarithm);
Value* log_of_one_plus(Lowering& cx, Value* x);
// `first`, `first` + 1, ... up to but not including `end`.
Ints axis_range(int64_t first, int64_t end);
// The permutation that takes axis `from` to `to` and keeps the order of the others.
Ints moving_axis(int rank, int64_t from, int64_t to);

}  // namespace onnxc::core
