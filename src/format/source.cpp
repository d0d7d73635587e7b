// Finding data files, which must lie in the model's folder.
#include "format/source.h"

#include "onnxc/error.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Judged by the text alone, since download caches link both model and data into a folder elsewhere. No ".." passes,
// as one that follows a linked folder would not lead back.
bool leaves_folder(std::string_view location) {
  if (location[0] == '/' || location[0] == '\\') return true;
  if (location.size() > 2 && location[1] == ':' && (location[2] == '/' || location[2] == '\\')) return true;
  for (size_t start = 0; start <= location.size();) {
    const size_t end = std::min(location.find_first_of("/\\", start), location.size());
    if (location.substr(start, end - start) == "..") return true;
    start = end + 1;
  }
  return false;
}

std::string open_data_file(DataFile& data, const std::string& folder) {
  constexpr int64_t kNotWorthMapping = 4096;
  if (data.location.empty()) return "is external, but names no data file";
  const std::string named = cat("has its data in ", quote(data.location));
  if (leaves_folder(data.location)) return cat(named, ", a path that leaves the model's folder");
  data.path = absolute_path(folder + data.location);
  if (!path_exists(data.path)) return cat(named, ", but that file is missing; it must lie beside the model");
  if (is_stream(data.path)) return cat(named, ", which is not a regular file");
  try {
    data.file = InputFile::open(data.path, kNotWorthMapping);
  } catch (const Error& error) {
    return cat(named, ": ", error.diagnostics().front().message);
  }
  return {};
}

}  // namespace

const DataFile& Source::data_file(std::string_view location) {
  const auto [entry, is_new] = data_files.try_emplace(std::string(location));
  DataFile& data = entry->second;
  if (is_new) {
    data.location = location;
    data.fault = open_data_file(data, folder_of(path));
  }
  return data;
}

void Singular::add(std::string_view payload, Source& source) {
  if (present_ && !joined_) joined_ = &source.merged_messages.emplace_back(first_);
  if (joined_) *joined_ += payload;
  if (!present_) first_ = payload;
  present_ = true;
}

}  // namespace onnxc::core
