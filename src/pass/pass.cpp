#include "pass/pass.h"

namespace onnxc::core {

FactCache& PassContext::unassumed_facts() {
  if (facts_.options() == unassumed_facts_.options()) return facts_;
  unassumed_facts_.note_edit();  // Few passes ask, so it is not kept.
  return unassumed_facts_;
}

}  // namespace onnxc::core
