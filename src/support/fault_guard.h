// FaultGuard: keeps a mapped file that another program truncates from killing the process. For POSIX alone, as Windows
// does not let a mapped file shrink.
#pragma once

#include <cstddef>

namespace onnxc::core {

struct GuardedRange;

// While it lives, reading a page of the range that the file no longer has gives zeros instead of SIGBUS.
class FaultGuard {
 public:
  FaultGuard(void* address, size_t bytes);
  FaultGuard(const FaultGuard&) = delete;
  FaultGuard& operator=(const FaultGuard&) = delete;
  ~FaultGuard();

  bool has_faulted() const;

 private:
  GuardedRange* range_;
};

}  // namespace onnxc::core
