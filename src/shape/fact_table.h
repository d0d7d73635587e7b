// FactTable: the fact of each value. A model has far fewer distinct facts than values, so equal ones are stored once.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "shape/fact.h"
#include "support/word_table.h"

namespace onnxc::core {

struct FactEntry {
  Fact fact;
  uint32_t epoch = 1;  // Of the algebra when the fact was last simplified.
  // The shared entry with the same type, shape and elements, once it has been looked up. A shared entry is its own.
  FactEntry* outline = nullptr;
  bool is_shared() const { return outline == this; }
};

// The entries that values share. Only simplifying may change them.
class SharedFacts {
 public:
  // The entry that equals `fact`, which is moved from if the entry is new. Null, if such facts are not shared.
  FactEntry* share(Fact& fact);
  // See FactEntry::outline. Null for a container.
  FactEntry* outline_of(FactEntry& entry);

 private:
  std::deque<FactEntry> entries_;
  WordTable<FactEntry*> by_content_;
};

class FactTable {
 public:
  // Null if the value has no fact yet.
  FactEntry* find(uint32_t id) const { return id < current_.size() ? current_[id] : nullptr; }
  void set(uint32_t id, FactEntry& shared);
  // Shares `fact` if it can. Otherwise the value's own entry is overwritten, so that memory does not grow in loops.
  FactEntry& set(uint32_t id, Fact fact, SharedFacts& shared);

  // Afterwards no value has a fact.
  void forget();
  // Gives the value the fact that it had before forget(), if that was about this very tensor; else returns null.
  FactEntry* recall(uint32_t id, const Tensor& tensor);

 private:
  void make_room(uint32_t id);

  std::vector<FactEntry*> current_;
  std::vector<std::unique_ptr<FactEntry>> own_;
};

}  // namespace onnxc::core
