// The field numbers of ONNX's protobuf messages.
#pragma once

#include <cstdint>

namespace onnxc::core::proto {

// clang-format off
namespace model {
constexpr uint32_t ir_version = 1, producer_name = 2, producer_version = 3, domain = 4, model_version = 5,
                   doc_string = 6, graph = 7, opset_import = 8, metadata_props = 14, training_info = 20,
                   functions = 25, configuration = 26;
}
namespace opset { constexpr uint32_t domain = 1, version = 2; }
namespace entry { constexpr uint32_t key = 1, value = 2; }
namespace function {
constexpr uint32_t name = 1, input = 4, output = 5, attribute = 6, node = 7, doc_string = 8, opset_import = 9,
                   domain = 10, attribute_proto = 11, value_info = 12, overload = 13, metadata_props = 14;
}
namespace graph {
constexpr uint32_t node = 1, name = 2, initializer = 5, doc_string = 10, input = 11, output = 12, value_info = 13,
                   quantization_annotation = 14, sparse_initializer = 15, metadata_props = 16;
}
namespace node {
constexpr uint32_t input = 1, output = 2, name = 3, op_type = 4, attribute = 5, doc_string = 6, domain = 7,
                   overload = 8, metadata_props = 9, device_configurations = 10;
}
namespace attribute {
constexpr uint32_t name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9, tensors = 10,
                   graphs = 11, doc_string = 13, tp = 14, type_protos = 15, type = 20, ref_attr_name = 21,
                   sparse_tensor = 22, sparse_tensors = 23;
// The field that holds the value, indexed by AttrKind.
constexpr uint32_t by_kind[] = {0, f, i, s, t, g, floats, ints, strings, tensors, graphs, sparse_tensor,
                                sparse_tensors, tp, type_protos};
constexpr int kind_count = sizeof by_kind / sizeof *by_kind;
}
namespace value_info { constexpr uint32_t name = 1, type = 2, doc_string = 3, metadata_props = 4; }
namespace tensor {
constexpr uint32_t dims = 1, data_type = 2, segment = 3, float_data = 4, int32_data = 5, string_data = 6,
                   int64_data = 7, name = 8, raw_data = 9, double_data = 10, uint64_data = 11, doc_string = 12,
                   external_data = 13, data_location = 14, metadata_props = 16;
}
namespace sparse { constexpr uint32_t values = 1, indices = 2, dims = 3; }
namespace type {
constexpr uint32_t denotation = 6;
// The field that holds the type, indexed by TypeKind.
constexpr uint32_t by_kind[] = {0, 1, 8, 4, 5, 9, 7};
// Inside those.
constexpr uint32_t elem_type = 1, shape = 2, element = 1, map_value = 2, opaque_domain = 1, opaque_name = 2;
}
namespace shape { constexpr uint32_t dim = 1; }
namespace dim { constexpr uint32_t value = 1, param = 2, denotation = 3; }
namespace annotation { constexpr uint32_t tensor_name = 1, parameters = 2; }
namespace training { constexpr uint32_t initialization = 1, algorithm = 2, initialization_binding = 3, update_binding = 4; }
namespace device { constexpr uint32_t sharding_spec = 2, tensor_name = 1; }
// clang-format on

// Not ONNX's: the text parser tells the decoder where a node, initializer or declaration stood, as line << 32 | column.
constexpr uint32_t source_position = 2047;

}  // namespace onnxc::core::proto
