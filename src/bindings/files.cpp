// Lets the files that Python writes follow the same rules as models.
#include "support/files.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {
namespace {

void install_file(const std::filesystem::path& finished, const std::filesystem::path& path) {
  const auto source = core::InputFile::open(core::from_path(finished));
  core::OutputFile file(core::from_path(path));
  file.copy(*source, source->content());
  file.commit();
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("install_file", install_file, ReleaseGil());
  module.def("is_standard_output", &core::is_standard_output);
}

}  // namespace onnxc::bindings
