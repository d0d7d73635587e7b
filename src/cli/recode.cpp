// Passes the binary form to and from Python in a scratch folder.
#include "cli/recode.h"

#include "cli/python.h"
#include "cli/scratch_folder.h"
#include "format/sniff.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

void recode(const std::string& from, const std::string& to, const std::string& blamed) {
  if (run_python("recode", core::Json::object().set("source", from).set("target", to)) != 0)
    throw Error(Diagnostic{.message = "the onnx package could not convert this form", .file = blamed});
}

}  // namespace

bool needs_onnx(const std::string& path) { return core::is_protobuf_text_extension(core::extension_of(path)); }

Model read_through_onnx(const std::string& path) {
  const ScratchFolder scratch;
  const std::string binary = scratch.file("model.onnx");
  recode(path, binary, path);
  return from_bytes(core::read_whole_file(binary));
}

void write_through_onnx(const Model& model, const std::string& path) {
  const ScratchFolder scratch;
  const std::string binary = scratch.file("model.onnx");
  model.save(core::to_path(binary), {DataPlacement::embedded});
  recode(binary, path, path);
}

}  // namespace onnxc::cli
