#include "ir/verify.h"

#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

class InvariantChecker {
 public:
  explicit InvariantChecker(const Model& model) : reads_(model.value_id_limit()) {}

  void check_graph(const Graph& graph) {
    defined_.insert(defined_.end(), graph.inputs().begin(), graph.inputs().end());
    defined_.insert(defined_.end(), graph.initializers().begin(), graph.initializers().end());
    for (Node& node : graph.nodes()) {
      if (node.is_erased() || &node.graph() != &graph) fail(node, "is in the wrong list");
      if (node.previous() && !node.previous()->comes_before(node)) fail(node, "has a key out of order");
      check_operands(node);
      for (const Graph* body : node.subgraphs()) {
        if (body->owner() != &node) fail(node, "does not own its body");
        check_graph(*body);
      }
      defined_.insert(defined_.end(), node.outputs().begin(), node.outputs().end());
    }
    check_operands(graph.return_node());
  }

  std::string finish() {
    for (const Value* value : defined_) {
      if (value && fault_.empty() && value->use_count() != reads_[value->id()]) {
        fault_ = cat(quote(value->name), " is read by a node that is not in the model");
      }
    }
    return fault_;
  }

 private:
  void check_operands(Node& node) {
    for (const Value* input : node.inputs()) {
      if (!input) continue;
      ++reads_[input->id()];
      const bool exists = input->producer() || input->is_input() || input->is_initializer();
      if (!exists || !is_visible_at(*input, node)) fail(node, cat("cannot see its input ", quote(input->name)));
    }
  }

  void fail(const Node& node, const std::string& what) {
    if (fault_.empty()) fault_ = cat(path_of(node), ' ', what);
  }

  std::vector<int> reads_;
  Values defined_;
  std::string fault_;
};

}  // namespace

std::string broken_invariant(const Model& model) {
  InvariantChecker checker(model);
  for (const Graph* root : model.roots()) checker.check_graph(*root);
  return checker.finish();
}

}  // namespace onnxc::core
