#include "cut/captured_casts.h"

#include <unordered_map>

#include "ops/exact_casts.h"

namespace onnxc::core {

void bypass_captured_casts(Graph& piece) {
  std::unordered_map<const Value*, Value*> sources;  // The input whose numbers a value holds.
  for (Value* input : piece.inputs()) {
    if (input->declared_type()) sources.emplace(input, input);
  }
  for (Node& node : piece.nodes()) {
    if (!node.is(Op::Cast) || !node.output() || !sources.contains(node.input(0))) continue;
    Value* input = sources.at(node.input(0));
    const ElemType from = input->declared_type()->elem, to = static_cast<ElemType>(node.int_attribute("to", 0));
    if (to != from && !holds_every_value(to, from)) continue;
    sources.emplace(node.output(), input);
    if (to != from) continue;
    std::vector<std::pair<Node*, int>> captures;
    for (const Use& use : node.output()->uses()) {
      if (&use.user().graph() != &piece) captures.emplace_back(&use.user(), use.index());
    }
    for (const auto& [reader, place] : captures) reader->set_input(place, input);
  }
}

}  // namespace onnxc::core
