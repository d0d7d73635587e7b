#include "shape/fact_table.h"

#include <algorithm>

namespace onnxc::core {
namespace {

void add_exprs(Words& key, const std::optional<Exprs>& list) {
  key.add(list ? list->size() : UINT64_MAX);
  if (!list) return;
  for (const Expr e : *list) {
    key.add(e.terms());
    key.add(e.offset());
  }
}

bool is_container(const Fact& fact) { return fact.inner || fact.items || fact.length; }

void describe_outline(Words& key, const Fact& fact, bool has_value) {
  key.add(static_cast<uint64_t>(fact.elem) << 16 | static_cast<uint64_t>(fact.kind) << 8 | (has_value ? 1 : 0));
  add_exprs(key, fact.shape);
  add_exprs(key, fact.elements);
}

}  // namespace

FactEntry* SharedFacts::share(Fact& fact) {
  // Integer elements decide every bit of a tensor, so any such tensor can stand for the others.
  if (is_container(fact) || (fact.value && (!fact.elements || is_float(fact.elem)))) return nullptr;
  Words key;
  describe_outline(key, fact, static_cast<bool>(fact.value));
  if (FactEntry* const* known = by_content_.find(key)) return *known;
  if (!by_content_.has_room_for(key)) return nullptr;
  FactEntry& entry = entries_.emplace_back(FactEntry{std::move(fact)});
  by_content_.insert(key, &entry);
  return entry.outline = &entry;
}

FactEntry* SharedFacts::outline_of(FactEntry& entry) {
  if (entry.outline || is_container(entry.fact)) return entry.outline;
  Words key;
  describe_outline(key, entry.fact, false);
  if (FactEntry* const* known = by_content_.find(key)) return entry.outline = *known;
  Fact outline = entry.fact;
  outline.value = {};
  return entry.outline = share(outline);
}

void FactTable::make_room(uint32_t id) {
  if (id < current_.size()) return;
  current_.resize(id + id / 4 + 16);
  own_.resize(current_.size());
}

void FactTable::set(uint32_t id, FactEntry& shared) {
  make_room(id);
  current_[id] = &shared;
}

FactEntry& FactTable::set(uint32_t id, Fact fact, SharedFacts& shared) {
  make_room(id);
  if (FactEntry* entry = shared.share(fact)) return *(current_[id] = entry);
  if (own_[id]) {
    *own_[id] = {std::move(fact)};
  } else {
    own_[id] = std::make_unique<FactEntry>(FactEntry{std::move(fact)});
  }
  return *(current_[id] = own_[id].get());
}

void FactTable::forget() { std::ranges::fill(current_, nullptr); }

FactEntry* FactTable::recall(uint32_t id, const Tensor& tensor) {
  FactEntry* entry = id < own_.size() ? own_[id].get() : nullptr;
  if (!entry || !entry->fact.value.is_copy_of(tensor)) return nullptr;
  entry->outline = nullptr;
  return current_[id] = entry;
}

}  // namespace onnxc::core
