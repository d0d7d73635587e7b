// Buffering, staging and paths, on top of platform.h.
#include "support/files.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "onnxc/error.h"
#include "support/hash.h"
#include "support/progress.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr size_t kWriteBuffer = size_t{1} << 18;
constexpr size_t kLargestWrite = size_t{32} << 20;  // So that checkpoints are never far apart.
constexpr int64_t kResidentBytes = int64_t{8} << 20;

// The system would silently stop at a NUL, and so reach another file.
void require_valid_path(const std::string& path) {
  if (path.empty()) throw Error("the file name is empty");
  if (path.find('\0') != std::string::npos) fail_on_file(path, "the file name contains a NUL character");
}

int64_t microseconds_now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(steady_clock::now().time_since_epoch()).count();
}

size_t start_of_file_name(std::string_view path) { return path.find_last_of(kFolderEnds) + 1; }

}  // namespace

std::shared_ptr<const InputFile> InputFile::open(const std::string& path, int64_t read_up_to) {
  require_valid_path(path);
  auto file = std::make_shared<InputFile>();
  file->path_ = path;
  file->mapping_ = map_or_read(path, read_up_to, file->buffer_);
  file->content_ = file->mapping_ ? file->mapping_->content() : file->buffer_;
  return file;
}

std::shared_ptr<const InputFile> InputFile::in_memory(std::string content) {
  auto file = std::make_shared<InputFile>();
  file->buffer_ = std::move(content);
  file->content_ = file->buffer_;
  return file;
}

void InputFile::require_unchanged() const {
  if (mapping_ && mapping_->has_changed()) {
    fail_on_file(path_, "the file has changed since the model was loaded from it; load the model again");
  }
}

void InputFile::check_before_read() const {
  if (!mapping_) return;
  // Reads that follow each other closely are one burst, which is checked at its start and then only now and then.
  constexpr int64_t kPauseMicroseconds = 50, kLongestUnchecked = 5000;
  const int64_t now = microseconds_now();
  if (now - last_read_.exchange(now) < kPauseMicroseconds && now - last_check_ < kLongestUnchecked) return;
  last_check_ = 0;
  require_unchanged();
  last_read_ = last_check_ = microseconds_now();
}

void InputFile::release(int64_t bytes) const {
  if (!mapping_ || (used_ += bytes) < kResidentBytes) return;
  used_ = 0;
  mapping_->drop_pages();
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  require_valid_path(path_);
  require_replaceable(path_);
  if (const std::string folder = folder_of(path_); !is_stream(path_) && !folder.empty() && !path_exists(folder + '.')) {
    fail_on_file(path_, cat("cannot write the file: the folder ", quote(folder), " does not exist"));
  }
  writer_ = open_writer(path_);
}

OutputFile::~OutputFile() {
  if (!staged_path_.empty()) remove_file(staged_path_);
}

void OutputFile::write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (pending_.size() + bytes.size() > kWriteBuffer) flush();
  if (bytes.size() >= kWriteBuffer) return write_through(bytes);
  pending_.reserve(kWriteBuffer);
  pending_ += bytes;
}

void OutputFile::copy(const InputFile& source, std::string_view part) {
  source.check_before_read();
  if (source.mapping_ && part.size() >= kWriteBuffer) part.remove_prefix(copy_in_kernel(*source.mapping_, part));
  while (!part.empty()) {
    const std::string_view piece = part.substr(0, kResidentBytes);
    write(piece);
    source.release(std::ssize(piece));
    part.remove_prefix(piece.size());
  }
}

// Gives how much was copied. Whatever stops it, plain writes take over and report the cause if there is one.
size_t OutputFile::copy_in_kernel(const Mapping& source, std::string_view part) {
  flush();
  size_t copied = 0;
  while (copied < part.size()) {
    const size_t count = writer_->copy(source, part.substr(copied, kLargestWrite));
    if (count == 0) break;
    copied += count;
    advance(static_cast<int64_t>(count));
  }
  size_ += static_cast<int64_t>(copied);
  return copied;
}

