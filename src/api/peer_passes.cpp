// A rule may do more than the pass that it stands for, so skipping it may leave more undone.
#include "api/peer_passes.h"

#include "onnxc/optimize.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Both sides are lists with spaces.
constexpr std::pair<std::string_view, std::string_view> kPeerPasses[] = {
    {"constant_folding", "fold-constants fold-known-values"},
    {"fuse_bn_into_conv fuse_add_bias_into_conv FusionConvBN FusionConvAdd FusionConvMul FusionConvTransposeBN "
     "FusionConvTransposeAdd FusionConvTransposeMul",
     "fold-affine fold-affine-inputs"},
    {"FusionGemmAdd FusionGemmMul", "fold-affine fold-scales-into-gemm"},
    {"fuse_pad_into_conv fuse_pad_into_pool FusionPadConv", "fold-pads-into-windows"},
    {"fuse_matmul_add_bias_into_gemm FusionGemm", "fuse-gemm"},
    {"fuse_consecutive_concats EliminationConcat", "flatten-concats"},
    {"fuse_consecutive_slices EliminationSlice", "collapse-slices"},
    {"fuse_consecutive_squeezes fuse_consecutive_unsqueezes eliminate_consecutive_idempotent_ops EliminationReshape "
     "EliminationUnsqueeze fuse_consecutive_squeeze_unsqueeze",
     "collapse-reshapes"},
    {"fuse_consecutive_reduce_unsqueeze FusionReduce", "fold-reshapes-into-reductions"},
    {"fuse_consecutive_log_softmax", "fuse-softmax"},
    {"fuse_qkv", "merge-projections"},
    {"FusionGelu", "fuse-gelu"},
    {"eliminate_common_subexpression subexpression_elimination", "merge-duplicates"},
    {"eliminate_if_with_const_cond", "inline-known-branches"},
    {"eliminate_nop_dropout", "remove-dropout"},
    {"eliminate_nop_with_unit", "remove-neutral-operands"},
    {"eliminate_shape_op eliminate_shape_gather eliminate_slice_after_shape", "fold-known-values"},
    {"eliminate_identity eliminate_nop_cast eliminate_nop_concat eliminate_nop_expand eliminate_nop_flatten "
     "eliminate_nop_pad eliminate_nop_reshape eliminate_nop_split",
     "remove-no-ops"},
    {"eliminate_nop_transpose fuse_consecutive_transposes fuse_transpose_into_gemm EliminationTranspose",
     "collapse-transposes choose-layouts"},
    {"EliminationTransposeAsReshape", "reshape-unit-transposes"},
    {"EliminationTransposeViewTranspose", "shorten-movements"},
    {"fuse_concat_into_reshape FusionConcatReshape EliminationReshapeAs", "fold-reshape-targets"},
    {"rewrite_where", "simplify-where"},
    {"replace_einsum_with_matmul", "multiply-einsums"},
    {"graph_fusion",
     "fold-affine fold-affine-inputs fold-pads-into-windows fuse-gemm fold-scales-into-gemm fuse-gelu "
     "fold-reshapes-into-reductions fold-reshape-targets collapse-reshapes collapse-slices flatten-concats"},
};

// Skipping these changes nothing. onnxc has no such rewrite, or it is the clean-up that every rule relies on.
constexpr std::string_view kPassesWithoutRules =
    "nop eliminate_nop_monotone_argmax adjust_add adjust_slice_and_matmul rename_input_output "
    "set_unique_name_for_nodes "
    "lift_lexical_references split_init split_predict rewrite_input_dtype eliminate_deadend dead_node_elimination "
    "eliminate_unused_initializer eliminate_duplicate_initializer weight_tying extract_constant_to_initializer";

}  // namespace

std::vector<std::string> rules_for_peer_pass(std::string_view pass) {
  for (const auto& [passes, ours] : kPeerPasses) {
    for (const std::string& name : split(passes, ' ')) {
      if (name == pass) return split(ours, ' ');
    }
  }
  for (const std::string& name : split(kPassesWithoutRules, ' ')) {
    if (name == pass) return {};
  }
  for (const RuleInfo& rule : rules()) {
    if (rule.name == pass) return {rule.name};
  }
  throw UsageError(cat("the pass ", quote(pass), " has no counterpart that can be skipped; 'onnxc rules' lists ours"));
}

}  // namespace onnxc::core
