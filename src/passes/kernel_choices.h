// KernelChoices: for --exact, keeps the reference runtime on the code paths that it took for the input.
//
// It packs a constant right factor of a product, and then sums in another order. It writes a Scan's rows straight into
// the stack, where their alignment decides which elements are approximated in vector registers. An Identity hides both.
// It finds a constant only near the product, so one that was packed is brought back there.
#pragma once

#include <string>
#include <unordered_set>

#include "shape/fact_cache.h"

namespace onnxc::core {

class KernelChoices {
 public:
  explicit KernelChoices(Model& model);
  // After the rewrites.
  void restore(FactCache& cache) const;

 private:
  // By the names of results, which outlast the copying of a body.
  std::unordered_set<std::string> products_of_unpacked_factors_, direct_rows_;
};

}  // namespace onnxc::core
