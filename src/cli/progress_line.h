// ProgressLine: while it lives, work that passes a second shows what it is doing, if standard error is a terminal.
#pragma once

#include <chrono>

#include "support/progress.h"

namespace onnxc::cli {

class ProgressLine final : public core::Watcher {
 public:
  ~ProgressLine() override;
  void poll(const core::Progress& progress) override;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace onnxc::cli
