// The text form of a pipeline.
#include <algorithm>

#include "pass/pipeline.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

class PipelineParser {
 public:
  PipelineParser(std::string_view text, std::span<const Pass> known) : whole_(text), rest_(text), known_(known) {
    std::erase(rest_, ' ');
  }

  Pipeline parse() {
    Pipeline steps = list(0);
    if (!rest_.empty()) fail(cat("expected ',' before ", quote(rest_)));
    return steps;
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw UsageError(cat("in the list of passes ", quote(whole_), ": ", message));
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.erase(0, word.size());
    return true;
  }

  Pipeline list(int depth) {
    if (depth > kMaxNesting) fail("it is nested too deeply");
    Pipeline steps;
    do {
      if (take("repeat(")) {
        steps.emplace_back(list(depth + 1));
        if (!take(")")) fail("'repeat(' is not closed");
      } else {
        steps.emplace_back(named_pass());
      }
    } while (take(","));
    return steps;
  }

  const Pass& named_pass() {
    const std::string name = rest_.substr(0, rest_.find_first_of(",()"));
    take(name);
    const auto found = std::ranges::find(known_, name, &Pass::name);
    if (found != known_.end()) return *found;
    std::vector<std::string> names;
    for (const Pass& pass : known_) names.emplace_back(pass.name);
    fail(cat("there is no pass ", quote(name), suggest(name, names)));
  }

  std::string_view whole_;
  std::string rest_;
  std::span<const Pass> known_;
};

}  // namespace

Pipeline parse_pipeline(std::string_view text, std::span<const Pass> known) {
  return PipelineParser(text, known).parse();
}

}  // namespace onnxc::core
