// platform.h for Windows.
#ifdef _WIN32

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <fcntl.h>
#include <io.h>
#include <windows.h>
// This one needs windows.h first.
#include <shellapi.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/files.h"
#include "support/platform.h"

namespace onnxc::core {
namespace {

constexpr std::wstring_view kLongPrefix = LR"(\\?\)", kLongNetworkPrefix = LR"(\\?\UNC\)", kDevicePrefix = LR"(\\.\)";

[[noreturn]] void fail_call(const std::string& path, std::string_view action, DWORD code = GetLastError()) {
  fail_on_file(path, action, {static_cast<int>(code), std::system_category()});
}

std::wstring widened(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string narrowed(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  const int size = static_cast<int>(wide.size());
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(), 3 * size, nullptr, nullptr));
  return text;
}

// For the calls that fill a buffer and give the length of the text, or at least the buffer's if it does not fit.
template <class Fill>
std::wstring text_from(const Fill& fill) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(2 * text.size())) {
    const DWORD length = fill(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

// An absolute path, in the form that is not limited to MAX_PATH characters if it needs to be.
std::wstring system_path(const std::string& path) {
  const std::wstring given = widened(path);
  std::wstring full =
      text_from([&](wchar_t* out, DWORD size) { return GetFullPathNameW(given.c_str(), size, out, nullptr); });
  if (full.size() < MAX_PATH || full.starts_with(kLongPrefix) || full.starts_with(kDevicePrefix)) return full;
  return full.starts_with(LR"(\\)") ? full.replace(0, 2, kLongNetworkPrefix) : full.insert(0, kLongPrefix);
}

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using SystemHandle = std::unique_ptr<void, HandleCloser>;

// Others may still read, write and rename the file, as they may elsewhere. Null if it fails.
SystemHandle open_shared(const std::wstring& path, DWORD access, DWORD disposition, DWORD flags) {
  const HANDLE handle = CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                    nullptr, disposition, flags, nullptr);
  return SystemHandle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

bool has_file_attribute(const std::wstring& path, DWORD attribute) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & attribute) != 0;
}

struct FileVersion {
  uint64_t size = 0, written = 0;
  bool operator==(const FileVersion&) const = default;
};

FileVersion version_of(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION about{};
  GetFileInformationByHandle(file, &about);
  return {uint64_t{about.nFileSizeHigh} << 32 | about.nFileSizeLow,
          uint64_t{about.ftLastWriteTime.dwHighDateTime} << 32 | about.ftLastWriteTime.dwLowDateTime};
}

std::string read_to_end(HANDLE file, const std::string& path) {
  std::string content, block(size_t{1} << 16, '\0');
  DWORD count = 0;
  while (ReadFile(file, block.data(), static_cast<DWORD>(block.size()), &count, nullptr)) {
    if (count == 0) return content;
    content.append(block, 0, count);
  }
  if (GetLastError() != ERROR_BROKEN_PIPE) fail_call(path, "read");
  return content;
}

// It keeps the file open, so that one which is removed meanwhile goes only after its view.
class WindowsMapping final : public Mapping {
 public:
  WindowsMapping(const std::string& path, SystemHandle file)
      : file_(std::move(file)), version_(version_of(file_.get())) {
    const SystemHandle section(CreateFileMappingW(file_.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
    if (section) address_ = MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, version_.size);
    if (!address_) fail_call(path, "map");
  }
  ~WindowsMapping() override { UnmapViewOfFile(address_); }

  std::string_view content() const override { return {static_cast<const char*>(address_), version_.size}; }
  bool has_changed() const override { return version_of(file_.get()) != version_; }
  // Unlocking pages that are not locked takes them out of the working set.
  void drop_pages() const override { VirtualUnlock(address_, version_.size); }

 private:
  SystemHandle file_;
  FileVersion version_;
  void* address_ = nullptr;
};

class WindowsWriter final : public FileWriter {
 public:
  explicit WindowsWriter(const std::string& path)
      : path_(path), hidden_path_(is_stream(path) ? "" : temporary_path_beside(path)) {
    const std::wstring opened = system_path(hidden_path_.empty() ? path : hidden_path_);
    file_ = open_shared(opened, GENERIC_WRITE, hidden_path_.empty() ? OPEN_EXISTING : CREATE_NEW, 0);
    if (!file_) fail_call(path, "write");
  }
  ~WindowsWriter() override {
    if (!hidden_path_.empty()) remove_file(hidden_path_);
  }

