// Every call to the operating system that the standard library does not cover. platform_posix.cpp and
// platform_windows.cpp each define all of it.
//
// Paths, arguments and variables are UTF-8 on Windows, and any bytes elsewhere. Failures throw Error.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxc::core {

// The characters after which the name of a file starts.
extern const std::string_view kFolderEnds;

// Use these, never path::string() or a path made from a string, which on Windows go through a legacy code page.
std::filesystem::path to_path(std::string_view text);
std::string from_path(const std::filesystem::path& path);
// With every link followed, and '/' between the parts; "" if the path leads nowhere.
std::string real_path(const std::string& path);
// Whether the path is a device or a pipe, beside which no data file can lie.
bool is_stream(const std::string& path);
// Whether the path is such a stream, and standard output goes to it too.
bool is_standard_output(const std::string& path);
// Throws unless the path is free or holds a file that the user may replace.
void require_replaceable(const std::string& path);
// Replaces what is at `to`, even while that is mapped.
void rename_file(const std::string& from, const std::string& to);
void remove_file(const std::string& path) noexcept;

// A regular file, mapped read-only. It keeps its content when its path is renamed over.
class Mapping {
 public:
  Mapping() = default;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  virtual ~Mapping() = default;

  virtual std::string_view content() const = 0;
  // Whether another program has written into the file.
  virtual bool has_changed() const = 0;
  // Gives the pages back to the system, to be mapped again if touched.
  virtual void drop_pages() const = 0;
};

// Gives null for a pipe, or a file of at most `read_up_to` bytes, which is read into `bytes` instead.
std::unique_ptr<Mapping> map_or_read(const std::string& path, int64_t read_up_to, std::string& bytes);

// An unbuffered file that is being written. Unless it is closed, nothing is left of it.
class FileWriter {
 public:
  FileWriter() = default;
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  virtual ~FileWriter() = default;

  // Each appends a start of what it is given, and says how much. copy() takes a part of source.content() and leaves it
  // to the kernel; it gives 0 if that cannot be done, for whatever reason.
  virtual size_t write(std::string_view bytes) = 0;
  virtual size_t copy(const Mapping& source, std::string_view part) = 0;
  // Waits until the content would survive a power cut.
  virtual void sync() = 0;
  // Gives the hidden path at which the file waits to be renamed; "" for a stream.
  virtual std::string close() = 0;
};

// Opens the stream at `path`, or else a hidden file that will replace `path`.
std::unique_ptr<FileWriter> open_writer(const std::string& path);

// Takes the lock that the file at `path` stands for, or gives null if another process or thread holds it. The file is
// made here, and goes with the result. Where the file system has no locks, everyone gets one.
std::shared_ptr<void> try_lock_file(const std::string& path);

// The arguments after the program's name. Also puts the standard streams in binary mode where there is one.
std::vector<std::string> start_process(int argc, char** argv);
int64_t process_id();
// Of the running program, with symbolic links resolved. Empty if the system will not say.
std::filesystem::path executable_path();
// "" if it is not set.
std::string environment_variable(const char* name);
void set_environment_variable(const char* name, const char* value);
bool is_terminal(std::FILE* stream);
// Whether it is a terminal that obeys the codes for colour and for erasing a line.
bool takes_escape_codes(std::FILE* stream);

// Runs words[0], found on the PATH if it has no folder, with no shell. Returns its exit status, which is negative if it
// was killed or crashed, or nothing if it could not be started.
std::optional<int> run_process(const std::vector<std::string>& words, bool output_to_stderr);

}  // namespace onnxc::core
