// Each thread's watcher, and how often it is polled.
#include "support/progress.h"

#include <utility>

namespace onnxc::core {
namespace {

struct WatchedThread {
  Watcher* watcher = nullptr;
  Progress progress;
  unsigned steps = 0;
};
thread_local WatchedThread watched;

}  // namespace

Watcher::Watcher() : outer_(std::exchange(watched.watcher, this)), polled_(std::chrono::steady_clock::now()) {}
Watcher::~Watcher() { watched.watcher = outer_; }

Activity::Activity(std::string_view name, int64_t total_bytes)
    : outer_(std::exchange(watched.progress, {name, 0, total_bytes})) {}
Activity::~Activity() { watched.progress = outer_; }

void checkpoint() {
  constexpr unsigned kStepsPerLookAtClock = 64;
  if (++watched.steps % kStepsPerLookAtClock == 0) advance(0);
}

void advance(int64_t bytes) {
  Watcher* watcher = watched.watcher;
  if (!watcher) return;
  watched.progress.done_bytes += bytes;
  constexpr int64_t kSmallStepBytes = 1024;
  if (bytes > 0 && bytes < kSmallStepBytes) return checkpoint();
  const auto now = std::chrono::steady_clock::now();
  if (now - watcher->polled_ < std::chrono::milliseconds(100)) return;
  watcher->polled_ = now;
  watcher->poll(watched.progress);
}

}  // namespace onnxc::core
