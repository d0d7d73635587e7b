// A move starts from a layout that some family has in one place and not in another, and spreads it from tensor to
// tensor as far as operators allow. Every site that it reaches may then stay or switch, and one minimum cut decides
// them all.
#include "layout/solver.h"

#include <algorithm>
#include <numeric>

#include "layout/layout.h"
#include "layout/min_cut.h"

namespace onnxc::core::layout {
namespace {

// With these bounds the work is linear, however many layouts meet in one region.
constexpr int kMaxRounds = 8, kMaxMovesPerRound = 32;

struct Proposal {
  int site;
  Arrangement arrangement;
};
using Proposals = std::vector<Proposal>;

// A charge that is paid if any of some proposals is declined, or if any of some others is taken.
struct Stake {
  int charge;
  std::vector<int> if_staying, if_switching;
};

// Which moves have reached a site or family.
struct Visits {
  int last_move = 0, count = 0;
  bool admit(int move) const { return last_move != move && count < kMaxMovesPerRound; }
  void enter(int move) { last_move = move, ++count; }
};

class Partition {
 public:
  explicit Partition(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }
  int find(int i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }
  void join(int a, int b) { parents_[find(a)] = find(b); }

 private:
  std::vector<int> parents_;
};

class Solver {
 public:
  Solver(Plan& plan, Journal& journal) : plan_(plan), journal_(journal) {}

  // Tries each layout of each family that has several. True if anything was gained.
  bool round() {
    site_visits_.assign(plan_.sites.size(), {});
    family_visits_.assign(plan_.families.size(), {});
    spread_.clear();
    const int64_t rewrites = journal_.rewrites();
    for (int family = 0; family < std::ssize(plan_.families); ++family) {
      const std::vector<int> used = plan_.layouts_in_use(plan_.families[family]);
      for (const int charge : used) {
        if (used.size() < 2 || journal_.is_exhausted() || (charge < std::ssize(spread_) && spread_[charge])) continue;
        Proposals proposals = spread(family, plan_.charges[charge].layout);
        // The cheapest choice may take more nodes; then the one with the fewest may still be a gain.
        if (!decide(proposals, 0)) decide(proposals, kMaxBytes);
      }
    }
    return journal_.rewrites() != rewrites;
  }

 private:
  Proposals spread(int start, const Axes& start_layout) {
    ++move_;
    Proposals proposals;
    std::deque<Member> pending;
    const auto reach = [&](int family, const Axes& layout) {
      if (plan_.families[family].is_constant || !family_visits_[family].admit(move_)) return;
      family_visits_[family].enter(move_);
      const int charge = plan_.layout_charge(plan_.families[family], layout);
      spread_.resize(plan_.charges.size());
      spread_[charge] = true;
      pending.push_back({family, layout});
    };
    for (reach(start, start_layout); !pending.empty(); pending.pop_front()) {
      const auto& [family, layout] = pending.front();
      for (const End end : plan_.families[family].ends) {
        const Site& site = plan_.sites[end.site];
        if (!site_visits_[end.site].admit(move_) || has_layout(site, end.terminal, layout)) continue;
        std::optional<Arrangement> arrangement = plan_.arrange(end.site, end.terminal, layout);
        if (!arrangement || arrangement->order == site.chosen.order) continue;
        site_visits_[end.site].enter(move_);
        for (int terminal = 0; terminal < std::ssize(site.members); ++terminal) {
          const Axes wanted = site.layout(terminal, arrangement->order);
          if (!has_layout(site, terminal, wanted)) reach(site.members[terminal].family, wanted);
        }
        proposals.push_back({end.site, std::move(*arrangement)});
      }
    }
    return proposals;
  }

  bool has_layout(const Site& site, int terminal, const Axes& layout) const {
    const Family& family = plan_.families[site.members[terminal].family];
    return family.canonical(site.layout(terminal, site.chosen.order)) == family.canonical(layout);
  }

