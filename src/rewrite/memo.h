// Memo: a table from well-mixed hashes to values, in one flat array.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "ir/graph.h"

namespace onnxc::core {

class Memo {
 public:
  explicit Memo(size_t expected) : entries_(std::bit_ceil(2 * expected + 64)) {}

  Value* find(uint64_t key) const { return entries_[place_of(key)].value; }
  void note(uint64_t key, Value* value) {
    Entry& entry = entries_[place_of(key)];
    used_ += entry.value ? 0 : 1;
    entry = {key, value};
    if (2 * used_ <= entries_.size()) return;
    std::vector<Entry> earlier(4 * entries_.size());
    earlier.swap(entries_);
    for (const Entry& kept : earlier) {
      if (kept.value) entries_[place_of(kept.key)] = kept;
    }
  }

 private:
  struct Entry {
    uint64_t key = 0;
    Value* value = nullptr;
  };
  size_t place_of(uint64_t key) const {
    size_t place = key & (entries_.size() - 1);
    while (entries_[place].value && entries_[place].key != key) place = (place + 1) & (entries_.size() - 1);
    return place;
  }

  std::vector<Entry> entries_;
  size_t used_ = 0;
};

}  // namespace onnxc::core
