// What the command needs from the operating system. Defined in platform.cpp, with the other system calls.
#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace onnxc::core {

// The arguments after the program's name, in UTF-8. Also puts the standard streams in binary mode where there is one.
std::vector<std::string> start_process(int argc, char** argv);
bool is_terminal(std::FILE* stream);
// Of the running program, with symbolic links resolved. Empty if the system will not say.
std::filesystem::path executable_path();
void set_environment(const char* name, const char* value);

// Runs words[0], found on the PATH if it has no folder, with no shell. Returns its exit status, minus the signal's
// number if one ended it, or nothing if it could not be started.
std::optional<int> run_process(const std::vector<std::string>& words, bool output_to_stderr);

}  // namespace onnxc::core
