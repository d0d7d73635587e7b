// How onnxc reports problems. Every function of the library throws only Error, UsageError or std::bad_alloc.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace onnxc {

enum class Severity { warning, error };

// One problem with a model, in the user's own names.
struct Diagnostic {
  Severity severity = Severity::error;
  std::string message;
  std::string file;
  int line = 0;  // From 1; 0 when the model did not come from text.
  int column = 0;
  std::string path;     // Such as "Loop 'steps' > body > Concat 'join'".
  std::string excerpt;  // The source line, or the node printed as text.
  std::vector<std::string> notes;

  // The form that the command prints, without a final newline.
  std::string to_string() const;
};

// A bad model or file, or a request that the model cannot meet. what() is the diagnostics, printed.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics);
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

// A wrong call, whatever the model: an unknown option, a malformed argument.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace onnxc
