// The IR as protobuf messages. Each function fills a message that was opened with the object's extras.
#pragma once

#include <string_view>
#include <vector>

#include "format/data_layout.h"
#include "format/encoder.h"
#include "ir/model.h"

namespace onnxc::core {

// With a null `layout`, all data goes into the message.
void encode(Message& out, const Model& model, DataLayout* layout);
void encode(Message& out, const Function& function, DataLayout* layout);
void encode(Message& out, const Graph& graph, DataLayout* layout);
void encode(Message& out, const Attribute& attribute, DataLayout* layout);
void encode(Message& out, const Tensor& tensor, std::string_view name, DataLayout* layout);
void encode(Message& out, const Type& type);

struct ValueInfo {
  std::string_view name;
  const Declaration* declared;
  uint32_t order;
};
// The graph's value_info list, in the order to write it.
std::vector<ValueInfo> value_infos_of(const Graph& graph);

// "" for an omitted operand.
inline std::string_view name_or_empty(const Value* value) { return value ? value->name : std::string_view(); }

}  // namespace onnxc::core
