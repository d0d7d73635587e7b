// The minimum cut against brute force.
#include "layout/min_cut.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

namespace onnxc::core::layout {
namespace {

enum class When { any_stays, any_switches, split };

struct PricedSet {
  std::vector<int> variables;
  When when;
  int64_t price;
};

int64_t total_price(const std::vector<PricedSet>& sets, unsigned switches) {
  int64_t total = 0;
  for (const PricedSet& set : sets) {
    const auto count =
        std::count_if(set.variables.begin(), set.variables.end(), [&](int i) { return (switches >> i & 1) != 0; });
    const bool any_stays = count<std::ssize(set.variables), any_switches = count> 0;
    if ((any_stays || set.when == When::any_switches) && (any_switches || set.when == When::any_stays))
      total += set.price;
  }
  return total;
}

TEST(SwitchProblem, FindsTheCheapestChoiceWithTheFewestSwitches) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const unsigned count = 1 + random() % 8;
    SwitchProblem problem(static_cast<int>(count));
    std::vector<PricedSet> sets(random() % 16);
    for (PricedSet& set : sets) {
      set = {std::vector<int>(1 + random() % 3), static_cast<When>(random() % 3), static_cast<int64_t>(random() % 6)};
      for (int& variable : set.variables) variable = static_cast<int>(random() % count);
      if (set.when == When::any_stays) problem.pay_if_any_stays(set.variables, set.price);
      if (set.when == When::any_switches) problem.pay_if_any_switches(set.variables, set.price);
      if (set.when == When::split) problem.pay_if_split(set.variables, set.price);
    }
    const auto rank = [&](unsigned switches) {
      return std::pair(total_price(sets, switches), std::popcount(switches));
    };
    unsigned best = 0, found = 0;
    for (unsigned switches = 0; switches < 1U << count; ++switches)
      best = rank(switches) < rank(best) ? switches : best;
    const std::vector<bool> solution = problem.solve();
    for (unsigned variable = 0; variable < count; ++variable) found |= solution[variable] ? 1U << variable : 0;
    ASSERT_EQ(found, best) << "seed " << seed;
  }
}

}  // namespace
}  // namespace onnxc::core::layout
