// What the counts of MACs and of memory share: costs as formulas, and a record of what they leave out.
#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ir/graph.h"
#include "onnxc/info.h"
#include "shape/expr.h"

namespace onnxc::core {

// Whether `e` follows from the named sizes of the inputs, and has not overflowed.
bool is_formula(Expr e);
Quantity to_quantity(Expr e);

// Where sizes are open, the step or branch that costs most is found by trying each of these for all of them.
constexpr std::array<double, 3> kTypicalSizes{16, 256, 4096};

// How often each thing was left out, and the first place.
class Omissions {
 public:
  void add(const std::string& what, const Node& node);
  void write(std::vector<std::string>& notes) const;

 private:
  std::map<std::string, std::pair<int64_t, const Node*>> found_;
};

}  // namespace onnxc::core
