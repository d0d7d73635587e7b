// An Explainable Boosting Machine: a sum of tables, each indexed by the bins of a few features.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "support/json.h"

namespace onnxc::core::ebm {

enum class Link : uint8_t { identity, log, logit, mlogit, vlogit, monoclassification };

// One way to bin a feature. Bin 0 is for missing values and the last for unseen ones.
struct Level {
  std::vector<double> cuts;
  std::vector<std::pair<std::string, int>> categories;
  int bins = 0;
};

struct Feature {
  std::string name;
  bool is_continuous = true;
  std::vector<Level> levels;

  // The level that terms of so many features use.
  size_t level_for(size_t order) const { return std::min(order, levels.size()) - 1; }
};

struct Term {
  std::vector<int> features;
  Ints bins;                   // Of each feature.
  std::vector<double> scores;  // Row-major, with Machine::width() numbers for each combination of bins.
};

struct Machine {
  Link link = Link::identity;
  Tensor classes;  // None for regression.
  std::vector<double> intercept;
  std::vector<Feature> features;
  std::vector<Term> terms;

  int64_t width() const { return static_cast<int64_t>(intercept.size()); }
};

// From interpret's JSON. Errors name the field.
Machine read_machine(const Json& document);

}  // namespace onnxc::core::ebm
