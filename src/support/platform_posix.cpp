// platform.h for Linux and macOS, with Linux's unnamed files and in-kernel copy.
#ifndef _WIN32

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
extern char** environ;
#endif

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <utility>

#include "support/fault_guard.h"
#include "support/files.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using FileStatus = struct stat;

[[noreturn]] void fail_call(const std::string& path, std::string_view action, int code = errno) {
  fail_on_file(path, action, {code, std::generic_category()});
}

struct Descriptor {
  explicit Descriptor(int opened = -1) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) ::close(number);
  }
  int number;
};

std::pair<int64_t, int64_t> modification_time(const FileStatus& status) {
#ifdef __APPLE__
  return {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec};
#else
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
#endif
}

bool is_same_inode(const FileStatus& a, const FileStatus& b) { return a.st_dev == b.st_dev && a.st_ino == b.st_ino; }

// Whether the path leads, through any links, to an open descriptor, as /dev/stderr does. Such a link must be written
// through and never replaced, even when a regular file is behind it.
bool names_descriptor(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code failure;
  for (int i = 0; i < kMostLinks && !failure; ++i) {
    const std::string folder = real_path(folder_of(path.native()) + '.');
    if (folder == "/dev/fd" || (folder.starts_with("/proc/") && folder.ends_with("/fd"))) return true;
    path = path.parent_path() / std::filesystem::read_symlink(path, failure);
  }
  return false;
}

std::string read_to_end(int descriptor, const std::string& path, size_t expected) {
  std::string content(expected + 1, '\0');
  size_t size = 0;
  while (true) {
    if (size == content.size()) content.resize(size * 2 + 4096);
    const ssize_t count = ::read(descriptor, content.data() + size, content.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_call(path, "read");
    if (count > 0) size += count;
  }
  content.resize(size);
  return content;
}

// It holds no descriptor, as a model may have thousands of data files.
class PosixMapping final : public Mapping {
 public:
  PosixMapping(const std::string& path, int descriptor, const FileStatus& status)
      : path_(absolute_path(path)),
        status_(status),
        address_(::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)) {
    if (address_ == MAP_FAILED) fail_call(path, "map");
    guard_.emplace(address_, status.st_size);
  }
  ~PosixMapping() override {
    guard_.reset();
    ::munmap(address_, status_.st_size);
  }

  std::string_view content() const override {
    return {static_cast<const char*>(address_), static_cast<size_t>(status_.st_size)};
  }
  bool has_changed() const override {
    if (guard_->has_faulted()) return true;
    FileStatus now;
    return ::stat(path_.c_str(), &now) == 0 && is_this_file(now) &&
           (now.st_size != status_.st_size || modification_time(now) != modification_time(status_));
  }
  void drop_pages() const override { ::madvise(address_, status_.st_size, MADV_DONTNEED); }

  const std::string& path() const { return path_; }
  bool is_this_file(const FileStatus& other) const { return is_same_inode(other, status_); }

 private:
  std::string path_;
  FileStatus status_;
  void* address_;
  std::optional<FaultGuard> guard_;
};