  size_t write(std::string_view bytes) override {
    DWORD count = 0;
    const auto size = static_cast<DWORD>(std::min<size_t>(bytes.size(), MAXDWORD));
    if (!WriteFile(file_.get(), bytes.data(), size, &count, nullptr)) fail_call(path_, "write");
    return count;
  }
  size_t copy(const Mapping& /*source*/, std::string_view /*part*/) override { return 0; }
  void sync() override {
    if (!hidden_path_.empty() && !FlushFileBuffers(file_.get())) fail_call(path_, "write");
  }
  std::string close() override {
    if (!CloseHandle(file_.release())) fail_call(path_, "write");
    return std::exchange(hidden_path_, {});
  }

 private:
  std::string path_, hidden_path_;
  SystemHandle file_;
};

HANDLE handle_of(std::FILE* stream) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))); }

// The form that CommandLineToArgvW reads back as `word`: backslashes are doubled only before a double quote.
std::wstring quoted_argument(const std::string& word) {
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    quoted += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return widened(quoted.append(backslashes, '\\') + '"');
}

// Left to itself, CreateProcess would look in the working folder first, and give a batch file's arguments to a shell.
std::wstring find_program(const std::string& name) {
  std::wstring file = widened(extension_of(name) == ".exe" ? name : name + ".exe");
  if (!folder_of(name).empty()) return file;
  const std::wstring folders = widened(environment_variable("PATH"));
  if (folders.empty()) return {};
  return text_from([&](wchar_t* out, DWORD size) {
    return SearchPathW(folders.c_str(), file.c_str(), nullptr, size, out, nullptr);
  });
}

}  // namespace

const std::string_view kFolderEnds = "/\\:";

std::filesystem::path to_path(std::string_view text) { return widened(text); }

std::string from_path(const std::filesystem::path& path) { return narrowed(path.native()); }

std::string real_path(const std::string& path) {
  if (is_stream(path)) return {};
  const SystemHandle file = open_shared(system_path(path), 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file) return {};
  std::wstring wide =
      text_from([&](wchar_t* out, DWORD size) { return GetFinalPathNameByHandleW(file.get(), out, size, 0); });
  if (wide.starts_with(kLongNetworkPrefix)) wide.replace(0, kLongNetworkPrefix.size(), LR"(\\)");
  if (wide.starts_with(kLongPrefix)) wide.erase(0, kLongPrefix.size());
  std::replace(wide.begin(), wide.end(), L'\\', L'/');
  return narrowed(wide);
}

// Names such as NUL come back with the prefix too.
bool is_stream(const std::string& path) { return system_path(path).starts_with(kDevicePrefix); }

bool is_standard_output(const std::string& path) { return system_path(path) == LR"(\\.\CON)"; }

void require_replaceable(const std::string& path) {
  if (is_stream(path)) return;  // Asking about a pipe would use up its connection.
  const std::wstring file = system_path(path);
  if (has_file_attribute(file, FILE_ATTRIBUTE_DIRECTORY))
    fail_on_file(path, "write", std::make_error_code(std::errc::is_a_directory));
  if (has_file_attribute(file, FILE_ATTRIBUTE_READONLY)) fail_call(path, "write", ERROR_ACCESS_DENIED);
}

