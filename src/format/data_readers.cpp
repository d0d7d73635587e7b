// Loads, without their weights, the files of a folder that may be models with external data.
#include "format/data_readers.h"

#include "format/read.h"
#include "format/sniff.h"
#include "support/files.h"
#include "support/progress.h"

namespace onnxc::core {

std::vector<std::string> data_files_of(const std::string& path) {
  constexpr int64_t kNotWorthMapping = 4096;
  // Decoding skips the weights, so for a large file it is quicker than a search.
  constexpr size_t kLargestSearch = size_t{1} << 20;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(to_path(path), ignored) || is_stream(path)) return {};
  try {
    const auto file = InputFile::open(path, kNotWorthMapping);
    const std::string_view content = file->content();
    const bool is_text = is_text_path(path) || looks_like_text(content);
    if (!is_text && !starts_like_a_model(content)) return {};
    if ((is_text || content.size() <= kLargestSearch) && content.find("location") == std::string_view::npos) return {};
    const Loaded loaded =
        is_text ? read_text(std::string(content), path, OnFault::report) : read_file(path, OnFault::report);
    return loaded.model->data_files;
  } catch (const Error&) {
    return {};  // What cannot be loaded reads no data.
  }
}

DataReaders::DataReaders(const std::string& folder) {
  const std::string real_folder = real_path(folder + '.') + '/';
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(to_path(folder + '.'), failure), end; !failure && entry != end;
       entry.increment(failure)) {
    checkpoint();
    const std::string name = from_path(entry->path().filename());
    std::error_code ignored;
    if (is_temporary_name(name)) continue;
    if (entry->is_symlink(ignored) && folder_of(real_path(folder + name)) == real_folder) continue;
    for (const std::string& data : data_files_of(folder + name)) {
      std::vector<std::string>& readers = by_real_path_[real_path(data)];
      if (readers.empty() || readers.back() != name) readers.push_back(name);
    }
  }
}

std::vector<std::string> DataReaders::of(const std::string& data_path) const {
  const std::string real = real_path(data_path);
  const auto found = by_real_path_.find(real);
  return real.empty() || found == by_real_path_.end() ? std::vector<std::string>() : found->second;
}

}  // namespace onnxc::core