class PosixWriter final : public FileWriter {
 public:
  explicit PosixWriter(const std::string& path) : path_(path), is_stream_(is_stream(path)) {
    file_.number = is_stream_ ? ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC) : open_hidden();
    if (file_.number < 0) fail_call(path, "write");
    FileStatus earlier;
    if (!is_stream_ && ::lstat(path.c_str(), &earlier) == 0 && S_ISREG(earlier.st_mode)) {
      ::fchmod(file_.number, earlier.st_mode & 0777);
    }
  }
  ~PosixWriter() override {
    if (!hidden_path_.empty()) remove_file(hidden_path_);
  }

  size_t write(std::string_view bytes) override {
    const ssize_t count = ::write(file_.number, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_call(path_, "write");
    return count < 0 ? 0 : count;
  }

  size_t copy([[maybe_unused]] const Mapping& source, [[maybe_unused]] std::string_view part) override {
#ifdef __linux__
    const auto& mapping = static_cast<const PosixMapping&>(source);
    off64_t offset = reinterpret_cast<intptr_t>(part.data()) - reinterpret_cast<intptr_t>(source.content().data());
    if (offset < 0 || std::cmp_greater_equal(offset, source.content().size())) return 0;
    const Descriptor input(::open(mapping.path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    FileStatus status;
    if (::fstat(input.number, &status) != 0 || !mapping.is_this_file(status)) return 0;
    const ssize_t count = ::copy_file_range(input.number, &offset, file_.number, nullptr, part.size(), 0);
    if (count > 0) return count;
#endif
    return 0;
  }

  void sync() override {
    if (!is_stream_ && ::fsync(file_.number) != 0 && errno != EINVAL) fail_call(path_, "write");
  }

  std::string close() override {
    if (!is_stream_ && hidden_path_.empty()) give_name();
    // Network file systems report a full disk only here.
    if (::close(std::exchange(file_.number, -1)) != 0 && errno != EINTR) fail_call(path_, "write");
    return std::exchange(hidden_path_, {});
  }

 private:
  int open_hidden() {
#ifdef O_TMPFILE
    // A file without a name leaves nothing behind when the process is killed. Naming it later takes /proc.
    if (::access("/proc/self/fd", X_OK) == 0) {
      const int unnamed = ::open(cat(folder_of(path_), '.').c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
      if (unnamed >= 0) return unnamed;
    }
#endif
    hidden_path_ = temporary_path_beside(path_);
    return ::open(hidden_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  }

  void give_name() {
    std::string name = temporary_path_beside(path_);
    const std::string unnamed = cat("/proc/self/fd/", file_.number);
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail_call(path_, "write");
    hidden_path_ = std::move(name);
  }

  std::string path_, hidden_path_;
  bool is_stream_;
  Descriptor file_;
};

}  // namespace

const std::string_view kFolderEnds = "/";

std::filesystem::path to_path(std::string_view text) { return text; }

std::string from_path(const std::filesystem::path& path) { return path.native(); }

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return ::realpath(path.c_str(), resolved) ? resolved : "";
}

bool is_stream(const std::string& path) {
  if (names_descriptor(path)) return true;
  FileStatus status;
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool is_standard_output(const std::string& path) {
  FileStatus named, output;
  return is_stream(path) && ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
         is_same_inode(named, output) && (!S_ISCHR(named.st_mode) || ::isatty(STDOUT_FILENO) != 0);
}

void require_replaceable(const std::string& path) {
  FileStatus status;
  const bool exists = ::lstat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) fail_call(path, "write");
  if (exists && S_ISREG(status.st_mode) && ::access(path.c_str(), W_OK) != 0) fail_call(path, "write");
  if (exists && ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) fail_call(path, "write", EISDIR);
}

void rename_file(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_call(to, "write");
}

void remove_file(const std::string& path) noexcept { ::unlink(path.c_str()); }

std::unique_ptr<Mapping> map_or_read(const std::string& path, int64_t read_up_to, std::string& bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  FileStatus status;
  if (file.number < 0 || ::fstat(file.number, &status) != 0) fail_call(path, "open");
  if (S_ISDIR(status.st_mode)) fail_on_file(path, "this is a directory, not a file");
  if (S_ISCHR(status.st_mode) && !::isatty(file.number)) fail_on_file(path, "this is a device, not a file");
  if (S_ISREG(status.st_mode) && status.st_size > read_up_to) {
    return std::make_unique<PosixMapping>(path, file.number, status);
  }
  bytes = read_to_end(file.number, path, status.st_size);
  return nullptr;
}

std::unique_ptr<FileWriter> open_writer(const std::string& path) { return std::make_unique<PosixWriter>(path); }

std::shared_ptr<void> try_lock_file(const std::string& path) {
  auto file = std::make_shared<Descriptor>(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (file->number < 0) fail_call(path, "write");
  if (::flock(file->number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  // The last holder may have removed the file since it was opened here.
  FileStatus opened, named;
  if (::fstat(file->number, &opened) != 0) fail_call(path, "write");
  if (::lstat(path.c_str(), &named) != 0 || !is_same_inode(opened, named)) return nullptr;
  return {file.get(), [file, path](void*) { remove_file(path); }};
}

std::vector<std::string> start_process(int argc, char** argv) { return {argv + (argc > 0 ? 1 : 0), argv + argc}; }

int64_t process_id() { return ::getpid(); }

std::filesystem::path executable_path() {
  std::error_code ignored;
#ifdef __APPLE__
  char path[PATH_MAX];
  uint32_t size = sizeof path;
  return _NSGetExecutablePath(path, &size) == 0 ? std::filesystem::canonical(path, ignored) : "";
#else
  return std::filesystem::canonical("/proc/self/exe", ignored);
#endif
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

void set_environment_variable(const char* name, const char* value) { ::setenv(name, value, 1); }

bool is_terminal(std::FILE* stream) { return ::isatty(fileno(stream)) != 0; }

bool takes_escape_codes(std::FILE* stream) {
  const std::string terminal = environment_variable("TERM");
  return is_terminal(stream) && !terminal.empty() && terminal != "dumb";
}

std::optional<int> run_process(const std::vector<std::string>& words, bool output_to_stderr) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output_to_stderr) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return std::nullopt;

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace onnxc::core

#endif
