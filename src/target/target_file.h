// Reads a target file, together with the files that it extends.
#pragma once

#include "target/operator_table.h"

namespace onnxc::core {

// What a file states or inherits, apart from its operators.
struct TargetSettings {
  using Switches = std::map<std::string, bool, std::less<>>;

  std::string title, runtime_version;
  std::vector<std::string> members;
  std::map<std::string, OpsetRange, std::less<>> opsets;  // By domain.
  std::optional<int> max_ir_version, max_rank;
  ElemTypeSet types = kAllTypes, tried_types = kAllTypes;
  bool has_operators = false;
  bool functions = false;
  bool custom_operators = false;
  bool symbolic_shapes = false;
  bool static_shapes = false;
  bool widens_float16 = false;
  bool lists_all_operators = true;
  bool was_run = true;
  Switches avoids, prefers, faults;
};

struct TargetFile {
  std::string name;
  TargetSettings settings;
  OperatorTable operators;
  std::shared_ptr<const TargetFile> base;

  // From this file or else the one that it extends; see OperatorTable::find().
  const OperatorForms* find_operator(const std::string& name) const;
};

// Null if there is none of that name. Each is read once.
std::shared_ptr<const TargetFile> built_in_target_file(const std::string& name);
std::vector<std::string> built_in_target_names();
// A built-in file, or else the file at that path.
std::shared_ptr<const TargetFile> read_target_file(const std::string& name_or_path);

}  // namespace onnxc::core
