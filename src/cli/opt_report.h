// What `onnxc opt` prints.
#pragma once

#include <cstdint>
#include <string>

#include "onnxc/optimize.h"
#include "support/json.h"

namespace onnxc::cli {

struct OptRun {
  OptimizeReport report;
  int64_t bytes_before = 0, bytes_after = 0;  // Of the model's file, without its data file.
  double seconds = 0;                         // With loading and saving, without verifying.
  bool times_passes = false;
  core::Json verification;  // Null without --verify.

  bool failed() const { return !verification.is_null() && !verification.at("passed").as_bool(); }
};

std::string opt_table(const OptRun& run, const OptimizeOptions& options);
core::Json opt_json(const OptRun& run, const OptimizeOptions& options);
// For --list-passes.
std::string pass_list();

}  // namespace onnxc::cli
