// WordTable: a map from short lists of 64-bit words to a small value, in two flat arrays.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "support/hash.h"

namespace onnxc::core {

// A key in the making. One that has grown too long matches nothing.
class Words {
 public:
  void add(uint64_t word) {
    if (size_ < words_.size()) words_[size_] = word;
    ++size_;
    hash_ = mix(hash_, word);
  }
  void add(const void* address) { add(reinterpret_cast<uintptr_t>(address)); }
  bool fits() const { return size_ <= words_.size(); }
  uint64_t hash() const { return hash_; }
  std::span<const uint64_t> view() const { return {words_.data(), size_}; }

 private:
  size_t size_ = 0;
  uint64_t hash_ = 0;
  std::array<uint64_t, 64> words_;
};

// It is a cache: once it is full, it takes nothing more.
template <class T>
class WordTable {
 public:
  const T* find(const Words& key) const {
    if (!key.fits() || slots_.empty()) return nullptr;
    for (size_t place = key.hash();; ++place) {
      const Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.size == 0) return nullptr;
      if (slot.hash == key.hash() && std::ranges::equal(key.view(), std::span(&words_[slot.first], slot.size)))
        return &slot.value;
    }
  }

  bool has_room_for(const Words& key) const { return key.fits() && count_ < kMostEntries; }

  // The key must be new and not empty.
  void insert(const Words& key, T value) {
    if (!has_room_for(key)) return;
    if (2 * ++count_ > slots_.size()) {
      std::vector<Slot> earlier(std::max<size_t>(4 * slots_.size(), 16));
      earlier.swap(slots_);
      for (Slot& slot : earlier) {
        if (slot.size > 0) put(std::move(slot));
      }
    }
    put({key.hash(), static_cast<uint32_t>(words_.size()), static_cast<uint32_t>(key.view().size()), std::move(value)});
    words_.insert(words_.end(), key.view().begin(), key.view().end());
  }

 private:
  static constexpr size_t kMostEntries = 1 << 15;
  struct Slot {
    uint64_t hash = 0;
    uint32_t first = 0, size = 0;
    T value{};
  };

  void put(Slot slot) {
    size_t place = slot.hash;
    while (slots_[place & (slots_.size() - 1)].size > 0) ++place;
    slots_[place & (slots_.size() - 1)] = std::move(slot);
  }

  std::vector<Slot> slots_;
  std::vector<uint64_t> words_;
  size_t count_ = 0;
};

}  // namespace onnxc::core
