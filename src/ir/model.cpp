#include "ir/model.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "support/hash.h"

namespace onnxc::core {

// Objects that never move, allocated in blocks.
template <class T>
class Pool {
 public:
  uint32_t size() const { return size_; }
  T& add() {
    // Blocks start small, as a partition holds thousands of tiny models.
    if (blocks_.empty() || blocks_.back().size() == blocks_.back().capacity()) {
      blocks_.emplace_back().reserve(std::clamp(size_, kSmallestBlock, kLargestBlock));
    }
    ++size_;
    return blocks_.back().emplace_back();
  }

 private:
  static constexpr uint32_t kSmallestBlock = 4, kLargestBlock = 256;
  std::vector<std::vector<T>> blocks_;
  uint32_t size_ = 0;
};

struct OpNameHash {
  size_t operator()(const OpName& name) const {
    return hash_of_text(name.overload, hash_of_text(name.name, hash_of_text(name.domain, 0)));
  }
};

struct Model::Arena {
  Pool<Node> nodes;
  Pool<Value> values;
  std::deque<Graph> graphs;
  std::deque<Function> function_storage;
  std::vector<Function*> functions;
  std::unordered_map<OpName, Function*, OpNameHash> by_name;

  bool has_repeated_names() const { return by_name.size() != functions.size(); }
  void index_functions() {
    by_name.clear();
    for (Function* function : functions) by_name.emplace(function->name, function);
  }
};

Model::Model() : arena_(std::make_unique<Arena>()), graph_(&new_graph()) {}
Model::~Model() = default;

Graph& Model::new_graph(Node* owner) {
  Graph& graph = arena_->graphs.emplace_back();
  graph.id_ = graph_id_limit() - 1;
  graph.model_ = this;
  graph.model_imports_ = &imports;
  graph.owner_ = owner;
  graph.return_node_ = &new_node();
  graph.return_node_->op_ = Op::Return;
  graph.return_node_->graph_ = &graph;
  graph.return_node_->order_ = UINT64_MAX;
  return graph;
}

Node& Model::new_node() {
  Node& node = arena_->nodes.add();
  node.id_ = node_id_limit() - 1;
  return node;
}

Value& Model::new_value(std::string name) {
  Value& value = arena_->values.add();
  value.id_ = value_id_limit() - 1;
  value.name = std::move(name);
  return value;
}

const std::vector<Function*>& Model::functions() const { return arena_->functions; }

Function& Model::add_function(OpName name) {
  Function& function = arena_->function_storage.emplace_back();
  function.name = std::move(name);
  function.body = &new_graph();
  function.body->function_ = &function;
  arena_->functions.push_back(&function);
  arena_->by_name.emplace(function.name, &function);
  return function;
}

Function* Model::find_function(const OpName& name) const {
  const auto found = arena_->by_name.find(name);
  return found == arena_->by_name.end() ? nullptr : found->second;
}

void Model::rename_function(Function& function, OpName name) {
  const bool has_repeats = arena_->has_repeated_names();
  arena_->by_name.erase(function.name);
  function.name = std::move(name);
  if (has_repeats || !arena_->by_name.emplace(function.name, &function).second) arena_->index_functions();
}

void Model::remove_functions(const std::vector<Function*>& doomed) {
  // Tracing adds and removes one function for each call.
  if (doomed.size() == 1 && !functions().empty() && doomed[0] == functions().back() && !arena_->has_repeated_names()) {
    arena_->by_name.erase(doomed[0]->name);
    return arena_->functions.pop_back();
  }
  const std::unordered_set<const Function*> removed(doomed.begin(), doomed.end());
  std::erase_if(arena_->functions, [&](const Function* function) { return removed.contains(function); });
  arena_->index_functions();
}

std::vector<Graph*> Model::roots() const {
  std::vector<Graph*> roots{graph_};
  for (const Function* function : functions()) roots.push_back(function->body);
  return roots;
}

void Model::swap_graphs(Model& other) {
  std::swap(arena_, other.arena_);
  std::swap(graph_, other.graph_);
  for (Model* model : {this, &other}) {
    for (Graph& graph : model->arena_->graphs) {
      graph.model_ = model;
      graph.model_imports_ = &model->imports;
    }
  }
}

uint32_t Model::node_id_limit() const { return arena_->nodes.size(); }
uint32_t Model::value_id_limit() const { return arena_->values.size(); }
uint32_t Model::graph_id_limit() const { return static_cast<uint32_t>(arena_->graphs.size()); }

}  // namespace onnxc::core
