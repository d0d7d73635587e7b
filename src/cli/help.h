// The text of --help.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace onnxc::cli {

std::string general_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);

}  // namespace onnxc::cli
