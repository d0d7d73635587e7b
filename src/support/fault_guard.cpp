// A SIGBUS handler, and the list of ranges that it may repair.
#ifndef _WIN32

#include "support/fault_guard.h"

#include <signal.h>  // NOLINT(modernize-deprecated-headers): sigaction is not in <csignal>.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace onnxc::core {

// A signal handler cannot take a lock, so it walks a list whose entries are reused and never freed.
struct GuardedRange {
  std::atomic<char*> start = nullptr;
  std::atomic<size_t> bytes = 0;
  std::atomic<bool> has_faulted = false;
  GuardedRange *next = nullptr, *next_unused = nullptr;
};

namespace {

using SignalAction = struct sigaction;

std::atomic<GuardedRange*> guarded_ranges = nullptr;
GuardedRange* unused_ranges = nullptr;
std::mutex ranges_mutex;
SignalAction earlier_bus_action;
size_t page_bytes = 0;

bool replace_with_zeros(const void* address) {
  for (GuardedRange* range = guarded_ranges; range; range = range->next) {
    char* const start = range->start;
    const size_t bytes = range->bytes;
    const size_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
    if (!start || offset >= bytes || start != range->start) continue;
    range->has_faulted = true;
    const size_t first = offset / page_bytes * page_bytes;
    return ::mmap(start + first, bytes - first, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
  }
  return false;
}

void on_bus_error(int number, siginfo_t* about, void* context) {
  if (replace_with_zeros(about->si_addr)) return;
  // The fault is not ours: do what the host program had arranged.
  if ((earlier_bus_action.sa_flags & SA_SIGINFO) != 0) return earlier_bus_action.sa_sigaction(number, about, context);
  ::sigaction(number, &earlier_bus_action, nullptr);
  ::raise(number);
}

void install_bus_handler() {
  page_bytes = ::getpagesize();
  SignalAction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigaction(SIGBUS, &action, &earlier_bus_action);
}

}  // namespace

FaultGuard::FaultGuard(void* address, size_t bytes) {
  const std::lock_guard lock(ranges_mutex);
  if (!guarded_ranges) install_bus_handler();
  if (!unused_ranges) guarded_ranges = unused_ranges = new GuardedRange{.next = guarded_ranges};
  range_ = unused_ranges;
  unused_ranges = range_->next_unused;
  range_->has_faulted = false;
  range_->bytes = bytes;
  range_->start = static_cast<char*>(address);
}

FaultGuard::~FaultGuard() {
  const std::lock_guard lock(ranges_mutex);
  range_->start = nullptr;
  range_->next_unused = unused_ranges;
  unused_ranges = range_;
}

bool FaultGuard::has_faulted() const { return range_->has_faulted; }

}  // namespace onnxc::core

#endif