void OutputFile::flush() {
  write_through(pending_);
  pending_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = writer_->write(bytes.substr(0, kLargestWrite));
    bytes.remove_prefix(count);
    advance(static_cast<int64_t>(count));
  }
}

void OutputFile::sync() {
  flush();
  writer_->sync();
}

const std::string& OutputFile::stage() {
  if (!writer_) return staged_path_;
  flush();
  staged_path_ = writer_->close();
  writer_ = nullptr;
  return staged_path_;
}

void OutputFile::commit() {
  if (!stage().empty()) rename_file(staged_path_, path_);
  staged_path_.clear();
}

void OutputFile::commit_as(const std::string& path) {
  namespace fs = std::filesystem;
  require_replaceable(path);
  std::error_code ignored;
  if (const fs::file_status earlier = fs::symlink_status(to_path(path), ignored); fs::is_regular_file(earlier)) {
    fs::permissions(to_path(stage()), earlier.permissions() & fs::perms::all, ignored);
  }
  path_ = path;
  commit();
}

std::string read_whole_file(const std::string& path) {
  const auto file = InputFile::open(path);
  std::string content(file->content());
  file->require_unchanged();
  return content;
}

void write_whole_file(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

void duplicate_file(const std::string& existing, const std::string& path) {
  std::error_code failure;
  std::filesystem::create_hard_link(to_path(existing), to_path(path), failure);
  if (!failure) return;
  const auto source = InputFile::open(existing);
  OutputFile file(path);
  file.copy(*source, source->content());
  file.commit();
}

std::shared_ptr<void> lock_output(const std::string& path) {
  // The output's own name may be too long to extend, and the file system may ignore case.
  uint64_t hash = 0;
  for (const char c : lower_case(file_name_of(path))) hash = mix(hash, static_cast<uint8_t>(c));
  const std::string lock_path = cat(folder_of(path), ".onnxc-", hash, ".lock");
  const Activity activity("waiting for another writer");
  while (true) {
    if (std::shared_ptr<void> lock = try_lock_file(lock_path)) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    advance(0);
  }
}

bool have_same_content(const InputFile& a, const InputFile& b) {
  if (a.content().size() != b.content().size()) return false;
  for (size_t at = 0; at < a.content().size(); at += kResidentBytes) {
    if (a.content().substr(at, kResidentBytes) != b.content().substr(at, kResidentBytes)) return false;
    a.release(kResidentBytes);
    b.release(kResidentBytes);
    advance(0);
  }
  return true;
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(to_path(path), ignored));
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(to_path(a), to_path(b), ignored);
}

std::string temporary_path_beside(const std::string& path) {
  static std::atomic<int> counter = 0;
  while (true) {
    std::string candidate = cat(folder_of(path), ".onnxc-", process_id(), '-', counter++, ".tmp");
    if (!path_exists(candidate)) return candidate;
  }
}

bool is_temporary_name(std::string_view name) { return name.starts_with(".onnxc-") && name.ends_with(".tmp"); }

std::string folder_of(std::string_view path) { return std::string(path.substr(0, start_of_file_name(path))); }

std::string file_name_of(std::string_view path) { return std::string(path.substr(start_of_file_name(path))); }

std::string extension_of(std::string_view path) {
  const std::string_view name = path.substr(start_of_file_name(path));
  return lower_case(name.substr(std::min(name.rfind('.'), name.size())));
}

std::string absolute_path(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(to_path(path), failure);
  return failure ? path : from_path(absolute);
}

void fail_on_file(const std::string& path, std::string message) {
  throw Error(Diagnostic{.message = std::move(message), .file = path});
}

void fail_on_file(const std::string& path, std::string_view action, std::error_code cause) {
  const std::string text = cause.default_error_condition().message();
  fail_on_file(path, cat("cannot ", action, " the file: ", lower_case(text.substr(0, 1)), text.substr(1)));
}

}  // namespace onnxc::core
