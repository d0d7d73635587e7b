// Threads that take pieces of work from one counter.
#include "support/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "support/progress.h"

namespace onnxc::core {

int worker_count() {
  // The work is bound by memory, which more threads than this only compete for.
  constexpr unsigned kMostWorkers = 16;
  static const int kCount = static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, kMostWorkers));
  return kCount;
}

void parallel_for(int64_t count, const std::function<void(int64_t)>& work) {
  if (count <= 0) return;
  if (count == 1) return work(0);
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_pieces = [&] {
    try {
      for (int64_t piece = next++; piece < count && !failed; piece = next++) {
        work(piece);
        advance(0);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  for (int64_t i = 1; i < std::min<int64_t>(worker_count(), count); ++i) {
    try {
      helpers.emplace_back(take_pieces);
    } catch (const std::exception&) {
      break;  // Under a limit on threads or memory, those that did start do the work.
    }
  }
  take_pieces();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace onnxc::core
