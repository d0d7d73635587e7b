// SwitchProblem: each variable stays or switches, and a price is paid once if any of a set does so. Sums of such terms
// are the cuts of a graph with one more vertex for each set, so the least is found exactly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace onnxc::core::layout {

class SwitchProblem {
 public:
  explicit SwitchProblem(int variables) : variables_(variables), vertices_(variables + 1), excess_(vertices_) {}

  // No price may be negative, and their sum must be below 2^62.
  void pay_if_any_stays(std::span<const int> variables, int64_t price);
  void pay_if_any_switches(std::span<const int> variables, int64_t price);
  // For one that stays and another that switches. It makes no flow where nothing else is at stake.
  void pay_if_split(std::span<const int> variables, int64_t price);
  // Which variables switch: of the cheapest choices, the one with the fewest. Call it once.
  std::vector<bool> solve();

 private:
  // Edge i ^ 1 is the reverse of edge i. The source is implicit: what it supplies starts as excess.
  struct Edge {
    int to, next;
    int64_t room;
  };
  int sink() const { return variables_; }
  int add_vertex();
  void add_edge(int from, int to, int64_t capacity);
  void measure_heights();
  void activate(int vertex);
  int discharge(int vertex);

  int variables_, vertices_;
  std::vector<int64_t> excess_;
  std::vector<Edge> edges_;
  std::vector<int> first_edge_, current_edge_, height_;
  std::vector<int> first_active_, next_active_;  // Lists of the vertices with excess, by height.
  int highest_ = 0;
};

}  // namespace onnxc::core::layout
