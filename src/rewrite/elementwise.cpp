#include "rewrite/elementwise.h"

#include <algorithm>
#include <unordered_map>

#include "ops/traits.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxRunLength = 12;

const Node* elementwise_producer(const Rewriter& rw, const Value* value) {
  const Node* node = rw.producer(value);
  return node && is_elementwise(node->op()) ? node : nullptr;
}

}  // namespace

Value* elementwise_source(const Rewriter& rw, Value* result) {
  for (size_t steps = 0; steps < kMaxRunLength; ++steps) {
    const Node* node = elementwise_producer(rw, result);
    if (!node) break;
    const auto variable = std::find_if(node->inputs().begin(), node->inputs().end(),
                                       [](const Value* input) { return input && !input->is_constant(); });
    if (variable == node->inputs().end()) break;
    result = *variable;
  }
  return result;
}

std::vector<const Node*> elementwise_run(const Rewriter& rw, const Value* source, const Value* result) {
  const Node* last = result == source ? nullptr : elementwise_producer(rw, result);
  if (!last) return {};
  std::vector<const Node*> run{last};
  std::unordered_map<const Value*, int> reads;
  for (size_t next = 0; next < run.size(); ++next) {
    for (const Value* input : run[next]->inputs()) {
      if (!input || input->is_constant() || ++reads[input] > 1 || input == source) continue;
      const Node* node = elementwise_producer(rw, input);
      if (!node || &node->graph() != &last->graph() || run.size() == kMaxRunLength) return {};
      run.push_back(node);
    }
  }
  const auto is_private = [](const auto& read) { return read.first->use_count() == read.second; };
  if (!reads.contains(source) || !std::all_of(reads.begin(), reads.end(), is_private)) return {};
  std::sort(run.begin(), run.end(), [](const Node* a, const Node* b) { return a->comes_before(*b); });
  return run;
}

bool has_only_scalar_constants(const std::vector<const Node*>& run) {
  const auto is_table = [](const Value* input) {
    return input && input->is_constant() && input->constant().size() != 1;
  };
  return std::none_of(run.begin(), run.end(), [&](const Node* node) {
    return std::any_of(node->inputs().begin(), node->inputs().end(), is_table);
  });
}

Value* repeat_run(Rewriter& rw, const std::vector<const Node*>& run, const Value* source, Value* value) {
  std::unordered_map<const Value*, Value*> copies{{source, value}};
  for (const Node* node : run) {
    Values inputs = node->inputs();
    for (Value*& input : inputs) input = copies.contains(input) ? copies[input] : input;
    value = copies[node->output()] = rw.rebuild(*node, std::move(inputs)).output();
  }
  return value;
}

}  // namespace onnxc::core
