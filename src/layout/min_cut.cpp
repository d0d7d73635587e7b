// The first phase of highest-label push-relabel. Graphs of models are long and thin, and on those augmenting paths
// would take quadratic time. The sink's side of the cut switches.
#include "layout/min_cut.h"

#include <algorithm>

namespace onnxc::core::layout {
namespace {

constexpr int64_t kUncuttable = int64_t{1} << 62;
constexpr int kNoIndex = -1;

}  // namespace

int SwitchProblem::add_vertex() {
  excess_.push_back(0);
  return vertices_++;
}

void SwitchProblem::add_edge(int from, int to, int64_t capacity) {
  edges_.push_back({to, kNoIndex, capacity});
  edges_.push_back({from, kNoIndex, 0});
}

void SwitchProblem::pay_if_any_stays(std::span<const int> variables, int64_t price) {
  if (variables.empty() || price == 0) return;
  if (variables.size() == 1) return add_edge(variables[0], sink(), price);
  const int any = add_vertex();
  for (const int variable : variables) add_edge(variable, any, kUncuttable);
  add_edge(any, sink(), price);
}

void SwitchProblem::pay_if_any_switches(std::span<const int> variables, int64_t price) {
  if (variables.empty() || price == 0) return;
  const int any = variables.size() == 1 ? variables[0] : add_vertex();
  excess_[any] += price;
  if (variables.size() == 1) return;
  for (const int variable : variables) add_edge(any, variable, kUncuttable);
}

void SwitchProblem::pay_if_split(std::span<const int> variables, int64_t price) {
  if (variables.size() < 2) return;
  if (variables.size() == 2) {
    add_edge(variables[0], variables[1], price);
    edges_.back().room = price;
    return;
  }
  const int any_stays = add_vertex(), any_switches = add_vertex();
  add_edge(any_stays, any_switches, price);
  for (const int variable : variables) {
    add_edge(variable, any_stays, kUncuttable);
    add_edge(any_switches, variable, kUncuttable);
  }
}

void SwitchProblem::activate(int vertex) {
  next_active_[vertex] = first_active_[height_[vertex]];
  first_active_[height_[vertex]] = vertex;
  highest_ = std::max(highest_, height_[vertex]);
}

// Sets each height to the distance from the sink, or to the number of vertices if there is no path.
void SwitchProblem::measure_heights() {
  height_.assign(vertices_, vertices_);
  first_active_.assign(vertices_, kNoIndex);
  current_edge_ = first_edge_;
  highest_ = 0;
  height_[sink()] = 0;
  std::vector<int> reached{sink()};
  for (size_t i = 0; i < reached.size(); ++i) {
    for (int edge = first_edge_[reached[i]]; edge != kNoIndex; edge = edges_[edge].next) {
      const int vertex = edges_[edge].to;
      if (height_[vertex] != vertices_ || edges_[edge ^ 1].room == 0) continue;
      height_[vertex] = height_[reached[i]] + 1;
      reached.push_back(vertex);
      if (excess_[vertex] > 0) activate(vertex);
    }
  }
}

// Passes on all the excess that can reach the sink. Returns how many edges it read to raise the vertex.
int SwitchProblem::discharge(int vertex) {
  int work = 0;
  while (excess_[vertex] > 0 && height_[vertex] < vertices_) {
    int& edge = current_edge_[vertex];
    if (edge == kNoIndex) {
      int lowest = vertices_ - 1;
      for (int i = first_edge_[vertex]; i != kNoIndex; i = edges_[i].next, ++work) {
        if (edges_[i].room > 0) lowest = std::min(lowest, height_[edges_[i].to]);
      }
      height_[vertex] = lowest + 1;
      edge = first_edge_[vertex];
    } else if (const int to = edges_[edge].to; edges_[edge].room > 0 && height_[to] + 1 == height_[vertex]) {
      const int64_t amount = std::min(excess_[vertex], edges_[edge].room);
      if (excess_[to] == 0 && to != sink()) activate(to);
      edges_[edge].room -= amount;
      edges_[edge ^ 1].room += amount;
      excess_[vertex] -= amount;
      excess_[to] += amount;
    } else {
      edge = edges_[edge].next;
    }
  }
  return work;
}

std::vector<bool> SwitchProblem::solve() {
  first_edge_.assign(vertices_, kNoIndex);
  next_active_.resize(vertices_);
  for (int edge = 0; edge < std::ssize(edges_); ++edge) {
    int& first = first_edge_[edges_[edge ^ 1].to];
    edges_[edge].next = first;
    first = edge;
  }
  measure_heights();
  for (int64_t work = 0; highest_ > 0;) {
    const int vertex = first_active_[highest_];
    if (vertex == kNoIndex) {
      --highest_;
      continue;
    }
    first_active_[highest_] = next_active_[vertex];
    work += discharge(vertex);
    if (work > std::ssize(edges_) / 2) {
      measure_heights();
      work = 0;
    }
  }
  measure_heights();
  std::vector<bool> switches(variables_);
  for (int variable = 0; variable < variables_; ++variable) switches[variable] = height_[variable] < vertices_;
  return switches;
}

}  // namespace onnxc::core::layout
