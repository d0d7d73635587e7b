// ConstantPool: one initializer per distinct tensor, in the outermost graph, where every body can read it.
#pragma once

#include "ir/graph.h"
#include "rewrite/memo.h"

namespace onnxc::core {

class ConstantPool {
 public:
  enum class Start : uint8_t {
    with_initializers,  // Takes in every constant initializer under the root, merging equal ones.
    empty,              // Leaves the model's own constants alone.
  };
  explicit ConstantPool(Graph& root, Start start = Start::with_initializers);
  void take_in_constant_nodes();

  Value* get(Tensor tensor);
  // How many bytes one rewrite may add to the constants.
  int64_t growth_limit() const;

 private:
  // The pool's equal of a tensor; or else the key under which to list it, if it can be listed.
  struct Lookup {
    Value* twin = nullptr;
    std::optional<uint64_t> free_key;
  };
  Lookup look_up(const Tensor& tensor) const;
  void take_in(Value& value);

  Graph& root_;
  Memo by_hash_;
  int64_t large_bytes_ = 0;  // Of the large constants that were taken in.
  int64_t small_bytes_ = 0;  // Of all the others, new ones included.
};

}  // namespace onnxc::core
