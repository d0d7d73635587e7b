// Parsing types and tensors.
#pragma once

#include <string_view>

#include "format/encoder.h"
#include "format/lexer.h"
#include "ir/type.h"

namespace onnxc::core {

Type parse_type(Lexer& in, int depth = 0);

// What follows a tensor's type and name: `{values}` or `[external data entries]`. `type_offset` is where the type
// stood.
void parse_tensor(Lexer& in, Message& out, const Type& type, size_t type_offset, std::string_view name);

// `["key": "value", ...]`, each as a field `number` of `out`.
void parse_entries(Lexer& in, Message& out, uint32_t number);

// Calls `item` on each element of a list that is open already, and reads its `closer`.
template <class Item>
void parse_list(Lexer& in, char closer, const Item& item) {
  if (in.accept(closer)) return;
  do {
    item();
  } while (in.accept(','));
  in.expect(closer, "or ','");
}

}  // namespace onnxc::core
