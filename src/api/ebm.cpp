// Implements onnxc/ebm.h.
#include "onnxc/ebm.h"

#include "api/model_access.h"
#include "author/ebm/convert.h"

namespace onnxc {

Model convert_ebm(std::string_view json, const EbmOptions& options, const std::string& source) {
  if (json.starts_with('\x80')) {
    const std::string message =
        "this looks like a pickle, which is never loaded; write JSON with the model's to_json()";
    throw Error(Diagnostic{.message = message, .file = source});
  }
  return core::ModelAccess::wrap(core::ebm::convert(core::ebm::read_machine(core::parse_json(json, source)), options));
}

}  // namespace onnxc
