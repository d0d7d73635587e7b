// The text goes into a model, whose strings are UTF-8 and should not depend on the editor that saved the file.
#include "cli/text_file.h"

#include "support/files.h"
#include "support/json_bytes.h"
#include "support/scan.h"

namespace onnxc::cli {

std::string read_text_file(const std::string& path) {
  const std::string saved = core::read_whole_file(path);
  if (core::mark_stray_bytes(saved) != saved)
    core::fail_on_file(path, "the file is not UTF-8 text; save it in that encoding");
  std::string text;
  for (size_t i = saved.starts_with(core::kByteOrderMark) ? core::kByteOrderMark.size() : 0; i < saved.size(); ++i) {
    if (saved.compare(i, 2, "\r\n") != 0) text += saved[i] == '\r' ? '\n' : saved[i];
  }
  return text;
}

}  // namespace onnxc::cli
