// ScratchFolder: a private temporary folder for the files that pass between this program and Python.
#pragma once

#include <filesystem>
#include <string>

namespace onnxc::cli {

// It is removed, with all that it holds, when the object is destroyed.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string file(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace onnxc::cli
