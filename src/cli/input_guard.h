// Keeps a command from writing over a file that it reads.
#pragma once

#include <string>

#include "cli/command.h"

namespace onnxc::cli {

// Throws if `output` is an operand, a file that an operand needs, or a file that a flag names. With
// `may_replace_operand`, the operands themselves are allowed.
void require_not_an_input(const Arguments& arguments, const std::string& output, bool may_replace_operand);
// The same for the command's --output, if it has one.
void require_output_is_no_input(const Arguments& arguments);

}  // namespace onnxc::cli
