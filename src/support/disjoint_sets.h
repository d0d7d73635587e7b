// DisjointSets: union-find over the numbers from 0.
#pragma once

#include <numeric>
#include <vector>

namespace onnxc::core {

class DisjointSets {
 public:
  explicit DisjointSets(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }
  // The number that stands for the set of `i`.
  int find(int i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }
  // What stood for `b` then stands for both.
  void join(int a, int b) { parents_[find(a)] = find(b); }

 private:
  std::vector<int> parents_;
};

}  // namespace onnxc::core
