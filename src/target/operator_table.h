// The "operators" of a target file: the forms in which a runtime takes each operator.
#pragma once

#include <map>
#include <mutex>

#include "ops/schema.h"
#include "support/json.h"
#include "target/target.h"

namespace onnxc::core {

constexpr ElemTypeSet kAllTypes = ~ElemTypeSet{0};

// A node has this form if it meets all the conditions.
struct OperatorForm {
  using AttributeValues = std::map<std::string, std::vector<std::string>>;  // Each value as attribute_text() gives it.

  OpsetRange opsets;
  std::map<int, ElemTypeSet> input_types, output_types;  // By position.
  AttributeValues attributes, except_attributes;
  Ints constant_inputs;
  std::optional<int> max_rank, max_inputs, max_outputs;
  bool static_shapes = false;
  bool expanded = false;
  bool unsure = false;

  Support support() const { return unsure ? Support::unsure : expanded ? Support::expanded : Support::native; }
};
using OperatorForms = std::vector<OperatorForm>;

class OperatorTable {
 public:
  // Reads and checks every entry.
  void read(const Json& operators);
  // For a built-in file, which has one operator on each line: an entry is parsed when it is first asked for, because
  // parsing them all would take longer than optimizing a small model.
  void read_lazily(std::string_view lines) { lines_ = lines; }

  // By "Conv" or "com.microsoft.Gelu". Null if it is not listed; empty if it is listed as missing.
  const OperatorForms* find(const std::string& name) const;

 private:
  std::string_view lines_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::optional<OperatorForms>> entries_;
};

ElemTypeSet read_types(const Json& names);
OpsetRange read_opset_range(const Json& range);
int read_count(const Json& number);
void require_known_members(const Json& object, const std::vector<std::string>& known);

// "3", "0.5", "linear" or "[1, 1]"; empty for tensors and graphs.
std::string attribute_text(const Attribute& attribute);

}  // namespace onnxc::core
