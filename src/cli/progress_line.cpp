// Words the progress of long work.
#include "cli/progress_line.h"

#include <algorithm>

#include "cli/console.h"
#include "support/text.h"

namespace onnxc::cli {

ProgressLine::~ProgressLine() { show_status({}); }

void ProgressLine::poll(const core::Progress& progress) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
  if (seconds.count() < 1) return;
  std::string share;
  if (progress.total_bytes > 0) {
    const int64_t percent = std::min<int64_t>(progress.done_bytes * 100 / progress.total_bytes, 100);
    share = core::cat(": ", percent, "% of ", core::format_bytes(progress.total_bytes));
  }
  show_status(core::cat(progress.activity, share, " (", seconds.count(), " s)"));
}

}  // namespace onnxc::cli