// A file that is mapped cannot be replaced, but it can be renamed. Between those two renames, nothing is at `to`.
void rename_file(const std::string& from, const std::string& to) {
  const std::wstring source = system_path(from), target = system_path(to);
  if (MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING)) return;
  const DWORD refusal = GetLastError();
  const std::string aside = temporary_path_beside(to);
  const std::wstring earlier = system_path(aside);
  if (has_file_attribute(target, FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY) ||
      !MoveFileExW(target.c_str(), earlier.c_str(), 0)) {
    fail_call(to, "write", refusal);
  }
  if (MoveFileExW(source.c_str(), target.c_str(), 0)) return remove_file(aside);
  const DWORD failure = GetLastError();
  MoveFileExW(earlier.c_str(), target.c_str(), 0);
  fail_call(to, "write", failure);
}

// Unlike DeleteFile, this also takes a mapped file, which goes with its last handle.
void remove_file(const std::string& path) noexcept {
  open_shared(system_path(path), DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
}

std::unique_ptr<Mapping> map_or_read(const std::string& path, int64_t read_up_to, std::string& bytes) {
  const std::wstring opened = system_path(path);
  if (!is_stream(path) && has_file_attribute(opened, FILE_ATTRIBUTE_DIRECTORY))
    fail_on_file(path, "this is a directory, not a file");
  SystemHandle file = open_shared(opened, GENERIC_READ, OPEN_EXISTING, 0);
  if (!file) fail_call(path, "open");
  const DWORD type = GetFileType(file.get());
  if (type == FILE_TYPE_CHAR) fail_on_file(path, "this is a device, not a file");
  if (type == FILE_TYPE_DISK && std::cmp_greater(version_of(file.get()).size, read_up_to)) {
    return std::make_unique<WindowsMapping>(path, std::move(file));
  }
  bytes = read_to_end(file.get(), path);
  return nullptr;
}

std::unique_ptr<FileWriter> open_writer(const std::string& path) { return std::make_unique<WindowsWriter>(path); }

std::shared_ptr<void> try_lock_file(const std::string& path) {
  const HANDLE file = CreateFileW(system_path(path).c_str(), GENERIC_WRITE, /*dwShareMode=*/0, nullptr, OPEN_ALWAYS,
                                  FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (file != INVALID_HANDLE_VALUE) return SystemHandle(file);
  // Access is denied while the last holder's file is being deleted.
  if (GetLastError() != ERROR_SHARING_VIOLATION && GetLastError() != ERROR_ACCESS_DENIED) fail_call(path, "write");
  return nullptr;
}

// `argv` is in a legacy code page, which may lack characters of the names.
std::vector<std::string> start_process(int /*argc*/, char** /*argv*/) {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  static const UINT kEarlierCodePage = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(kEarlierCodePage); });

  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(narrowed(words[i]));
  LocalFree(words);
  return arguments;
}

int64_t process_id() { return GetCurrentProcessId(); }

std::filesystem::path executable_path() {
  const std::wstring path = text_from([](wchar_t* out, DWORD size) { return GetModuleFileNameW(nullptr, out, size); });
  return to_path(real_path(narrowed(path))).make_preferred();
}

std::string environment_variable(const char* name) {
  const std::wstring key = widened(name);
  return narrowed(text_from([&](wchar_t* out, DWORD size) { return GetEnvironmentVariableW(key.c_str(), out, size); }));
}

void set_environment_variable(const char* name, const char* value) {
  SetEnvironmentVariableW(widened(name).c_str(), widened(value).c_str());
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

bool takes_escape_codes(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

std::optional<int> run_process(const std::vector<std::string>& words, bool output_to_stderr) {
  const std::wstring program = find_program(words[0]);
  std::wstring line = quoted_argument(narrowed(program));
  for (size_t i = 1; i < words.size(); ++i) line += L' ' + quoted_argument(words[i]);

  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  start.hStdOutput = GetStdHandle(output_to_stderr ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE);
  start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  PROCESS_INFORMATION child{};
  if (program.empty() ||
      !CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start, &child)) {
    return std::nullopt;
  }
  const SystemHandle process(child.hProcess), thread(child.hThread);
  DWORD status = 0;
  WaitForSingleObject(process.get(), INFINITE);
  if (!GetExitCodeProcess(process.get(), &status)) return std::nullopt;
  return static_cast<int>(status);
}

}  // namespace onnxc::core

#endif
