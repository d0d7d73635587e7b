// A rule may do more than the pass that it stands for, so skipping it may leave more undone.
#include "api/peer_passes.h"

#include "onnxc/optimize.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Both sides are lists with spaces.
constexpr std::pair<std::string_view, std::string_view> kPeerPasses[] = {
    {"constant_folding", "fold-constants fold-known-values"},
    {"fuse_bn_into_conv fuse_add_bias_into_conv FusionConvBN FusionConvAdd FusionConvMul",
     "fold-affine fold-affine-inputs"},
    {"fuse_pad_into_conv fuse_pad_into_pool FusionPadConv", "fold-pads-into-windows"},
    {"fuse_matmul_add_bias_into_gemm FusionGemm", "fuse-gemm"},
    {"fuse_consecutive_concats", "flatten-concats"},
    {"fuse_consecutive_slices EliminationSlice", "collapse-slices"},
    {"fuse_consecutive_squeezes fuse_consecutive_unsqueezes eliminate_consecutive_idempotent_ops EliminationReshape "
     "EliminationUnsqueeze",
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
};

}  // namespace

std::vector<std::string> rules_for_peer_pass(std::string_view pass) {
  for (const auto& [passes, ours] : kPeerPasses) {
    for (const std::string& name : split(passes, ' ')) {
      if (name == pass) return split(ours, ' ');
    }
  }
  for (const RuleInfo& rule : rules()) {
    if (rule.name == pass) return {rule.name};
  }
  throw UsageError(cat("the pass ", quote(pass), " has no counterpart that can be skipped; 'onnxc rules' lists ours"));
}

}  // namespace onnxc::core
