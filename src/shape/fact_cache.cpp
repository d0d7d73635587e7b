#include "shape/fact_cache.h"

namespace onnxc::core {

const Facts& FactCache::current() {
  if (is_current_) return facts_;
  restart();
  for (const Graph* root : model_.roots()) {
    for (const Node& node : root->nodes()) facts_.infer(node);
  }
  confirm();
  return facts_;
}

void FactCache::discard() {
  facts_.clear();
  is_current_ = false;
}

Facts& FactCache::restart() {
  facts_.forget();
  is_current_ = false;
  return facts_;
}

}  // namespace onnxc::core
