// What other optimizers call our rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnxc::core {

// The rules that do the work of a pass of onnxsim or a pattern of OnnxSlim. A rule's own name gives that rule.
// Throws UsageError for any other name.
std::vector<std::string> rules_for_peer_pass(std::string_view pass);

}  // namespace onnxc::core
