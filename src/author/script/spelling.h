// How the parts of a model are spelled in Python. Whatever the model says stays text or a name, and never becomes code.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "ir/attribute.h"

namespace onnxc::core::script {

// Hands out Python names, each once.
class Identifiers {
 public:
  Identifiers();
  std::string claim(std::string_view wanted);

 private:
  std::unordered_map<std::string, int> taken_;
};

// Whether it can stand after a dot, or name an argument.
bool is_identifier(std::string_view text);

// These add to `imports` the names that they use.
std::string spell_type(const Type& type, std::set<std::string>& imports);
// Not for tensors and graphs.
std::string spell_attribute(const Attribute& attribute, std::set<std::string>& imports);
std::string spell_string(std::string_view text);
// The literal that gives this very tensor, if there is a short one.
std::optional<std::string> spell_as_literal(const Tensor& tensor);

}  // namespace onnxc::core::script
