// The POSIX implementation, with Linux's unnamed files and in-kernel copy where they exist.
#include "support/platform.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
extern char** environ;
#endif

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "onnxc/error.h"
#include "support/process.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using FileStatus = struct stat;

constexpr size_t kWriteBuffer = size_t{1} << 18;
constexpr size_t kLargestWrite = size_t{32} << 20;  // So that checkpoints are never far apart.
constexpr int64_t kResidentBytes = int64_t{8} << 20;

[[noreturn]] void fail_on_file(const std::string& path, std::string message) {
  throw Error(Diagnostic{.message = std::move(message), .file = path});
}

[[noreturn]] void fail_call(const std::string& path, std::string_view action, int code = errno) {
  std::string cause = std::generic_category().message(code);
  if (cause[0] >= 'A' && cause[0] <= 'Z') cause[0] += 'a' - 'A';
  fail_on_file(path, cat("cannot ", action, " the file: ", cause));
}

// The system would silently stop at a NUL, and so reach another file.
void require_valid_path(const std::string& path) {
  if (path.empty()) throw Error("the file name is empty");
  if (path.find('\0') != std::string::npos) fail_on_file(path, "the file name contains a NUL character");
}

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) ::close(number);
  }
  int number;
};

int64_t modification_time(const FileStatus& status) {
#ifdef __APPLE__
  const timespec time = status.st_mtimespec;
#else
  const timespec time = status.st_mtim;
#endif
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

int64_t microseconds_now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(steady_clock::now().time_since_epoch()).count();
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

std::string folder_or_dot(const std::string& path) { return cat(folder_of(path), '.'); }

}  // namespace

std::shared_ptr<const InputFile> InputFile::open(const std::string& path, int64_t read_up_to) {
  require_valid_path(path);
  const Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  FileStatus status;
  if (descriptor.number < 0 || ::fstat(descriptor.number, &status) != 0) fail_call(path, "open");
  if (S_ISDIR(status.st_mode)) fail_on_file(path, "this is a directory, not a file");
  if (S_ISCHR(status.st_mode) && !::isatty(descriptor.number)) fail_on_file(path, "this is a device, not a file");
  if (!S_ISREG(status.st_mode) || status.st_size <= read_up_to) {
    return in_memory(read_to_end(descriptor.number, path, status.st_size));
  }
  auto file = std::make_shared<InputFile>();
  std::string absolute = absolute_path(path);
  void* address = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor.number, 0);
  if (address == MAP_FAILED) fail_call(path, "map");
  file->content_ = {static_cast<const char*>(address), static_cast<size_t>(status.st_size)};
  file->mapped_path_ = std::move(absolute);
  file->device_ = status.st_dev;
  file->inode_ = status.st_ino;
  file->modified_ = modification_time(status);
  return file;
}

std::shared_ptr<const InputFile> InputFile::in_memory(std::string content) {
  auto file = std::make_shared<InputFile>();
  file->buffer_ = std::move(content);
  file->content_ = file->buffer_;
  return file;
}

InputFile::~InputFile() {
  if (!mapped_path_.empty()) ::munmap(const_cast<char*>(content_.data()), content_.size());
}

