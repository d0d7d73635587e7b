// Lexer: the words, literals and punctuation of ONNX's text syntax. Errors quote the line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/graph.h"
#include "onnxc/error.h"

namespace onnxc::core {

bool is_identifier(std::string_view text);
// A word that starts a type, such as "float" or "seq".
bool is_type_word(std::string_view word);
// "inf", "infinity" or "nan", in any case.
bool is_float_word(std::string_view word);

// Sets the diagnostic's line, column and excerpt.
void point_at(Diagnostic& diagnostic, std::string_view text, SourcePosition position);

// Every call first skips spaces and comments.
class Lexer {
 public:
  Lexer(std::string_view text, std::string path) : text_(text), path_(std::move(path)) {}

  char peek();  // '\0' at the end.
  bool at_end();
  bool accept(char c);
  // `purpose` completes "expected ')' ...".
  void expect(char c, std::string_view purpose);

  std::string_view peek_word();  // "" if no identifier is next.
  std::string_view word(std::string_view what);
  // The character after the next word.
  char peek_past_word();
  bool at_name() { return peek() == '"' || !peek_word().empty(); }
  std::string name(std::string_view what);  // An identifier or a string.
  std::string string();

  bool at_number();
  bool at_integer();
  template <class Number>
  Number number();  // int64_t, uint64_t, float or double.

  size_t offset();
  // Cheap when offsets are asked for in order.
  SourcePosition position_of(size_t offset);
  SourcePosition position() { return position_of(offset()); }

  [[noreturn]] void fail(std::string message) { fail_at(offset(), std::move(message)); }
  [[noreturn]] void fail_at(size_t offset, std::string message);
  [[noreturn]] void fail_expecting(std::string_view what);

 private:
  std::string_view peek_number();
  std::string_view text_;
  std::string path_;
  size_t next_ = 0;
  size_t token_end_ = 0;                 // Where the last spaces began.
  size_t counted_ = 0, line_start_ = 0;  // Lines are counted up to counted_.
  int line_ = 1;
};

}  // namespace onnxc::core
