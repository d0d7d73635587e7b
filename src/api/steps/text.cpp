// The steps that turn a recognizer's scores into text.
#include "support/text.h"
#include "api/steps/common.h"

namespace onnxc::builder::step {

Step ctc_decode(const std::vector<std::string>& labels, int64_t blank) {
  const int64_t classes = std::ssize(labels) + 1, position = blank < 0 ? blank + classes : blank;
  if (labels.empty()) throw UsageError("ctc_decode needs labels");
  if (position < 0 || position >= classes)
    throw UsageError(core::cat("the blank cannot be class ", blank, " of ", classes));
  std::vector<std::string> table = labels;
  table.insert(table.begin() + position, "");
  return ready_step({"ctc_decode", {"batch", "steps", "classes"}, 11}, [table, classes, position](const Value& scores) {
    if (const int64_t actual = fixed_size(scores, 2).value_or(classes); actual != classes) {
      throw Error(core::cat("there are ", core::counted(classes - 1, "label"), " for ", actual,
                            " classes; each class but the blank needs one"));
    }
    const Value best = op::ArgMax(scores, "axis"_a = 2, "keepdims"_a = 0);
    const Value before = slice_along(op::Pad(best, {0, 1, 0, 0}, position), 1, 0, -1);
    return labelled(op::Where(best == before, position, best), table, classes);
  });
}

Step join_text() {
  return ready_step({"join_text", {"batch", "steps"}, 20}, [](const Value& pieces) {
    const Value nothing = op::Expand(Tensor::from_strings({1}, {""}), Args{size_at_run_time(pieces, 0)});
    // Not a Scan: a runtime may reuse its state's buffers there, and then appends to the strings that they still hold.
    const auto extend = [&pieces](const Value& position, const Value& goes_on, const Value& text) {
      return Values{goes_on, op::StringConcat(text, op::Gather(pieces, position, "axis"_a = 1))};
    };
    return op::Loop(size_at_run_time(pieces, 1), true, nothing, "body"_a = extend).front();
  });
}

}  // namespace onnxc::builder::step
