// Files: the one place that calls the operating system. Failures throw Error naming the path and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace onnxc::core {

// A whole file, mapped read-only; a pipe is read into memory instead. It keeps its content when the path is replaced.
class InputFile {
 public:
  static std::shared_ptr<const InputFile> open(const std::string& path);
  static std::shared_ptr<const InputFile> in_memory(std::string content);
  InputFile() = default;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view content() const { return content_; }
  // Hands the pages of `part`, a piece of content(), back to the system. They are read again if touched.
  void release(std::string_view part) const;

 private:
  friend class OutputFile;
  std::string_view content_;
  std::string buffer_;
  bool mapped_ = false;
  int descriptor_ = -1;  // Kept only for large files, to copy from.
};

// A file that appears under its path complete or not at all: without commit(), nothing changes.
// A symbolic link is replaced, not followed, as its target may be shared. A device or pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  // Appends `part` of source.content(), inside the kernel where it can, and leaves none of it resident.
  void copy(const InputFile& source, std::string_view part);
  int64_t size() const { return size_; }

  // Completes the content, and gives the path where it waits for commit().
  const std::string& stage();
  void commit();

 private:
  void flush();
  void write_through(std::string_view bytes);

  std::string path_, staged_path_, pending_;
  int descriptor_ = -1;
  int64_t size_ = 0;
  bool direct_ = false;
  bool replaces_ = false;
};

std::string read_whole_file(const std::string& path);
// All or nothing.
void write_whole_file(const std::string& path, std::string_view content);

// Whether anything has this name, a dangling link included.
bool path_exists(const std::string& path);
// Whether the path is a device or a pipe, beside which no data file can lie.
bool is_stream(const std::string& path);
// Gives the file at `existing` a second name, by a hard link or else a copy.
void duplicate_file(const std::string& existing, const std::string& path);
void remove_file(const std::string& path) noexcept;

// "a/b.onnx" gives "a/" and "b.onnx"; "b.onnx" gives "" and "b.onnx".
std::string folder_of(std::string_view path);
std::string file_name_of(std::string_view path);
// Unaffected by a later change of the working directory. Links are not followed.
std::string absolute_path(const std::string& path);

}  // namespace onnxc::core
