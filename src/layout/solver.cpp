// A move starts from a layout that some family has in one place and not in another, and spreads it from tensor to
// tensor as far as operators allow. Every site that it reaches may then stay or switch, and one minimum cut decides
// them all.
#include "layout/solver.h"

#include <algorithm>

#include "layout/layout.h"
#include "layout/min_cut.h"
#include "support/disjoint_sets.h"

namespace onnxc::core::layout {
namespace {

// With these bounds the work is linear, however many layouts meet in one region. In one round, so many moves may pass a
// site or family, and so many of them with one layout. Any move may take its first few steps.
constexpr int kMaxRounds = 4, kMaxMovesPerRound = 8, kMaxMovesPerLayout = 2, kFreeSteps = 32;

// Both stakes of a tensor come from the first proposal that touches it, so they lie this close.
constexpr size_t kPairingWindow = 8;

struct Proposal {
  int site;
  Arrangement arrangement;
};
using Proposals = std::vector<Proposal>;

// A charge that is paid if any of some proposals is declined, or if any of some others is taken.
struct Stake {
  int charge;
  Indices if_staying, if_switching;
};

// Which moves have reached a site or family.
struct Visits {
  int last_move = 0, count = 0;

  void enter(int move) { last_move = move, ++count; }
};

template <class T>
T& grown(std::vector<T>& table, size_t index) {
  if (index >= table.size()) table.resize(2 * index + 1);
  return table[index];
}

class Solver {
 public:
  Solver(Plan& plan, Journal& journal) : plan_(plan), journal_(journal) {}

  // Tries each layout of each family that has several. True if anything was gained.
  bool round() {
    site_visits_.clear();
    family_visits_.clear();
    spread_.clear();
    const int64_t rewrites = journal_.rewrites();
    for (int family = 0; family < std::ssize(plan_.families); ++family) {
      const Indices used = plan_.layouts_in_use(plan_.families[family]);
      for (const int charge : used) {
        if (used.size() < 2 || journal_.is_exhausted() || grown(spread_, charge) > 0) continue;
        const Axes layout = plan_.charges[charge].layout;
        Proposals proposals = spread(family, layout);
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
    pending_.clear();
    int64_t steps = 0;
    const auto admits = [&](const Visits& visits, size_t size, bool is_worn) {
      const bool is_free = steps + static_cast<int64_t>(size) <= kFreeSteps;
      return visits.last_move != move_ && (is_free || (visits.count < kMaxMovesPerRound && !is_worn));
    };
    const auto reach = [&](int index, const Axes& layout) {
      Family& family = plan_.families[index];
      if (family.is_constant) return;
      plan_.expand(family);
      int& moves = grown(spread_, plan_.layout_charge(family, layout));
      if (!admits(grown(family_visits_, index), family.ends.size(), moves >= kMaxMovesPerLayout)) return;
      family_visits_[index].enter(move_);
      ++moves;
      steps += std::ssize(family.ends);
      pending_.push_back({index, layout});
    };
    reach(start, start_layout);
    for (size_t next = 0; next < pending_.size(); ++next) {
      const auto [family, layout] = std::move(pending_[next]);
      for (const End end : plan_.families[family].ends) {
        const Site& site = plan_.sites[end.site];
        if (!admits(grown(site_visits_, end.site), site.members.size(), false) ||
            has_layout(site, end.terminal, layout))
          continue;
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
      const Indices& held = plan_.sites[proposals[i].site].chosen.charges;
      const Indices& wanted = proposals[i].arrangement.charges;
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
    // A tensor whose producer and readers may all switch pays for one layout anyway, and for both if they part.
    std::vector<bool> is_paired(stakes.size());
    for (size_t i = 0; i < stakes.size(); ++i) {
      if (is_paired[i]) continue;
      const Stake& stake = stakes[i];
      const int64_t price = weigh(plan_.charges[stake.charge].price);
      const auto mirrors = [&](size_t j) {
        return !is_paired[j] && stakes[j].if_staying.empty() && stakes[j].if_switching == stake.if_staying &&
               weigh(plan_.charges[stakes[j].charge].price) == price;
      };
      const size_t end = stake.if_switching.empty() ? std::min(i + kPairingWindow, stakes.size()) : i;
      size_t twin = i + 1;
      while (twin < end && !mirrors(twin)) ++twin;
      if (twin < end) {
        is_paired[twin] = true;
        problem.pay_if_split(stake.if_staying, price);
      } else {
        problem.pay_if_any_stays(stake.if_staying, price);
        problem.pay_if_any_switches(stake.if_switching, price);
      }
    }
    for (int i = 0; i < std::ssize(proposals); ++i) {
      problem.pay_if_any_stays({&i, 1}, weigh(plan_.sites[proposals[i].site].chosen.price));
      problem.pay_if_any_switches({&i, 1}, weigh(proposals[i].arrangement.price));
    }
    return problem.solve();
  }

  // Proposals that share no stake are judged apart, so that a gain in one place never pays for a loss in another.
  static std::vector<Indices> independent_groups(const std::vector<bool>& switches, const std::vector<Stake>& stakes) {
    DisjointSets partition(switches.size());
    for (const Stake& stake : stakes) {
      int first = -1;
      for (const Indices* side : {&stake.if_staying, &stake.if_switching}) {
        for (const int i : *side) {
          if (switches[i]) partition.join(i, first = first < 0 ? i : first);
        }
      }
    }
    std::vector<Indices> groups(switches.size());
    for (int i = 0; i < std::ssize(switches); ++i) {
      if (switches[i]) groups[partition.find(i)].push_back(i);
    }
    std::erase_if(groups, [](const Indices& group) { return group.empty(); });
    return groups;
  }

  // Takes the proposals that the cut picks and removes them from the list. False if some had to be turned down.
  bool decide(Proposals& proposals, int64_t node_weight) {
    if (proposals.empty()) return true;
    const std::vector<Stake> stakes = stakes_of(proposals);
    bool all_taken = true;
    for (const Indices& group : independent_groups(cut(proposals, stakes, node_weight), stakes)) {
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
  std::vector<Member> pending_;  // Of the current move.
  std::vector<Visits> site_visits_, family_visits_;
  std::vector<int> spread_;  // By charge: how many moves of this round have brought its layout to its family.
  std::vector<int> stake_of_charge_;
};

}  // namespace

void improve(Plan& plan, Journal& journal) {
  Solver solver(plan, journal);
  for (int round = 0; round < kMaxRounds && solver.round();) ++round;
}

}  // namespace onnxc::core::layout