void InputFile::require_unchanged() const {
  // A burst of small reads shares one look at the file.
  constexpr int64_t kBurstMicroseconds = 50;
  if (mapped_path_.empty() || microseconds_now() - last_check_ < kBurstMicroseconds) return;
  FileStatus status;
  const bool is_same =
      ::stat(mapped_path_.c_str(), &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
  if (is_same && (std::cmp_not_equal(status.st_size, content_.size()) || modification_time(status) != modified_)) {
    fail_on_file(mapped_path_, "the file has changed since the model was loaded from it; load the model again");
  }
  last_check_ = microseconds_now();
}

void InputFile::release(int64_t bytes) const {
  if (mapped_path_.empty() || (used_ += bytes) < kResidentBytes) return;
  used_ = 0;
  ::madvise(const_cast<char*>(content_.data()), content_.size(), MADV_DONTNEED);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), direct_(is_stream(path_)) {
  require_replaceable(path_);
  if (direct_) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else {
    open_temporary();
  }
  if (descriptor_ < 0 && errno == ENOENT) {
    fail_on_file(path_, cat("cannot write the file: the folder ", quote(folder_of(path_)), " does not exist"));
  }
  if (descriptor_ < 0) fail_call(path_, "write");
  FileStatus earlier;
  if (!direct_ && ::lstat(path_.c_str(), &earlier) == 0 && S_ISREG(earlier.st_mode)) {
    ::fchmod(descriptor_, earlier.st_mode & 0777);
  }
}

void OutputFile::open_temporary() {
#ifdef O_TMPFILE
  // A file without a name leaves nothing behind when the process is killed. Naming it later takes /proc.
  if (::access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(folder_or_dot(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
  }
#endif
  staged_path_ = temporary_path_beside(path_);
  descriptor_ = ::open(staged_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!staged_path_.empty()) remove_file(staged_path_);
}

void OutputFile::write(std::string_view bytes) {
  size_ += static_cast<int64_t>(bytes.size());
  if (pending_.size() + bytes.size() > kWriteBuffer) flush();
  if (bytes.size() >= kWriteBuffer) return write_through(bytes);
  pending_.reserve(kWriteBuffer);
  pending_ += bytes;
}

void OutputFile::copy(const InputFile& source, std::string_view part) {
  source.require_unchanged();
  if (part.size() >= kWriteBuffer) part.remove_prefix(copy_in_kernel(source, part));
  while (!part.empty()) {
    const std::string_view piece = part.substr(0, kResidentBytes);
    write(piece);
    source.release(static_cast<int64_t>(piece.size()));
    part.remove_prefix(piece.size());
  }
}

// Gives how much was copied. Whatever stops it, plain writes take over and report the cause if there is one.
int64_t OutputFile::copy_in_kernel([[maybe_unused]] const InputFile& source, [[maybe_unused]] std::string_view part) {
  size_t copied = 0;
#ifdef __linux__
  off64_t offset = reinterpret_cast<intptr_t>(part.data()) - reinterpret_cast<intptr_t>(source.content_.data());
  if (source.mapped_path_.empty() || offset < 0 || std::cmp_greater_equal(offset, source.content_.size())) return 0;
  const Descriptor input(::open(source.mapped_path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  FileStatus status;
  if (::fstat(input.number, &status) != 0 || status.st_dev != source.device_ || status.st_ino != source.inode_)
    return 0;
  flush();
  while (copied < part.size()) {
    const ssize_t count = ::copy_file_range(input.number, &offset, descriptor_, nullptr,
                                            std::min(part.size() - copied, kLargestWrite), 0);
    if (count <= 0) break;
    copied += count;
    advance(count);
  }
#endif
  size_ += static_cast<int64_t>(copied);
  return static_cast<int64_t>(copied);
}

void OutputFile::flush() {
  write_through(pending_);
  pending_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kLargestWrite));
    if (count < 0 && errno != EINTR) fail_call(path_, "write");
    if (count > 0) bytes.remove_prefix(count);
    advance(std::max<ssize_t>(count, 0));
  }
}

void OutputFile::sync() {
  flush();
  if (!direct_ && ::fsync(descriptor_) != 0 && errno != EINVAL) fail_call(path_, "write");
}

const std::string& OutputFile::stage() {
  if (descriptor_ < 0) return staged_path_;
  flush();
  if (!direct_ && staged_path_.empty()) {
    std::string name = temporary_path_beside(path_);
    const std::string unnamed = cat("/proc/self/fd/", descriptor_);
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail_call(path_, "write");
    staged_path_ = std::move(name);
  }
  // Network file systems report a full disk only here.
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_call(path_, "write");
  return staged_path_;
}

void OutputFile::commit() {
  stage();
  if (!direct_) rename_file(staged_path_, path_);
  staged_path_.clear();
}

std::string read_whole_file(const std::string& path) { return std::string(InputFile::open(path)->content()); }

void write_whole_file(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

bool path_exists(const std::string& path) {
  FileStatus status;
  return ::lstat(path.c_str(), &status) == 0;
}

bool is_stream(const std::string& path) {
  if (path == "/dev/stdout" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/")) return true;
  FileStatus status;
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

void require_replaceable(const std::string& path) {
  require_valid_path(path);
  FileStatus status;
  const bool exists = ::lstat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) fail_call(path, "write");
  if (exists && S_ISREG(status.st_mode) && ::access(path.c_str(), W_OK) != 0) fail_call(path, "write");
  if (exists && ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) fail_call(path, "write", EISDIR);
}

bool same_file(const std::string& a, const std::string& b) {
  FileStatus first, second;
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

std::string temporary_path_beside(const std::string& path) {
  static std::atomic<int> counter = 0;
  while (true) {
    std::string candidate = cat(folder_of(path), ".onnxc-", ::getpid(), '-', counter++, ".tmp");
    if (!path_exists(candidate)) return candidate;
  }
}

void duplicate_file(const std::string& existing, const std::string& path) {
  if (::link(existing.c_str(), path.c_str()) == 0) return;
  const auto source = InputFile::open(existing);
  OutputFile file(path);
  file.copy(*source, source->content());
  file.commit();
}

void rename_file(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_call(to, "write");
}

void remove_file(const std::string& path) noexcept { ::unlink(path.c_str()); }

std::string folder_of(std::string_view path) { return std::string(path.substr(0, path.rfind('/') + 1)); }

std::string file_name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return ::realpath(path.c_str(), resolved) ? resolved : "";
}

std::string absolute_path(const std::string& path) {
  char directory[PATH_MAX];
  if (path.starts_with('/') || !::getcwd(directory, sizeof directory)) return path;
  return cat(directory, '/', path);
}

std::vector<std::string> start_process(int argc, char** argv) { return {argv + (argc > 0 ? 1 : 0), argv + argc}; }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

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

void set_environment(const char* name, const char* value) { setenv(name, value, 1); }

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
