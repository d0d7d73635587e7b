// A depth-first search with its own stack, as a chain of calls can be as long as the list of functions.
#include "passes/call_graph.h"

#include <unordered_map>
#include <unordered_set>

#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct CallFrame {
  Function* function;
  std::vector<const Node*> calls;
  size_t next = 0;
};

CallFrame frame_of(Function& function) {
  CallFrame frame{&function, {}};
  const auto collect = [&](const Node& node) {
    if (node.callee()) frame.calls.push_back(&node);
  };
  for_each_node(*function.body, collect);
  for (const Attribute& fallback : function.attribute_defaults) {
    for (const Graph* body : fallback.graphs()) for_each_node(*body, collect);
  }
  return frame;
}

[[noreturn]] void refuse_recursion(const std::vector<CallFrame>& stack, const Node& call) {
  std::vector<std::string> chain;
  for (const CallFrame& frame : stack) {
    if (frame.function == call.callee() || !chain.empty()) chain.push_back(to_string(frame.function->name));
  }
  chain.push_back(chain.front());
  throw Error(diagnose(call, cat("recursive function: ", join(chain, " -> "))));
}

}  // namespace

std::vector<Function*> callees_first(const Model& model) {
  enum class Visit : uint8_t { not_yet, open, done };
  std::unordered_map<const Function*, Visit> visits;
  std::vector<Function*> order;
  std::vector<CallFrame> stack;
  const auto open = [&](Function& function) {
    if (visits[&function] != Visit::not_yet) return;
    visits[&function] = Visit::open;
    stack.push_back(frame_of(function));
  };
  for (Function* start : model.functions()) {
    open(*start);
    while (!stack.empty()) {
      CallFrame& top = stack.back();
      if (top.next == top.calls.size()) {
        visits[top.function] = Visit::done;
        order.push_back(top.function);
        stack.pop_back();
        continue;
      }
      const Node& call = *top.calls[top.next++];
      if (visits[call.callee()] == Visit::open) refuse_recursion(stack, call);
      open(*call.callee());
    }
  }
  return order;
}

void remove_uncalled_functions(Model& model) {
  std::unordered_set<const Function*> called;
  std::vector<const Graph*> pending{&model.graph()};
  while (!pending.empty() && !model.functions().empty()) {
    const Graph& graph = *pending.back();
    pending.pop_back();
    for_each_node(graph, [&](const Node& node) {
      const Function* callee = node.callee();
      if (callee && called.insert(callee).second) pending.push_back(callee->body);
    });
  }
  std::vector<Function*> uncalled = model.functions();
  std::erase_if(uncalled, [&](const Function* function) { return called.contains(function); });
  model.remove_functions(uncalled);
}

}  // namespace onnxc::core
