// Finds what holds a Transpose by pushing it each way until something does not give.
#include <unordered_set>

#include "ir/locate.h"
#include "layout/layout.h"
#include "layout/solver.h"
#include "support/text.h"

namespace onnxc::core::layout {
namespace {

constexpr size_t kMaxFamiliesSearched = 128;

std::string describe_source(const Value& source) {
  if (source.producer()) return describe(*source.producer());
  if (!source.is_input()) return cat("the initializer ", quote(source.name));
  return source.graph().owner() ? describe(*source.graph().owner()) : cat("the input ", quote(source.name));
}

std::string describe_reader(const Pin& pin) {
  const Graph& graph = pin.reader->graph();
  if (!pin.reader->is(Op::Return)) return describe(*pin.reader);
  return graph.owner() ? describe(*graph.owner()) : cat("the output ", quote(graph.port(pin.input).name));
}

// The nearest thing that keeps those who want `from` from taking `to` instead; empty if there is none.
std::string obstacle(Plan& plan, int start, const Axes& from, const Axes& to) {
  struct Push {
    int family;
    Axes from, to;
  };
  std::deque<Push> pending{{start, from, to}};
  std::unordered_set<int> seen{start};
  for (; !pending.empty(); pending.pop_front()) {
    const Push& push = pending.front();
    Family& family = plan.families[push.family];
    plan.expand(family);
    const auto is_pushed = [&](const Axes& layout) { return family.canonical(layout) == family.canonical(push.from); };
    if (family.is_source_pinned && is_pushed(axis_range(0, family.rank))) return describe_source(*family.source);
    for (const Pin& pin : plan.pins_of(family)) {
      if (is_pushed(pin.layout)) return describe_reader(pin);
    }
    for (const End end : family.ends) {
      const Site& site = plan.sites[end.site];
      if (!is_pushed(site.members[end.terminal].layout)) continue;
      const std::optional<Arrangement> arrangement = plan.arrange(end.site, end.terminal, push.to);
      if (!arrangement) return describe(*site.crossing.node);
      for (int terminal = 0; terminal < std::ssize(site.members) && seen.size() < kMaxFamiliesSearched; ++terminal) {
        const auto& [next, layout] = site.members[terminal];
        const Axes wanted = site.layout(terminal, arrangement->order);
        const Family& other = plan.families[next];
        if (other.is_constant || other.canonical(wanted) == other.canonical(layout)) continue;
        if (seen.insert(next).second) pending.push_back({next, layout, wanted});
      }
    }
  }
  return {};
}

}  // namespace

void explain_transposes(Plan& plan, Journal& journal) {
  for (int index = 0; index < std::ssize(plan.families); ++index) {
    for (const Node* transpose : plan.families[index].transposes) {
      const Axes &before = plan.member(transpose->input(0))->layout, &after = plan.member(transpose->output())->layout;
      const std::string first = obstacle(plan, index, before, after), second = obstacle(plan, index, after, before);
      std::string reason = "no other layout nearby is cheaper without more Transposes";
      if (!first.empty() && !second.empty()) {
        reason = cat(first, " fixes the layout before it, and ", second, " the one after it");
      } else if (!first.empty() || !second.empty()) {
        reason = cat(first, second, " fixes the layout ", first.empty() ? "after" : "before",
                     " it, and changing the other is no cheaper");
      }
      journal.declined(kChooseLayouts, *transpose, reason);
    }
  }
}

}  // namespace onnxc::core::layout
