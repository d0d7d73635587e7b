// The pass runner.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>

#include "format/print.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/verify.h"
#include "pass/pipeline.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Passes lower different measures, so nothing proves that a repeated list ends; in practice it does in two rounds.
constexpr int kMaxRounds = 8;

void collect_pass_names(const Pipeline& steps, std::vector<std::string>& names) {
  for (const PipelineStep& step : steps) {
    if (step.pass.run) names.emplace_back(step.pass.name);
    collect_pass_names(step.repeated, names);
  }
}

void print_model_after(const Pass& pass, const Model& model) {
  // Between passes, values may have no names or clashing ones.
  const std::unique_ptr<Model> named = clone_model(model);
  legalize(*named);
  const std::string text = cat("# after ", pass.name, "\n", print_model(*named, /*elide=*/true));
  std::fwrite(text.data(), 1, text.size(), stderr);
}

class PassRunner {
 public:
  explicit PassRunner(PassContext& cx) : cx_(cx) {}

  std::vector<PassTime> run(const Pipeline& pipeline) {
    for (const PipelineStep& step : pipeline) run_step(step);
    require_intact(cx_.model(), "");
    return std::move(times_);
  }

 private:
  static void require_intact(const Model& model, std::string_view culprit) {
    const std::string fault = broken_invariant(model);
    if (!fault.empty()) throw Error(cat("a bug in onnxc", culprit, " left the graph broken: ", fault));
  }

  bool run_step(const PipelineStep& step) {
    if (step.pass.run) return run_pass(step.pass);
    const int64_t earlier = changes_;
    bool again = true;
    for (int round = 0; again && round < kMaxRounds; ++round) {
      for (const PipelineStep& inner : step.repeated) again = run_step(inner);
    }
    return changes_ > earlier;
  }

  bool run_pass(const Pass& pass) {
    // With `explain` every pass runs, as only the last ones' reasons are kept.
    const auto [last_run, is_first] = changes_when_run_.try_emplace(pass.name);
    if (!is_first && last_run->second == changes_ && !cx_.options().explain) return false;

    const auto start = std::chrono::steady_clock::now();
    const bool changed = pass.run(cx_);
    PassTime& time = time_of(pass);
    time.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    ++time.runs;
    if (changed) ++changes_;
    if (changed && pass.keeps == Keeps::nothing) cx_.facts().note_edit();
    last_run->second = changed && pass.may_improve_on_itself ? changes_ - 1 : changes_;

    if (cx_.options().verify_each) require_intact(cx_.model(), cat("'s pass ", quote(pass.name)));
    const auto asks_for_it = [&](const std::string& name) { return name == pass.name || name == "all"; };
    if (std::ranges::any_of(cx_.options().print_after, asks_for_it)) print_model_after(pass, cx_.model());
    return changed;
  }

  PassTime& time_of(const Pass& pass) {
    const auto found = std::ranges::find(times_, pass.name, &PassTime::name);
    return found != times_.end() ? *found : times_.emplace_back(PassTime{.name = std::string(pass.name)});
  }

  PassContext& cx_;
  int64_t changes_ = 0;  // How many runs of a pass have changed the model.
  std::map<std::string_view, int64_t> changes_when_run_;
  std::vector<PassTime> times_;
};

}  // namespace

std::vector<PassTime> run_pipeline(const Pipeline& pipeline, PassContext& cx) {
  std::vector<std::string> names{"all"};
  collect_pass_names(pipeline, names);
  for (const std::string& name : cx.options().print_after) {
    if (std::ranges::count(names, name) == 0)
      throw UsageError(cat("no pass ", quote(name), " runs with these options", suggest(name, names)));
  }
  return PassRunner(cx).run(pipeline);
}

}  // namespace onnxc::core
