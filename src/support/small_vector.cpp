#include "support/small_vector.h"

#include "onnxc/error.h"

namespace onnxc::core {

void fail_on_long_list() { throw Error("a list cannot hold 2^32 elements or more"); }

}  // namespace onnxc::core
