// Hashes each graph in order, bodies before the nodes that own them.
#include "report/fingerprint.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "ir/walk.h"
#include "ops/schema.h"

namespace onnxc::core {
namespace {

uint64_t blend(uint64_t hash, uint64_t part) {
  hash = (std::rotl(hash, 23) ^ part) * 0x9E3779B97F4A7C15 + 1;
  return hash ^ (hash >> 31);
}

uint64_t blend_text(uint64_t hash, std::string_view text) {
  for (const char letter : text) hash = blend(hash, static_cast<unsigned char>(letter));
  return blend(hash, text.size());
}

uint64_t blend_all(uint64_t hash, const Ints& numbers) {
  for (const int64_t number : numbers) hash = blend(hash, number);
  return hash;
}

uint64_t blend_whole(uint64_t hash, const Tensor& tensor) {
  if (!tensor) return hash;
  hash = blend(hash, sample_hash(tensor));
  if (tensor.type() == ElemType::string) {
    for (const std::string& text : tensor.strings()) hash = blend_text(hash, text);
    return hash;
  }
  const Bytes bytes = tensor.bytes();
  return blend(hash,
               std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.view.data()), bytes.view.size()}));
}

uint64_t blend_sparse(uint64_t hash, const SparseTensor& sparse) {
  return blend_whole(blend_whole(blend_all(hash, sparse.dims), sparse.values), sparse.indices);
}

// The sample hashes that different tensors of the model share, as two masks of mostly zeros may.
std::unordered_set<uint64_t> ambiguous_samples_in(const Model& model) {
  std::unordered_map<uint64_t, Tensor> first_with;
  std::unordered_set<uint64_t> ambiguous;
  const auto add = [&](const Tensor& tensor) {
    if (!tensor) return;
    const auto [first, is_new] = first_with.try_emplace(sample_hash(tensor), tensor);
    if (!is_new && !ambiguous.contains(first->first) && !identical(first->second, tensor))
      ambiguous.insert(first->first);
  };
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [&](const Graph& graph) {
      for (const Value* value : graph.initializers()) add(value->initializer());
      for (const Node& node : graph.nodes()) {
        for (const Attribute& attribute : node.attributes()) {
          add(is_weight_node(node) ? node.output()->constant() : attribute.tensor());
        }
      }
    });
  }
  return ambiguous;
}

}  // namespace

bool is_weight_node(const Node& node) { return node.is(Op::Constant) && node.output() && node.output()->constant(); }

std::vector<const Attribute*> telling_attributes(const Node& node) {
  const Schema* schema = schema_of(node);
  std::vector<const Attribute*> telling;
  for (const Attribute& attribute : node.attributes()) {
    const Attribute* usual =
        schema && attribute.reference.empty() ? schema->default_attribute(attribute.name) : nullptr;
    if (!usual || !same_value(*usual, attribute)) telling.push_back(&attribute);
  }
  std::ranges::sort(telling, {}, [](const Attribute* attribute) { return std::string_view(attribute->name); });
  return telling;
}

Fingerprints::Fingerprints(const Model& model)
    : ambiguous_samples_(ambiguous_samples_in(model)), nodes_(model.node_id_limit()), values_(model.value_id_limit()) {
  Facts facts(model);
  facts.infer_model();
  for (const Graph* root : model.roots()) add_graph(*root, 1, facts);
}

// A weight is read whole only if its sample does not tell it from another.
uint64_t Fingerprints::weight_hash(const Tensor& tensor) const {
  const uint64_t sample = sample_hash(tensor);
  return tensor && ambiguous_samples_.contains(sample) ? blend_whole(sample, tensor) : sample;
}

uint64_t Fingerprints::blend_attribute(uint64_t hash, const Attribute& attribute) const {
  hash = blend_text(blend_text(blend_text(hash, attribute.name), attribute.reference), attribute.string());
  hash = blend(blend(hash, attribute.integer()), std::bit_cast<uint32_t>(attribute.real()));
  hash = blend(blend_all(hash, attribute.integers()), weight_hash(attribute.tensor()));
  for (const float real : attribute.reals()) hash = blend(hash, std::bit_cast<uint32_t>(real));
  for (const std::string& text : attribute.strings()) hash = blend_text(hash, text);
  for (const Tensor& tensor : attribute.tensors()) hash = blend_whole(hash, tensor);
  for (const SparseTensor& sparse : attribute.sparse_tensors()) hash = blend_sparse(hash, sparse);
  return hash;
}

void Fingerprints::add_graph(const Graph& graph, uint64_t seed, const Facts& facts) {
  for (const Value* value : graph.initializers()) {
    const SparseTensor* sparse = value->sparse_initializer();
    values_[value->id()] = sparse ? blend_sparse(1, *sparse) : weight_hash(value->initializer());
  }
  for (const Value* input : graph.true_inputs()) values_[input->id()] = seed = blend(seed, 1);
  for (const Node& node : graph.nodes()) {
    if (is_weight_node(node)) {
      values_[node.output()->id()] = weight_hash(node.output()->constant());
    } else {
      add_node(node, facts);
    }
  }
}

void Fingerprints::add_node(const Node& node, const Facts& facts) {
  uint64_t op = blend_text(blend_text(0, node.domain()), node.op_type());
  if (node.is(Op::Other)) op = blend_text(op, node.op_name().overload);
  const std::vector<const Attribute*> attributes = telling_attributes(node);
  uint64_t settings = op, result = op;
  for (const Attribute* attribute : attributes) settings = blend_attribute(settings, *attribute);
  uint64_t computation = settings, weights = settings;
  for (int i = 0; i < node.input_count(); ++i) {
    if (!node.input(i)) continue;
    computation = blend(computation + i, of(node.input(i)));
    if (const Tensor constant = node.input(i)->constant()) {
      weights = blend(weights + i, of(node.input(i)));
      settings = blend_all(settings + i, constant.dims());
    }
  }
  for (const Attribute* attribute : attributes) {
    for (const Graph* body : attribute->graphs()) {
      add_graph(*body, computation, facts);
      for (const Value* output : body->outputs()) computation = blend(computation, of(output));
    }
  }
  for (const Expr dim : facts.of(node.output()).shape.value_or(Shape())) {
    result = blend(result, dim.constant().value_or(-1));
  }
  nodes_[node.id()] = {computation, weights, settings, result, op};
  for (int i = 0; i < node.output_count(); ++i) {
    if (node.output(i)) values_[node.output(i)->id()] = blend(computation, i);
  }
}

}  // namespace onnxc::core
