// Each file in this folder holds the rules on one subject, and lists them through one of these.
#pragma once

#include "rewrite/rule.h"

namespace onnxc::core {

Rules rules_for_folding();
Rules rules_for_duplicates();
Rules rules_for_no_ops();
Rules rules_for_repairs();
Rules rules_for_shape_values();
Rules rules_for_shape_operands();
Rules rules_for_casts();
Rules rules_for_activations();
Rules rules_for_normalizations();
Rules rules_for_attention();
Rules rules_for_rotary();
Rules rules_for_arithmetic();
Rules rules_for_logic();
Rules rules_for_broadcasts();
Rules rules_for_reshapes();
Rules rules_for_transposes();
Rules rules_for_reductions();
Rules rules_for_slices();
Rules rules_for_concats();
Rules rules_for_gathers();
Rules rules_for_pads();
Rules rules_for_affine();
Rules rules_for_scales();
Rules rules_for_matmuls();
Rules rules_for_batches();
Rules rules_for_modulations();
Rules rules_for_slice_assignments();
Rules rules_for_quantization();
Rules rules_for_sequences();
Rules rules_for_branches();
Rules rules_for_loops();
Rules rules_for_siblings();
Rules rules_for_twins();
Rules rules_for_movements();
Rules rules_for_shuffles();
Rules rules_for_recurrences();
Rules rules_for_lookups();
Rules rules_for_early_selections();
Rules rules_for_pools();
Rules rules_for_quantized_weights();
Rules rules_for_upsamplings();
Rules rules_for_blocked_layouts();
Rules rules_for_slow_kernels();
Rules rules_for_winograd();

}  // namespace onnxc::core
