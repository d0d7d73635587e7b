// Source: the bytes that a model was decoded from, and its data files. Tensors point into it and keep it alive.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "support/files.h"

namespace onnxc::core {

// Opened while loading, so that it keeps its content if a later save replaces it. A failure waits until it matters.
struct DataFile {
  std::string location, path;
  std::shared_ptr<const InputFile> file;  // Null if there is a fault.
  std::string fault;                      // A phrase to follow a tensor's name.

  // The SHA-1 of the whole file, computed when it is first asked for.
  const std::string& checksum() const;

 private:
  mutable std::mutex checksum_mutex_;
  mutable std::string checksum_;
};

// Only the decoder changes it; afterwards any number of threads may read it.
struct Source {
  std::string path;  // May be empty.
  std::shared_ptr<const InputFile> file;
  bool from_text = false;  // Then `file` is the parser's output, and carries positions.
  std::map<std::string, DataFile, std::less<>> data_files;
  std::list<std::string> merged_messages;

  const DataFile& data_file(std::string_view location);
};

// A message field that should occur once. Protobuf merges repetitions, which is the same as joining their bytes.
class Singular {
 public:
  void add(std::string_view payload, Source& source);
  explicit operator bool() const { return present_; }
  std::string_view operator*() const { return joined_ ? *joined_ : first_; }

 private:
  bool present_ = false;
  std::string_view first_;
  std::string* joined_ = nullptr;
};

}  // namespace onnxc::core