  // Leaves out the charges that are paid whatever is decided.
  std::vector<Stake> stakes_of(const Proposals& proposals) {
    std::vector<Stake> stakes;
    stake_of_charge_.resize(plan_.charges.size(), -1);
    const auto stake = [&](int charge) -> Stake& {
      int& index = stake_of_charge_[charge];
      if (index < 0) index = static_cast<int>(stakes.size()), stakes.push_back({charge});
      return stakes[index];
    };
    for (int i = 0; i < std::ssize(proposals); ++i) {
      const std::vector<int>& held = plan_.sites[proposals[i].site].chosen.charges;
      const std::vector<int>& wanted = proposals[i].arrangement.charges;
      for (const int charge : held) {
        if (!std::binary_search(wanted.begin(), wanted.end(), charge)) stake(charge).if_staying.push_back(i);
      }
      for (const int charge : wanted) {
        if (!std::binary_search(held.begin(), held.end(), charge)) stake(charge).if_switching.push_back(i);
      }
    }
    for (const Stake& found : stakes) stake_of_charge_[found.charge] = -1;
    std::erase_if(stakes, [&](const Stake& s) { return plan_.charges[s.charge].holders > std::ssize(s.if_staying); });
    return stakes;
  }

  // A charge with holders on both sides is counted twice when both want it, which can only hide a gain.
  std::vector<bool> cut(const Proposals& proposals, const std::vector<Stake>& stakes, int64_t node_weight) const {
    const auto weigh = [&](const Price& price) {
      return price.bytes + node_weight * (3 * price.transposes + price.helpers);
    };
    SwitchProblem problem(static_cast<int>(proposals.size()));
    for (const Stake& stake : stakes) {
      problem.pay_if_any_stays(stake.if_staying, weigh(plan_.charges[stake.charge].price));
      problem.pay_if_any_switches(stake.if_switching, weigh(plan_.charges[stake.charge].price));
    }
    for (int i = 0; i < std::ssize(proposals); ++i) {
      problem.pay_if_any_stays({&i, 1}, weigh(plan_.sites[proposals[i].site].chosen.price));
      problem.pay_if_any_switches({&i, 1}, weigh(proposals[i].arrangement.price));
    }
    return problem.solve();
  }

  // Proposals that share no stake are judged apart, so that a gain in one place never pays for a loss in another.
  static std::vector<std::vector<int>> independent_groups(const std::vector<bool>& switches,
                                                          const std::vector<Stake>& stakes) {
    Partition partition(switches.size());
    for (const Stake& stake : stakes) {
      int first = -1;
      for (const std::vector<int>* side : {&stake.if_staying, &stake.if_switching}) {
        for (const int i : *side) {
          if (switches[i]) partition.join(i, first = first < 0 ? i : first);
        }
      }
    }
    std::vector<std::vector<int>> groups(switches.size());
    for (int i = 0; i < std::ssize(switches); ++i) {
      if (switches[i]) groups[partition.find(i)].push_back(i);
    }
    std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
    return groups;
  }

  // Takes the proposals that the cut picks and removes them from the list. False if some had to be turned down.
  bool decide(Proposals& proposals, int64_t node_weight) {
    if (proposals.empty()) return true;
    const std::vector<Stake> stakes = stakes_of(proposals);
    bool all_taken = true;
    for (const std::vector<int>& group : independent_groups(cut(proposals, stakes, node_weight), stakes)) {
      if (journal_.is_exhausted()) break;
      const auto exchange = [&] {
        Price change;
        for (const int i : group) change = change + plan_.exchange(proposals[i].site, proposals[i].arrangement);
        return change;
      };
      const Price change = exchange();
      if (change.bytes >= 0 || change.transposes > 0 || (change.transposes == 0 && change.helpers > 0)) {
        exchange();
        all_taken = false;
        continue;
      }
      journal_.fired(kChooseLayouts, *plan_.sites[proposals[group.front()].site].crossing.node);
      for (const int i : group) proposals[i].site = -1;
    }
    std::erase_if(proposals, [](const Proposal& proposal) { return proposal.site < 0; });
    return all_taken;
  }

  Plan& plan_;
  Journal& journal_;
  int move_ = 0;
  std::vector<Visits> site_visits_, family_visits_;
  std::vector<bool> spread_;  // By charge: a move of this round has brought its layout to its family.
  std::vector<int> stake_of_charge_;
};

}  // namespace

void improve(Plan& plan, Journal& journal) {
  Solver solver(plan, journal);
  for (int round = 0; round < kMaxRounds && solver.round();) ++round;
}

}  // namespace onnxc::core::layout
