// Journal: which rules may run, and what they did. Shared by the rewriter and the layout solver.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "ir/graph.h"
#include "onnxc/optimize.h"
#include "pass/choices.h"
#include "target/target.h"

namespace onnxc::core {

class Journal {
 public:
  Journal(const OptimizeOptions& options, OptimizeReport& report);

  const OptimizeOptions& options() const { return options_; }
  const Target& target() const { return *target_; }
  // By --skip and --only.
  bool is_enabled(std::string_view rule) const;
  // Whether to apply, at `site`, a rule that is not always faster: as the file of choices says, else --prefer, else the
  // target. The answer is reported, for `--tune` to try the other.
  bool chooses(std::string_view rule, const std::string& site, Gain gain);
  // Once true, nothing more may be rewritten.
  bool is_exhausted() const { return options_.max_rewrites && report_.rewrites >= *options_.max_rewrites; }
  int64_t rewrites() const { return report_.rewrites; }
  int64_t rewrites_by(const std::string& rule) const;

  // `rule` must outlive the journal.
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
  ChoiceTable choices_;
  std::map<const char*, int64_t*> counts_;  // The report's, by the address of the rule's name.
  std::set<ChoiceTable::key_type> reported_choices_;
};

}  // namespace onnxc::core
