// Reading and writing whole files, the same way on every system. Failures throw Error naming the path and the cause.
#pragma once

#include <atomic>
#include <system_error>

#include "support/platform.h"

namespace onnxc::core {

// A whole file, mapped read-only. It keeps its content when the path is renamed over.
class InputFile {
 public:
  // A pipe, or a file of at most `read_up_to` bytes, is read into memory instead.
  static std::shared_ptr<const InputFile> open(const std::string& path, int64_t read_up_to = 1 << 20);
  static std::shared_ptr<const InputFile> in_memory(std::string content);

  std::string_view content() const { return content_; }
  bool is_mapped() const { return mapping_ != nullptr; }
  // Throws if another program has rewritten the mapped file, whose pages would then be wrong or gone.
  void require_unchanged() const;
  // The same, for each of many small reads: those that come in a burst share one look at the file.
  void check_before_read() const;
  // Says that so many bytes were used. Every few MiB the pages go back to the system, to be mapped again if touched.
  void release(int64_t bytes) const;

 private:
  friend class OutputFile;
  std::string_view content_;
  std::string path_, buffer_;
  std::unique_ptr<Mapping> mapping_;  // Null if the content is in buffer_.
  mutable std::atomic<int64_t> used_ = 0, last_check_ = 0, last_read_ = 0;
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

  // Waits until the content would survive a power cut: worth it when the file replaces the only copy of something.
  void sync();
  // Completes the content, so that commit() needs no more space, and gives the hidden path where it waits.
  const std::string& stage();
  void commit();
  // Under another name in the same folder.
  void commit_as(const std::string& path);

 private:
  size_t copy_in_kernel(const Mapping& source, std::string_view part);
  void flush();
  void write_through(std::string_view bytes);

  std::string path_, staged_path_, pending_;
  std::unique_ptr<FileWriter> writer_;  // Null once it is staged.
  int64_t size_ = 0;
};

std::string read_whole_file(const std::string& path);
// All or nothing.
void write_whole_file(const std::string& path, std::string_view content);
// Gives the file at `existing` a second name, by a hard link or else a copy.
void duplicate_file(const std::string& existing, const std::string& path);

// Waits until no other writer holds the lock for `path`, and holds it for as long as the result lives.
std::shared_ptr<void> lock_output(const std::string& path);
bool have_same_content(const InputFile& a, const InputFile& b);

// Whether anything has this name, a dangling link included.
bool path_exists(const std::string& path);
// Whether both lead to one file, through links or not.
bool same_file(const std::string& a, const std::string& b);
// An unused name in the folder of `path`.
std::string temporary_path_beside(const std::string& path);
bool is_temporary_name(std::string_view name);
// "a/b.onnx" gives "a/" and "b.onnx"; "b.onnx" gives "" and "b.onnx".
std::string folder_of(std::string_view path);
std::string file_name_of(std::string_view path);
// With its dot and in lower case, or "".
std::string extension_of(std::string_view path);
// Unaffected by a later change of the working directory. Links are not followed.
std::string absolute_path(const std::string& path);

[[noreturn]] void fail_on_file(const std::string& path, std::string message);
// `action` is a verb: "cannot ACTION the file: CAUSE".
[[noreturn]] void fail_on_file(const std::string& path, std::string_view action, std::error_code cause);

}  // namespace onnxc::core
