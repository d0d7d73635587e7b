#include "rewrite/bodies.h"

#include "ir/clone.h"

namespace onnxc::core {

Values inline_body(Rewriter& rw, const Graph& body, const Values& arguments) {
  Cloner cloner;
  for (size_t i = 0; i < arguments.size(); ++i) cloner.map(body.inputs()[i], arguments[i]);
  cloner.on_cloned = [&](Node& copy, const Node& original) {
    if (&original.graph() == &body) rw.schedule(copy);
  };
  return cloner.splice_before(rw.position(), body);
}

}  // namespace onnxc::core
