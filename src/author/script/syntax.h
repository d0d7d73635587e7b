// The syntax tree of a script function. Its globals are resolved already, so every name in it is a local variable.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "author/operand.h"

namespace onnxc::core::script {

struct Definition;
struct Expression;
using DefinitionPtr = std::shared_ptr<const Definition>;
using ExpressionPtr = std::shared_ptr<const Expression>;
using Expressions = std::vector<ExpressionPtr>;
using Names = std::set<std::string>;

struct Expression {
  enum class Kind : uint8_t {
    constant,
    variable,       // `text`
    unary,          // `text` is the symbol.
    binary,         // The same.
    comparison,     // `text` has the symbols between the parts, separated by commas.
    both,           // and
    either,         // or
    conditional,    // The test, then the two alternatives.
    list,           //
    tuple,          //
    subscript,      // The data, then the items of the index.
    slice,          // Three parts, each of which may be the constant None.
    ellipsis,       //
    shape,          //
    length,         //
    operator_call,  // Of `text` in `domain`; version 0 is the function's own.
    function_call,  // Of `callee`, with one part for each of its parameters.
    keyword,        // An argument of an operator that is named `text`.
    refusal,        // Something outside the language; `text` says so, if it is ever compiled.
  };
  Kind kind = Kind::constant;
  SourcePosition position;
  std::string text;
  Expressions parts;
  Operand constant;
  std::string domain;
  int version = 0;
  DefinitionPtr callee;
  bool is_unchecked = false;  // Of an operator that runtimes have, but its opset does not.
  int site = -1;              // The number under which eager mode asks for the type of this expression.
};

// Where the jumps inside a statement may lead, beyond its own end.
struct Jumps {
  bool breaks = false, continues = false, returns = false;
  bool any() const { return breaks || continues || returns; }
};

// The variables that are read before they are assigned, from each place where a loop's body may go on.
struct JumpTargets {
  Names at_break, at_continue;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t {
    assign,      // The one value to each target, of which there may be none.
    branch,      // if
    for_range,   // The values are start, stop and step.
    for_each,    //
    while_loop,  //
    break_loop,
    continue_loop,
    return_values,  // The one value is a tuple if there are several.
    define,         // `nested` is a graph attribute.
  };
  Kind kind = Kind::assign;
  SourcePosition position;
  Expressions targets, values;
  Block body, orelse;
  std::optional<Type> annotation;
  DefinitionPtr nested;

  // Worked out by define().
  Jumps jumps;
  bool always_jumps = false;
  Names live_after;                            // Of a branch or a loop.
  Names assigned, live_in_body, live_in_else;  // Of a loop.
  JumpTargets live_at;                         // Of a loop.
  bool is_loop() const { return kind >= Kind::for_range && kind <= Kind::while_loop; }
};

struct Parameter {
  std::string name;
  SourcePosition position;
  std::optional<Type> type;
  AttrKind attribute = AttrKind::undefined;  // Undefined for an input.
  bool is_boolean = false;                   // Of an attribute, which ONNX stores as integers.
  std::optional<Operand> fallback;
  bool is_attribute() const { return attribute != AttrKind::undefined; }
};

struct Source {
  std::string file;
  std::vector<std::string> lines;
};

struct Definition {
  std::string name, doc;
  std::string domain = "this";
  int domain_version = 1;
  int opset = 0;  // The standard one; 0 if nothing in the function or its callees fixes it.
  std::shared_ptr<const Source> source;
  SourcePosition position;
  std::vector<Parameter> parameters;
  std::vector<std::optional<Type>> results;  // Empty if there is no annotation.
  Block body;

  // Worked out by define().
  SourcePosition last_statement;
  Names locals;
  Names read_first;  // Read on some path before being assigned; the parameters aside.
};

// Simplifies the jumps, and works out what the compiler needs to know of the variables.
DefinitionPtr define(Definition definition);

}  // namespace onnxc::core::script
