// The functions of the operator table, by the file that holds them. Each adds the crossings of the surveyed node.
#pragma once

#include "layout/operators/survey.h"

namespace onnxc::core::layout {

// elementwise.cpp
void cross_elementwise(Survey& survey);
void cross_first_input(Survey& survey);
void cross_dropout(Survey& survey);
void cross_quantization(Survey& survey);
void cross_dynamic_quantization(Survey& survey);
void cross_quantized_binary(Survey& survey);

// along_axes.cpp
void cross_concat(Survey& survey);
void cross_along_first_axis(Survey& survey);
void cross_elements(Survey& survey);
void cross_top_k(Survey& survey);
void cross_cumulative(Survey& survey);
void cross_reverse_sequence(Survey& survey);
void cross_trilu(Survey& survey);
void cross_reduction(Survey& survey);
void cross_arg_extreme(Survey& survey);
void cross_global_average_pool(Survey& survey);
void cross_gather(Survey& survey);
void cross_one_hot(Survey& survey);

// normalizations.cpp
void cross_softmax(Survey& survey);
void cross_flattening_softmax(Survey& survey);
void cross_layer_normalization(Survey& survey);
void cross_instance_normalization(Survey& survey);
void cross_batch_normalization(Survey& survey);

// extents.cpp
void cross_slice(Survey& survey);
void cross_pad(Survey& survey);
void cross_tile(Survey& survey);
void cross_expand(Survey& survey);
void cross_constant_of_shape(Survey& survey);
void cross_resize(Survey& survey);
void cross_shape(Survey& survey);
void cross_size(Survey& survey);

// reshapes.cpp
void cross_squeeze(Survey& survey);
void cross_unsqueeze(Survey& survey);
void cross_reshape(Survey& survey);

// products.cpp
void cross_matmul(Survey& survey);
void cross_gemm(Survey& survey);
void cross_einsum(Survey& survey);

// control_flow.cpp
void cross_if(Survey& survey);
void cross_loop(Survey& survey);
void cross_scan(Survey& survey);

}  // namespace onnxc::core::layout
