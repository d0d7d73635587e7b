#include "pass/journal.h"

#include <algorithm>

#include "ir/locate.h"

namespace onnxc::core {
namespace {

bool lists_rule(const std::vector<std::string>& names, std::string_view rule) {
  return std::find(names.begin(), names.end(), rule) != names.end();
}

}  // namespace

Journal::Journal(const OptimizeOptions& options, OptimizeReport& report)
    : options_(options),
      report_(report),
      target_(Target::load(options.target)),
      choices_(options.choices.empty() ? ChoiceTable() : read_choices(options.choices)) {
  for (const Choice& choice : options.chosen) choices_[{choice.rule, choice.site}] = choice.apply;
}

bool Journal::is_enabled(std::string_view rule) const {
  return !lists_rule(options_.skip, rule) && (options_.only.empty() || lists_rule(options_.only, rule));
}

bool Journal::chooses(std::string_view rule, const std::string& site, Gain gain) {
  if (!is_enabled(rule)) return false;
  if (gain == Gain::unlikely) return lists_rule(options_.prefer, rule);
  const ChoiceTable::key_type key(rule, site);
  const auto chosen = choices_.find(key);
  const bool apply = chosen != choices_.end()
                         ? chosen->second
                         : lists_rule(options_.prefer, rule) || (gain == Gain::likely && target_->prefers(rule));
  if (reported_choices_.insert(key).second) report_.choices.push_back({key.first, site, apply});
  return apply;
}

int64_t Journal::rewrites_by(const std::string& rule) const {
  const auto found = report_.fired.find(rule);
  return found == report_.fired.end() ? 0 : found->second;
}

void Journal::fired(std::string_view rule, const Node& node) {
  int64_t*& count = counts_[rule.data()];
  if (!count) count = &report_.fired[std::string(rule)];
  ++*count;
  ++report_.rewrites;
  if (!options_.max_rewrites) return;
  report_.last_rule = rule;
  report_.last_node = path_of(node);
}

void Journal::declined(std::string_view rule, const Node& node, std::string_view reason) {
  if (options_.explain) report_.declined.push_back({std::string(rule), path_of(node), std::string(reason)});
}

}  // namespace onnxc::core
