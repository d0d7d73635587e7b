// Lets the caller of long work watch it, and stop it.
//
// Work names itself with an Activity and passes checkpoints. Without a Watcher on its thread, a checkpoint does
// nothing.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace onnxc::core {

struct Progress {
  std::string_view activity = "working";
  int64_t done_bytes = 0, total_bytes = 0;  // The total is 0 where work is not measured in bytes.
};

// Watches the thread that made it, for as long as it lives.
class Watcher {
 public:
  Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher();

  // Called about ten times a second. It stops the work by throwing something that is no Error.
  virtual void poll(const Progress& progress) = 0;

 private:
  friend void advance(int64_t bytes);
  Watcher* outer_;
  std::chrono::steady_clock::time_point polled_;
};

class Activity {
 public:
  explicit Activity(std::string_view name, int64_t total_bytes = 0);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

 private:
  Progress outer_;
};

// A checkpoint for small steps, such as one node. Both may throw, so call them only where work may be abandoned.
void checkpoint();
// A checkpoint for large steps, which also counts towards the activity's total.
void advance(int64_t bytes);

}  // namespace onnxc::core
