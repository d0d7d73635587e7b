// ConstantPool: one initializer per distinct tensor, in the outermost graph, where every body can read it.
#pragma once

#include <unordered_map>

#include "ir/graph.h"

namespace onnxc::core {

class ConstantPool {
 public:
  // Takes in every constant initializer and Constant node under `root`, merging equal ones.
  explicit ConstantPool(Graph& root);

  Value* get(Tensor tensor);
  // How many bytes one rewrite may add to the constants.
  int64_t growth_limit() const;

 private:
  Value*& entry_for(const Tensor& tensor);
  void take_in(Value& value);

  Graph& root_;
  std::unordered_multimap<uint64_t, Value*> by_hash_;
  Value* unlisted_ = nullptr;
  int64_t large_bytes_ = 0;  // Of the large constants that were taken in.
  int64_t small_bytes_ = 0;  // Of all the others, new ones included.
};

}  // namespace onnxc::core
