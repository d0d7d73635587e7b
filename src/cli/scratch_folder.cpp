// Makes a folder with a random name in the system's temporary folder.
#include "cli/scratch_folder.h"

#include <random>

#include "onnxc/error.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {

ScratchFolder::ScratchFolder() {
  std::error_code error;
  folder_ = std::filesystem::temp_directory_path(error) /
            core::cat("onnxc-", std::random_device()(), '-', std::random_device()());
  if (error || !std::filesystem::create_directory(folder_, error))
    throw Error(core::cat("cannot make the scratch folder ", core::from_path(folder_)));
  std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, error);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::file(const std::string& name) const {
  return core::from_path(folder_ / core::to_path(name));
}

}  // namespace onnxc::cli
