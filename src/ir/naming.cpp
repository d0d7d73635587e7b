#include "ir/naming.h"

#include <bit>
#include <unordered_map>

#include "ir/model.h"
#include "ir/walk.h"
#include "support/hash.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Names are claimed first and the losers renamed afterwards, so that a made-up name never displaces a user's.
class NameTable {
 public:
  explicit NameTable(size_t capacity) : slots_(std::bit_ceil(capacity + capacity / 4 + 1)) {}

  // False if another object has that name. The string must stay in place.
  bool claim(const std::string& name) {
    const size_t mask = slots_.size() - 1;
    const size_t hash = hash_of_text(name, 0);
    size_t place = hash & mask;
    for (; slots_[place].name; place = (place + 1) & mask) {
      if (slots_[place].hash == hash && *slots_[place].name == name) return slots_[place].name == &name;
    }
    slots_[place] = {hash, &name};
    return true;
  }

  void rename(std::string& name, const std::string& stem) {
    name = stem;
    if (claim(name)) return;
    int64_t& counter = counters_[stem];
    do name = cat(stem, '_', ++counter);
    while (!claim(name));
  }

 private:
  struct Slot {
    size_t hash = 0;
    const std::string* name = nullptr;
  };
  std::vector<Slot> slots_;
  std::unordered_map<std::string, int64_t> counters_;
};

std::string stem_of(const Value& value) {
  if (!value.name.empty()) return value.name;
  if (const Node* producer = value.producer()) {
    return producer->name.empty() ? std::string(producer->op_type()) : producer->name + "_output";
  }
  return value.is_input() ? "input" : "constant";
}

Values values_by_priority(Graph& root) {
  Values values = root.inputs();
  for (int i = 0; i < root.output_count(); ++i) {
    if (root.output(i) && root.output(i)->name == root.port(i).name) values.push_back(root.output(i));
  }
  const Values all = values_defined_under(root);
  values.insert(values.end(), all.begin(), all.end());
  return values;
}

void name_values(Graph& root) {
  const Values values = values_by_priority(root);
  NameTable table(values.size());
  Values losers;
  for (Value* value : values) {
    if (value->name.empty() || !table.claim(value->name)) losers.push_back(value);
  }
  for (Value* value : losers) {
    // A value that was listed twice has been renamed already.
    if (value->name.empty() || !table.claim(value->name)) table.rename(value->name, stem_of(*value));
  }
}

void name_nodes(Graph& root) {
  std::vector<Node*> named;
  for_each_node(root, [&](Node& node) {
    if (!node.name.empty()) named.push_back(&node);
  });
  NameTable table(named.size());
  std::erase_if(named, [&](const Node* node) { return table.claim(node->name); });
  for (Node* node : named) table.rename(node->name, std::string(node->name));
}

}  // namespace

void make_names_unique(Graph& root) {
  name_values(root);
  name_nodes(root);
  for_each_graph(root, [](Graph& graph) {
    if (graph.name.empty() && graph.owner()) graph.name = "body";
    for (int i = 0; i < graph.output_count(); ++i) {
      if (graph.output(i)) graph.port(i).name = graph.output(i)->name;
    }
  });
}

}  // namespace onnxc::core
