// The optimizer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "onnxc/inputs.h"
#include "onnxc/model.h"
#include "onnxc/user_rules.h"

namespace onnxc {

// Whether a rule that is not always faster is applied to the layers that `site` describes, as "Conv 64x64x3x3".
struct Choice {
  std::string rule, site;
  bool apply = false;
};

struct OptimizeOptions {
  InputSizes sizes;
  // Where the result will run: the name of a built-in target, or the path of a target file.
  std::string target = "portable";
  std::optional<int> opset;       // Convert to this opset too.
  bool exact = false;             // Keep every result bit for bit.
  bool assume_nonempty = false;   // Promise that no dimension of an input is 0.
  bool assume_names = false;      // Promise that dimensions of inputs with one name have one size.
  bool keep_functions = false;    // Optimize the bodies of functions instead of inlining them.
  bool check = true;              // Refuse a broken model first.
  bool explain = false;           // Fill OptimizeReport::declined.
  std::vector<std::string> skip;  // Rules not to apply.
  std::vector<std::string> only;  // If not empty, the only rules to apply.
  // Rules that are faster only on some runtimes or sizes, to apply wherever they match.
  std::vector<std::string> prefer;
  std::string choices;  // The path of a file that `onnxc opt --tune` wrote, which decides before `prefer` does.
  std::vector<std::string> keep;  // Values that must survive under their names.
  std::vector<UserRule> rules;    // Your own, which come before the optimizer's and also have the last word.
  // For an input's or output's name, "nchw", "nhwc" or a permutation such as "0,3,1,2": the layout it should have.
  std::map<std::string, std::string> layouts;
  // Stop rewriting after this many rewrites, to find the first one that does harm.
  std::optional<int64_t> max_rewrites;
  // If not empty, the passes to run instead of the default list; see passes(). "repeat(a,b)" runs a and b again for as
  // long as b changes the model.
  std::vector<std::string> passes;
  std::vector<std::string> print_after;   // Print the model to standard error after these passes, or after "all".
  bool verify_each = false;               // Check the graph's invariants after each pass, not only at the end.
  std::vector<std::string> drop_outputs;  // Outputs to remove first.
  std::vector<Choice> chosen;             // As `choices`, but from memory. These decide first.
};

// Counted through subgraphs and functions. `nodes` leaves out Constant nodes, which are weights by another name.
struct ModelSize {
  int64_t nodes = 0;
  int64_t weight_bytes = 0;
  std::map<std::string, int64_t> operators;
};

// A place where a rule's pattern was found but the rule was not applied.
struct DeclinedRewrite {
  std::string rule, node, reason;
};

struct PassTime {
  std::string name;
  int64_t runs = 0;
  double seconds = 0;  // Of all its runs.
};

struct OptimizeReport {
  ModelSize before, after;
  std::map<std::string, int64_t> fired;  // By rule.
  std::vector<DeclinedRewrite> declined;
  std::vector<Choice> choices;  // Those that are worth measuring, each once.
  int64_t rewrites = 0;
  std::string last_rule, last_node;  // Of the last rewrite, when max_rewrites is set.
  double seconds = 0;
  std::vector<PassTime> passes;
};

// A smaller model that gives the same results, up to floating-point rounding, on every input that `model` accepts.
Model optimize(Model model, const OptimizeOptions& options = {}, OptimizeReport* report = nullptr);

struct RuleInfo {
  std::string name, summary;
  bool exact;  // Applied under OptimizeOptions::exact, at least where it keeps every bit.
};
std::vector<RuleInfo> rules();

struct PassInfo {
  std::string name, summary;
};
struct PassList {
  std::vector<PassInfo> passes;  // Those that OptimizeOptions::passes may name.
  std::string default_list;
};
PassList passes();

}  // namespace onnxc
