#include "rewrite/journal.h"

#include <algorithm>

#include "ir/locate.h"

namespace onnxc::core {

bool Journal::is_enabled(std::string_view rule) const {
  const auto lists = [&](const std::vector<std::string>& names) {
    return std::find(names.begin(), names.end(), rule) != names.end();
  };
  return !lists(options_.skip) && (options_.only.empty() || lists(options_.only));
}

int64_t Journal::rewrites_by(const std::string& rule) const {
  const auto found = report_.fired.find(rule);
  return found == report_.fired.end() ? 0 : found->second;
}

void Journal::fired(std::string_view rule, const Node& node) {
  ++report_.fired[std::string(rule)];
  ++report_.rewrites;
  if (!options_.max_rewrites) return;
  report_.last_rule = rule;
  report_.last_node = path_of(node);
}

void Journal::declined(std::string_view rule, const Node& node, std::string_view reason) {
  if (options_.explain) report_.declined.push_back({std::string(rule), path_of(node), std::string(reason)});
}

}  // namespace onnxc::core
