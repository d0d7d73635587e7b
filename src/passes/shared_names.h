// Keeps a runtime from believing what we do not: that sizes with one name are equal.
//
// Runtimes carry the inputs' dimension names through the graph, and reuse a buffer for any tensor whose shape has the
// same names. The simpler the graph, the further the names reach, so a model whose inputs use one name for two lengths
// could start to fail.
#pragma once

#include "shape/fact_cache.h"
#include "target/target.h"

namespace onnxc::core {

// Where nothing in the graph ties such sizes together, declares the second one as "unk__name_2" on all inner values,
// and so on. Where the runtime adds values of its own, the first one is renamed too. Sizes that are broadcast against
// each other keep their name, as runtimes fuse operators by it.
void separate_shared_names(FactCache& cache, const Target& target);

}  // namespace onnxc::core
