// Scopes: turns the names in one main graph or function into Values, once, while it is decoded.
//
// A name that is not yet defined waits until its graph ends, then for the graph around that, so sorted files cost one
// lookup per operand and unsorted ones still resolve.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/read.h"

namespace onnxc::core {

// Names must outlive it. Open addressing: a million names must not mean a million allocations.
class NameTable {
 public:
  Value* find(std::string_view name) const;
  Value*& operator[](std::string_view name);
  void reserve(size_t more);

 private:
  struct Entry {
    std::string_view name;
    Value* value;
  };
  // Small, since the slots are met in no order. The entries are in the file's, and most lookups are of recent ones.
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = 0;  // One more than its index, or 0.
  };
  size_t place_of(std::string_view name, uint32_t hash) const;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::vector<Entry> entries_;
};

class Scopes {
 public:
  // Faults and placeholders are added to `result`.
  Scopes(Graph& root, Loaded& result) : root_(root), result_(result) {}

  void expect(size_t names) { names_.reserve(names); }
  void enter() { marks_.push_back({shadowed_.size(), waiting_.size()}); }
  void leave();
  int depth() const { return static_cast<int>(marks_.size()); }

  // An input or initializer may shadow an outer name.
  void define(Value& value, SourcePosition position);
  Value* find(std::string_view name) const { return names_.find(name); }
  // For an operand, left null, that find() did not know. `user` may be a return node.
  void resolve_later(Node& user, int index, std::string_view name, SourcePosition position);

  // After the last leave(): sorts the nodes and reports what is wrong.
  void finish();

 private:
  struct Operand {
    Node* user;
    int index;
    std::string_view name;
    SourcePosition position;
  };
  struct Clash {
    Value *first, *second;
    SourcePosition position;
  };
  struct Binding {
    std::string_view name;
    Value* value;
  };
  struct Mark {
    size_t shadowed, waiting;
  };

  Value* placeholder(std::string_view name);
  void sort();
  void cut_cycle(const std::vector<Node*>& cycle, bool cut_all);
  void report_undefined(const Operand& operand);
  void report_clash(const Clash& clash);
  bool has_room();
  Diagnostic& report(const Node& node, SourcePosition position, std::string message);

  Graph& root_;
  Loaded& result_;
  NameTable names_, placeholders_;
  std::vector<Mark> marks_;
  std::vector<Binding> shadowed_;  // What to restore when a body ends.
  std::vector<Operand> waiting_, forward_;
  std::vector<Clash> clashes_;
};

}  // namespace onnxc::core
