// Journal: which rules may run, and what they did. Shared by the rewriter and the layout solver.
#pragma once

#include <string>
#include <string_view>

#include "ir/graph.h"
#include "onnxc/optimize.h"
#include "target/target.h"

namespace onnxc::core {

class Journal {
 public:
  Journal(const OptimizeOptions& options, OptimizeReport& report)
      : options_(options), report_(report), target_(Target::load(options.target)) {}

  const OptimizeOptions& options() const { return options_; }
  const Target& target() const { return *target_; }
  // By --skip and --only.
  bool is_enabled(std::string_view rule) const;
  // Once true, nothing more may be rewritten.
  bool is_exhausted() const { return options_.max_rewrites && report_.rewrites >= *options_.max_rewrites; }
  int64_t rewrites() const { return report_.rewrites; }
  int64_t rewrites_by(const std::string& rule) const;

  void fired(std::string_view rule, const Node& node);
  // Does nothing unless options().explain is set.
  void declined(std::string_view rule, const Node& node, std::string_view reason);
  // Reasons from an earlier sweep may no longer hold.
  void forget_declined() { report_.declined.clear(); }
  const std::vector<DeclinedRewrite>& declined_so_far() const { return report_.declined; }
  void restore_declined(std::vector<DeclinedRewrite> reasons) { report_.declined = std::move(reasons); }

 private:
  const OptimizeOptions& options_;
  OptimizeReport& report_;
  std::shared_ptr<const Target> target_;
};

}  // namespace onnxc::core
