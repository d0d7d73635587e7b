#include "rewrite/rule.h"

#include "rewrite/rules/subjects.h"

namespace onnxc::core {

Operators::Operators(bool (*family)(Op)) {
  for (int op = 0; op < kOpCount; ++op) {
    if (family(static_cast<Op>(op))) ops_.push_back(static_cast<Op>(op));
  }
}

const Rules& all_rules() {
  // Rules that delete come first; then fusions, before the smaller rewrites that would break up their patterns.
  static const Rules kRules = [] {
    Rules rules;
    for (const auto subject : {rules_for_folding,
                               rules_for_duplicates,
                               rules_for_no_ops,
                               rules_for_repairs,
                               rules_for_shape_values,
                               rules_for_shape_operands,
                               rules_for_casts,
                               rules_for_activations,
                               rules_for_normalizations,
                               rules_for_attention,
                               rules_for_rotary,
                               rules_for_arithmetic,
                               rules_for_logic,
                               rules_for_broadcasts,
                               rules_for_reshapes,
                               rules_for_transposes,
                               rules_for_reductions,
                               rules_for_slices,
                               rules_for_concats,
                               rules_for_gathers,
                               rules_for_pads,
                               rules_for_affine,
                               rules_for_scales,
                               rules_for_matmuls,
                               rules_for_batches,
                               rules_for_modulations,
                               rules_for_slice_assignments,
                               rules_for_quantization,
                               rules_for_sequences,
                               rules_for_branches,
                               rules_for_loops,
                               rules_for_recurrences,
                               rules_for_siblings,
                               rules_for_twins,
                               rules_for_movements,
                               rules_for_shuffles,
                               rules_for_lookups,
                               rules_for_early_selections,
                               rules_for_pools,
                               rules_for_quantized_weights,
                               rules_for_upsamplings,
                               rules_for_blocked_layouts,
                               rules_for_slow_kernels,
                               rules_for_winograd}) {
      for (Rule& rule : subject()) rules.push_back(std::move(rule));
    }
    return rules;
  }();
  return kRules;
}

}  // namespace onnxc::core
