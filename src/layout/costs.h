// What a layout costs at run time, in bytes moved.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/graph.h"
#include "shape/facts.h"

namespace onnxc::core::layout {

// Running any node takes about as long as moving this many bytes.
constexpr int64_t kNodeBytes = 4096;
// No estimate is larger, so that sums cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 36;

struct Price {
  int64_t bytes = 0;
  int transposes = 0;
  int helpers = 0;  // Other nodes that are added.

  Price operator+(const Price& other) const {
    return {bytes + other.bytes, transposes + other.transposes, helpers + other.helpers};
  }
  Price operator*(int times) const { return {bytes * times, transposes * times, helpers * times}; }
};

class Costs {
 public:
  Costs(const Model& model, const Facts& facts) : facts_(facts), runs_(model.graph_id_limit()) {}

  // These count every run of the graph. The fact of `value` must have a shape.
  int64_t of_node(const Graph& graph) { return weigh(kNodeBytes, graph); }
  int64_t of_copy(const Value* value, const Graph& graph);
  // For storing a constant once more.
  static int64_t of_duplicate(const Tensor& tensor);

 private:
  int64_t weigh(double bytes, const Graph& graph);
  double runs(const Graph& graph);

  const Facts& facts_;
  std::vector<double> runs_;  // By graph; 0 until asked.
};

}  // namespace onnxc::core::layout
