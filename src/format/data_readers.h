// Which models read which data files. A data file may be replaced only if no other model would be left with wrong
// weights.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace onnxc::core {

// The absolute paths of the data files that the model at `path` names; none if that is no model.
std::vector<std::string> data_files_of(const std::string& path);

// Looks at every file in one folder, whatever its extension, as a backup may be called anything.
class DataReaders {
 public:
  // `folder` is as folder_of() gives it.
  explicit DataReaders(const std::string& folder);

  // The names of the models in the folder that read the file. A link to another of them is not listed apart.
  std::vector<std::string> of(const std::string& data_path) const;

 private:
  std::map<std::string, std::vector<std::string>> by_real_path_;
};

}  // namespace onnxc::core
