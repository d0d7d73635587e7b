// Hashes of what nodes compute, in which names play no part. Equal things have equal hashes, in any two models,
// except where only one of the models holds a second weight with the same sample_hash().
#pragma once

#include <array>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "shape/facts.h"

namespace onnxc::core {

// From the most telling to the least.
enum class Likeness : uint8_t {
  computation,  // The node, and all that feeds it.
  weights,      // Its operator, its attributes and its constant operands.
  settings,     // The same, with only the shapes of the constants.
  result,       // Its operator, and the numbers in its result's shape.
  op,
};
constexpr int kLikenessCount = 5;

class Fingerprints {
 public:
  explicit Fingerprints(const Model& model);
  uint64_t of(const Node& node, Likeness likeness) const { return nodes_[node.id()][static_cast<int>(likeness)]; }
  uint64_t of(const Value* value) const { return value ? values_[value->id()] : 0; }

 private:
  uint64_t weight_hash(const Tensor& tensor) const;
  uint64_t blend_attribute(uint64_t hash, const Attribute& attribute) const;
  void add_graph(const Graph& graph, uint64_t seed, const Facts& facts);
  void add_node(const Node& node, const Facts& facts);

  std::unordered_set<uint64_t> ambiguous_samples_;
  std::vector<std::array<uint64_t, kLikenessCount>> nodes_;
  std::vector<uint64_t> values_;
};

// A Constant node is an initializer by another name, and is compared as part of the nodes that read it.
bool is_weight_node(const Node& node);
// The node's attributes by name, without those that say what the default says.
std::vector<const Attribute*> telling_attributes(const Node& node);

}  // namespace onnxc::core
