// Joints: where the inputs of one model meet the values of those before it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/type.h"

namespace onnxc::core {

// A dimension's name means something only inside its own model. This translates one model's names for the merged one.
class DimTranslation {
 public:
  // `taken` holds the names that the merged model has already.
  explicit DimTranslation(std::set<std::string> taken) : taken_(std::move(taken)) {}

  // Whether a value of type `offered` may feed an input of type `wanted`. Binds the names in `wanted`.
  bool meet(const Type& offered, const Type& wanted);
  // A bound name becomes what it met. Another is changed if it is taken, as a shared name would promise equal sizes.
  Type translate(Type type);

 private:
  bool meet_dim(const Dim& offered, const Dim& wanted);
  std::set<std::string> taken_;
  std::map<std::string, Dim> bound_;
};

void collect_dim_names(const Type& type, std::set<std::string>& names);

}  // namespace onnxc::core
