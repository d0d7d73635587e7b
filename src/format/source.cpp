// Finding data files, which must lie in the model's folder.
#include "format/source.h"

#include "onnxc/error.h"
#include "support/sha1.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// No ".." passes, as one that follows a linked folder would not lead back.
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

// A link in a downloaded archive must not get a private file copied into the output. Download caches do link the model
// and its data elsewhere: to one folder, or to "blobs/HASH" and "blobs/XX/HASH".
bool may_follow_link(const std::string& target, const std::string& model_path) {
  const std::string folder = real_path(folder_of(model_path) + '.');
  const std::string real_model = real_path(model_path);
  if (!folder.empty() && target.starts_with(folder.ends_with('/') ? folder : folder + '/')) return true;
  if (!real_model.empty() && target.starts_with(folder_of(real_model))) return true;
  const std::vector<std::string> parts = split(target, '/');
  const size_t count = parts.size();
  return count >= 3 && (parts[count - 2] == "blobs" || parts[count - 3] == "blobs");
}

std::string open_data_file(DataFile& data, const std::string& model_path) {
  constexpr int64_t kNotWorthMapping = 4096;
  if (data.location.empty()) return "is external, but names no data file";
  const std::string named = cat("has its data in ", quote(data.location));
  if (leaves_folder(data.location)) return cat(named, ", a path that leaves the model's folder");
  data.path = absolute_path(folder_of(model_path) + data.location);
  const std::string target = real_path(data.path);
  if (target.empty()) return cat(named, ", but that file is missing; it must lie beside the model");
  if (!may_follow_link(target, model_path)) {
    return cat(named, ", a link that leaves the model's folder; if you trust ", quote(target), ", copy it there");
  }
  if (is_stream(data.path)) return cat(named, ", which is not a regular file");
  try {
    data.file = InputFile::open(data.path, kNotWorthMapping);
  } catch (const Error& error) {
    return cat(named, ": ", error.diagnostics().front().message);
  }
  return {};
}

}  // namespace

const std::string& DataFile::checksum() const {
  const std::lock_guard lock(checksum_mutex_);
  if (checksum_.empty()) checksum_ = sha1_of(*file, file->content());
  return checksum_;
}

const DataFile& Source::data_file(std::string_view location) {
  const auto [entry, is_new] = data_files.try_emplace(std::string(location));
  DataFile& data = entry->second;
  if (is_new) {
    data.location = location;
    data.fault = open_data_file(data, path);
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
