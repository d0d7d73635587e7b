// The options of optimize(), as the command and Python name and explain them.
//
// To add an option, add its member to OptimizeOptions and a line here. The flag, its help and completion, and the
// Python keyword with its type, default and documentation are all made from that line.
#pragma once

#include <string_view>

#include "onnxc/optimize.h"

namespace onnxc::core {

struct OptionText {
  std::string_view keyword;  // In Python.
  std::string_view flag;     // Giving the flag of a bool turns its default over.
  std::string_view value;    // What the help calls the flag's value.
  std::string_view help;
  std::string_view python_help;  // Only where `help` would not fit the keyword.
};

// Calls visit(member, text) for each option, in the order of the help.
template <class Visit>
void for_each_option(OptimizeOptions& options, const Visit& visit) {
  const auto option = [&](auto& member, const OptionText& text) { visit(member, text); };
  option(options.sizes.shapes, {"input_shapes", "--input", "NAME:D0,D1,...", "fix the shape of an input (repeatable)",
                                "shapes to fix, by input name"});
  option(options.sizes.dims, {"dims", "--dim", "NAME=SIZE", "fix a named dimension everywhere (repeatable)",
                              "sizes to fix, by dimension name"});
  option(options.target,
         {"target", "--target", "TARGET", "where it will run: portable, a runtime's name or a target file"});
  option(options.opset, {"opset", "--opset", "N", "convert to this opset, and use the operators that it adds"});
  option(options.exact, {"exact", "--exact", "", "keep every result bit for bit"});
  option(options.assume_nonempty,
         {"assume_nonempty", "--assume-nonempty", "", "promise that no dimension of an input is 0"});
  option(options.assume_names,
         {"assume_names", "--assume-names", "", "promise that dimensions of inputs with one name have one size"});
  option(options.keep_functions,
         {"keep_functions", "--keep-functions", "", "optimize the bodies of functions instead of inlining them"});
  option(options.keep, {"keep", "--keep", "VALUE,...", "values that must survive under their names"});
  option(options.drop_outputs, {"drop_outputs", "--drop-outputs", "OUTPUT,...", "remove these outputs first"});
  option(options.layouts,
         {"layouts", "--layout", "NAME:LAYOUT", "make an input or output nchw, nhwc, or permuted as 0,3,1,2",
          "nchw, nhwc or a permutation such as '0,3,1,2', by the name of an input or output"});
  option(options.rules,
         {"rules", "--rules", "FILE", "also apply your own rules (repeatable)", "your own rules, or files of them"});
  option(options.skip, {"skip", "--skip", "RULE,...", "do not apply these rules (see 'onnxc rules')"});
  option(options.only, {"only", "--only", "RULE,...", "apply only these rules"});
  option(options.prefer, {"prefer", "--prefer", "RULE,...", "apply these rules also where they may be slower"});
  option(options.choices, {"choices", "--choices", "FILE", "apply the choices that tuning wrote, without measuring"});
  option(options.passes, {"passes", "--passes", "PASS,...", "run these passes instead of the default list"});
  option(options.print_after, {"print_after", "--print-after", "PASS,...",
                               "print the model to standard error after these passes, or 'all'"});
  option(options.verify_each, {"verify_each", "--verify-each", "", "check the graph's invariants after each pass"});
  option(options.max_rewrites, {"max_rewrites", "--max-rewrites", "N",
                                "stop after this many rewrites and name the last, to find one that does harm"});
  option(options.explain, {"explain", "--explain", "", "report the rules that fired, and why others declined"});
  option(options.check, {"check", "--no-check", "", "do not check the model first", "refuse a broken model first"});
}

}  // namespace onnxc::core
