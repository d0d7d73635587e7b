// Plan: a choice of layouts for one graph and those nested in it, and what that choice costs. It edits nothing.
//
// A value and its transposed copies are one Family. A layout is the permutation that gives a copy from the value. Each
// producer and reader holds the Charges for the layout that it wants, and a charge is paid once if anyone holds it.
// A node holds its charges as it is written until one of its families is expanded, which makes its crossings Sites.
#pragma once

#include <deque>
#include <vector>

#include "layout/crossing.h"

namespace onnxc::core::layout {

using Indices = SmallVector<int, 6>;

struct Charge {
  Price price;
  Axes layout;  // Empty unless it is the charge for a Transpose.
  int holders = 0;
};

// A terminal, by the index of its site and its own.
struct End {
  int site, terminal;
};

// A reader that is no terminal.
struct Pin {
  Node* reader;
  int input;
  Axes layout;
};

struct Family {
  Value* source;
  Axes units;  // The axes of size 1.
  int rank;
  bool is_constant;
  bool is_source_pinned = true, is_expanded = false;
  int64_t node_bytes, copy_bytes;
  SmallVector<Node*, 1> transposes;  // In topological order.
  SmallVector<End, 3> ends;

  std::vector<std::pair<Axes, int>> charges;  // By a key of Plan's making.

  // The same for layouts that differ only in which axis of size 1 is where.
  Axes canonical(Axes layout) const;
};

struct Member {
  int family;
  Axes layout;
};

// A crossing in one order of its labels.
struct Arrangement {
  Axes order;
  Price price;
  Indices charges;
};

struct Site {
  Crossing crossing;
  std::vector<Member> members;  // For each terminal, as the graph has it.
  Arrangement chosen;

  Axes layout(int terminal, const Axes& order) const {
    return permuted(members[terminal].layout, sorting(crossing.terminals[terminal].labels, order));
  }
  // Where a broadcast terminal needs new axes of size 1, as the axes of an Unsqueeze.
  Axes new_axes(int terminal, const Axes& order) const;
};

class Plan {
 public:
  // `transposes` are all those under one root graph, in topological order.
  Plan(const std::vector<Node*>& transposes, const Facts& facts, const Target& target, bool exact);

  // Finds all the sites that the family's producer and readers have.
  void expand(Family& family);
  std::vector<Pin> pins_of(const Family& family) const;
  // An arrangement in which `terminal` has `layout`, or one that differs from it only in axes of size 1.
  std::optional<Arrangement> arrange(int site, int terminal, const Axes& layout);
  // Exchanges the chosen arrangement with `other`, and returns what that adds to the total.
  Price exchange(int site, Arrangement& other);
  // The charges for the layouts in which anyone wants the family.
  Indices layouts_in_use(const Family& family) const;
  int layout_charge(Family& family, const Axes& layout);
  const Member* member(const Value* value) const;

  std::deque<Family> families;
  std::deque<Site> sites;
  std::vector<Charge> charges;

 private:
  void add_transpose(Node& transpose);
  int add_family(Value* source, const Value* like, const Axes& layout_of_like);
  void add_member(const Value& value, Member added);
  void explore(Node& node);
  void hold_as_written(Family& family);
  void hold(Family& family, const Axes& layout, int holders);
  int charge(Family& family, Axes&& key, Price price);
  void add_charges(Family& family, const Axes& layout, const Axes& new_axes, Indices& list);
  Arrangement priced(const Site& site, Axes order, Price price);
  std::optional<Arrangement> follow_neighbours(const Site& site, int terminal, const Axes& wanted);
  bool is_copy(const Node& node) const;

  const Facts& facts_;
  Costs costs_;
  const Target& target_;
  bool exact_;
  std::deque<Member> members_;
  std::vector<int> member_numbers_;  // By value: one more than its index, or 0.
  std::vector<bool> explored_;       // By node.
};

// The source and its copies.
Values values_of(const Family& family);

}  // namespace onnxc::core::layout
