// Passes the binary form to and from Python in a scratch folder.
#include "cli/recode.h"

#include <random>

#include "cli/python.h"
#include "format/sniff.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

class ScratchModel {
 public:
  ScratchModel() {
    std::error_code error;
    folder_ = std::filesystem::temp_directory_path(error) /
              core::cat("onnxc-", std::random_device()(), '-', std::random_device()());
    if (error || !std::filesystem::create_directory(folder_, error))
      throw Error(core::cat("cannot make the scratch folder ", core::from_path(folder_)));
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, error);
  }
  ScratchModel(const ScratchModel&) = delete;
  ScratchModel& operator=(const ScratchModel&) = delete;
  ~ScratchModel() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path() const { return core::from_path(folder_ / "model.onnx"); }

 private:
  std::filesystem::path folder_;
};

void recode(const std::string& from, const std::string& to, const std::string& blamed) {
  if (run_python("recode", core::Json::object().set("source", from).set("target", to)) != 0)
    throw Error(Diagnostic{.message = "the onnx package could not convert this form", .file = blamed});
}

}  // namespace

bool needs_onnx(const std::string& path) { return core::is_protobuf_text_extension(core::extension_of(path)); }

Model read_through_onnx(const std::string& path) {
  const ScratchModel scratch;
  recode(path, scratch.path(), path);
  return from_bytes(core::read_whole_file(scratch.path()));
}

void write_through_onnx(const Model& model, const std::string& path) {
  const ScratchModel scratch;
  model.save(core::to_path(scratch.path()), {DataPlacement::embedded});
  recode(scratch.path(), path, path);
}

}  // namespace onnxc::cli
