// onnxc diff
#include <array>

#include "cli/console.h"
#include "cli/options.h"
#include "onnxc/diff.h"
#include "report/changes.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

std::string changes_text(const std::vector<Change>& changes) {
  if (changes.empty()) return "the models are the same\n";
  std::string text;
  std::array<int64_t, 3> counts{};
  for (const Change& change : changes) {
    const auto kind = static_cast<size_t>(change.kind);
    ++counts[kind];
    const bool renamed = change.kind == ChangeKind::changed && change.before != change.after;
    const std::string& place = change.before.empty() ? change.after : change.before;
    text += core::cat("-+~"[kind], ' ', printable(renamed ? core::cat(place, ", now ", change.after) : place), '\n');
    for (const std::string& detail : change.details) text += core::cat("    ", printable(detail), '\n');
  }
  return core::cat(text, counts[0], " removed, ", counts[1], " added, ", counts[2], " changed\n");
}

int run_diff(const Arguments& arguments) {
  if (arguments.operand(0) == "-" && arguments.operand(1) == "-")
    throw UsageError("only one model can come from a pipe");
  const Model before = read_model(arguments.operand(0));
  const std::vector<Change> changes = diff(before, read_model(arguments.operand(1)));
  print_out(arguments.has(kJsonFlag.name) ? core::to_json(changes).to_text() : changes_text(changes));
  return changes.empty() ? kSuccess : kFailure;
}

}  // namespace

Command diff_command() {
  return {
      .name = "diff",
      .summary = "list how two models differ in structure and weights; exit 1 if they do",
      .operands = "A B",
      .flags = {kJsonFlag},
      .examples = {"onnxc diff model.onnx small.onnx", "onnxc diff a.onnx b.onnx --json"},
      .run = run_diff,
  };
}

}  // namespace onnxc::cli
