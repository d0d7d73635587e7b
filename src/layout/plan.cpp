#include "layout/plan.h"

#include <algorithm>
#include <utility>

#include "layout/fusions.h"
#include "ops/views.h"

namespace onnxc::core::layout {
namespace {

// What a charge is for, as the last character of its key.
constexpr char8_t kForTranspose = u8't', kForBytes = u8'b', kForUnsqueeze = u8'u';

Offer price_in(const Crossing& crossing, const Axes& order) {
  const Offer offer = crossing.price ? crossing.price(order) : Price();
  if (is_ascending(order)) return offer.value_or(Price());
  return offer ? *offer + crossing.price_of_change : kRefused;
}

// The labels of a terminal in the order that gives it `layout`.
Axes labels_in(const Site& site, int terminal, const Axes& layout) {
  return permuted(site.crossing.terminals[terminal].labels, permuted(inverse(site.members[terminal].layout), layout));
}

// The node whose crossings may cover an operand of `reader`.
Node* crossing_node(Node& reader) { return reader.is(Op::Return) ? reader.graph().owner() : &reader; }

}  // namespace

Axes Family::canonical(Axes layout) const {
  if (units.empty()) return layout;
  for (char8_t& axis : layout) axis = includes(units, axis) ? kUnit : axis;
  return layout;
}

Axes Site::new_axes(int terminal, const Axes& order) const {
  const Terminal& operand = crossing.terminals[terminal];
  Axes axes;
  if (!operand.is_broadcast) return axes;
  const Axes covered = run_of(order, first_place(order, operand.labels));
  for (int i = 0; i < length_of(covered); ++i) {
    if (!includes(operand.labels, covered[i])) axes += as_axis(i);
  }
  return axes;
}

Values values_of(const Family& family) {
  Values values{family.source};
  for (const Node* transpose : family.transposes) values.push_back(transpose->output());
  return values;
}

Plan::Plan(const std::vector<Node*>& transposes, const Facts& facts, const Target& target, bool exact)
    : facts_(facts),
      costs_(transposes.front()->model(), facts),
      target_(target),
      exact_(exact),
      member_numbers_(transposes.front()->model().value_id_limit()),
      explored_(transposes.front()->model().node_id_limit()) {
  for (Node* transpose : transposes) add_transpose(*transpose);
  for (Family& family : families) hold_as_written(family);
}

void Plan::expand(Family& family) {
  if (std::exchange(family.is_expanded, true)) return;
  if (Node* maker = family.source->producer()) explore(*maker);
  if (Node* owner = family.source->graph().owner(); owner && family.source->is_input()) explore(*owner);
  for (const Value* value : values_of(family)) {
    for (const Use& use : value->uses()) {
      if (Node* node = crossing_node(use.user())) explore(*node);
    }
  }
}

const Member* Plan::member(const Value* value) const {
  const int number = value && value->id() < member_numbers_.size() ? member_numbers_[value->id()] : 0;
  return number == 0 ? nullptr : &members_[number - 1];
}

void Plan::add_member(const Value& value, Member added) {
  members_.push_back(std::move(added));
  member_numbers_[value.id()] = static_cast<int>(members_.size());
}

bool Plan::is_copy(const Node& node) const {
  const Member* result = node.is(Op::Transpose) ? member(node.output()) : nullptr;
  return result && families[result->family].source != node.output();
}

// `like` is the source or a copy of it whose shape is known.
int Plan::add_family(Value* source, const Value* like, const Axes& layout_of_like) {
  const Shape& shape = *facts_.of(like).shape;
  Family& family = families.emplace_back(Family{.source = source, .rank = length_of(layout_of_like)});
  for (int axis = 0; axis < family.rank; ++axis) {
    if (shape[axis] == 1) family.units += layout_of_like[axis];
  }
  const Tensor constant = source->constant();
  family.is_constant = static_cast<bool>(constant);
  family.node_bytes = costs_.of_node(source->graph());
  family.copy_bytes = constant ? Costs::of_duplicate(constant) : costs_.of_copy(like, source->graph());
  if (is_inside_quantized_unit(source) ||
      (is_inside_quantizing_pair(source) && facts_.of(like).elem == ElemType::int8)) {
    constexpr int64_t kPenalty = 16;
    family.node_bytes = std::min((family.node_bytes + family.copy_bytes) * kPenalty, kMaxBytes);
  } else if (is_inside_layer(source)) {
    family.node_bytes += family.node_bytes / 4;
  }
  const int index = static_cast<int>(families.size()) - 1;
  add_member(*source, {index, axis_range(0, family.rank)});
  return index;
}

void Plan::add_transpose(Node& transpose) {
  Value *input = transpose.input(0), *output = transpose.output();
  if (!input || !output) return;
  const Member* known = member(input);
  const std::optional<int> rank = known ? families[known->family].rank : facts_.of(input).rank();
  const std::optional<Ints> written = op::Transpose(transpose).permutation(rank);
  if (!written || written->size() > kMaxRank || facts_.of(output).rank() != std::ssize(*written)) return;
  // That a Transpose in a branch fits its input proves nothing outside the branch.
  if (!rank && &transpose.graph() != &input->graph()) return;
  const Axes permutation = to_axes(*written);
  const int index = known  ? known->family
                    : rank ? add_family(input, input, axis_range(0, *rank))
                           : add_family(input, output, permutation);
  add_member(*output, {index, permuted(member(input)->layout, permutation)});
  Family& family = families[index];
  family.transposes.push_back(&transpose);
  // The rewriter had a reason not to fold it, so the copies are made at run time like any others.
  if (family.is_constant) family.copy_bytes = costs_.of_copy(input, input->graph());
  family.is_constant = false;
}

void Plan::explore(Node& node) {
  if (explored_[node.id()]) return;
  explored_[node.id()] = true;
  for (Crossing& crossing : crossings_of(node, facts_, costs_, target_, exact_)) {
    const auto has_other_rank = [&](const Terminal& terminal) {
      const Member* known = member(terminal.value);
      return known && known->layout.size() != terminal.labels.size();
    };
    if (std::any_of(crossing.terminals.begin(), crossing.terminals.end(), has_other_rank)) continue;
    const int index = static_cast<int>(sites.size());
    Site& site = sites.emplace_back(Site{std::move(crossing)});
    site.members.reserve(site.crossing.terminals.size());
    for (const Terminal& terminal : site.crossing.terminals) {
      if (!member(terminal.value)) {
        hold_as_written(
            families[add_family(terminal.value, terminal.value, axis_range(0, length_of(terminal.labels)))]);
      }
      site.members.push_back(*member(terminal.value));
      Family& family = families[site.members.back().family];
      family.ends.push_back({index, static_cast<int>(site.members.size()) - 1});
      if (terminal.reader || !family.is_constant) hold(family, site.members.back().layout, -1);
      if (!terminal.reader) family.is_source_pinned = false;
    }
    site.chosen = priced(site, site.crossing.all_labels(), *price_in(site.crossing, site.crossing.all_labels()));
    for (const int held : site.chosen.charges) ++charges[held].holders;
  }
}

void Plan::hold(Family& family, const Axes& layout, int holders) {
  Indices held;
  add_charges(family, layout, {}, held);
  for (const int index : held) charges[index].holders += holders;
}

void Plan::hold_as_written(Family& family) {
  if (!family.is_constant) hold(family, axis_range(0, family.rank), 1);
  for (const Value* value : values_of(family)) {
    if (value->use_count() > 0) hold(family, member(value)->layout, value->use_count());
  }
  for (const Node* transpose : family.transposes) hold(family, member(transpose->input(0))->layout, -1);
}

std::vector<Pin> Plan::pins_of(const Family& family) const {
  std::vector<std::pair<uint32_t, int>> crossed;
  for (const End end : family.ends) {
    const Terminal& terminal = sites[end.site].crossing.terminals[end.terminal];
    if (terminal.reader) crossed.emplace_back(terminal.reader->id(), terminal.input);
  }
  std::ranges::sort(crossed);
  std::vector<Pin> pins;
  for (const Value* value : values_of(family)) {
    for (const Use& use : value->uses()) {
      if (std::ranges::binary_search(crossed, std::pair(use.user().id(), use.index())) || is_copy(use.user())) continue;
      pins.push_back({&use.user(), use.index(), member(value)->layout});
    }
  }
  return pins;
}

int Plan::charge(Family& family, Axes&& key, Price price) {
  for (const auto& [known, index] : family.charges) {
    if (known == key) return index;
  }
  family.charges.reserve(4);
  family.charges.emplace_back(std::move(key), static_cast<int>(charges.size()));
  charges.push_back({price});
  return family.charges.back().second;
}

int Plan::layout_charge(Family& family, const Axes& layout) {
  const int64_t bytes = family.node_bytes + (family.units.empty() ? family.copy_bytes : 0);
  Axes key = family.canonical(layout);
  const int index = charge(family, std::move(key += kForTranspose), {bytes, 1});
  if (charges[index].layout.empty()) charges[index].layout = layout;
  return index;
}

// Moving only axes of size 1 takes a node but no copy. A constant takes no node, and its first copy replaces it.
void Plan::add_charges(Family& family, const Axes& layout, const Axes& new_axes, Indices& list) {
  if (family.is_constant ? family.copy_bytes > 0 : !family.units.empty()) {
    list.push_back(charge(family, without(layout, family.units) + kForBytes, {family.copy_bytes}));
  }
  if (family.is_constant) return;
  list.push_back(layout_charge(family, layout));
  if (new_axes.empty()) return;
  list.push_back(charge(family, family.canonical(layout) + new_axes + kForUnsqueeze, {family.node_bytes, 0, 1}));
}

Arrangement Plan::priced(const Site& site, Axes order, Price price) {
  Arrangement result{std::move(order), price};
  for (int i = 0; i < std::ssize(site.members); ++i) {
    add_charges(families[site.members[i].family], site.layout(i, result.order), site.new_axes(i, result.order),
                result.charges);
  }
  std::sort(result.charges.begin(), result.charges.end());
  result.charges.erase(std::unique(result.charges.begin(), result.charges.end()), result.charges.end());
  return result;
}

Indices Plan::layouts_in_use(const Family& family) const {
  Indices used;
  for (const auto& [key, index] : family.charges) {
    if (key.back() == kForTranspose && charges[index].holders > 0) used.push_back(index);
  }
  return used;
}

// Where `wanted` leaves the place of some labels open, a layout that another terminal's family has already may settle
// it.
std::optional<Arrangement> Plan::follow_neighbours(const Site& site, int terminal, const Axes& wanted) {
  constexpr int kMaxTerminalsAsked = 4;
  const int count = static_cast<int>(site.members.size());
  for (int other = count - 1; other >= std::max(count - kMaxTerminalsAsked, 0); --other) {
    if (other == terminal || without(site.crossing.terminals[other].labels, wanted).empty()) continue;
    for (const int used : layouts_in_use(families[site.members[other].family])) {
      const Axes theirs = labels_in(site, other, charges[used].layout);
      Axes order = imposed(imposed(site.chosen.order, theirs), wanted);
      if (imposed(order, theirs) != order) continue;
      if (const Offer offer = price_in(site.crossing, order)) return priced(site, std::move(order), *offer);
    }
  }
  return std::nullopt;
}

std::optional<Arrangement> Plan::arrange(int site_index, int terminal, const Axes& layout) {
  const Site& site = sites[site_index];
  const Axes& units = families[site.members[terminal].family].units;
  const Axes wanted = labels_in(site, terminal, layout);
  Axes order = imposed(site.chosen.order, wanted);
  if (without(site.layout(terminal, order), units) != without(layout, units)) return std::nullopt;
  const Axes open = without(order, wanted), settled = without(order, open);
  if (!open.empty()) {
    if (auto followed = follow_neighbours(site, terminal, wanted)) return followed;
  }
  // The open labels keep their places, unless the operator refuses that or has a cheaper place for them all.
  Offer offer = price_in(site.crossing, order);
  for (size_t place = 0; !open.empty() && place <= settled.size() && (!offer || offer->bytes > 1); ++place) {
    Axes other = run_of(settled, 0, place) + open + run_of(settled, place);
    const Offer other_offer = price_in(site.crossing, other);
    if (other_offer && (!offer || other_offer->bytes < offer->bytes)) order = std::move(other), offer = other_offer;
  }
  return offer ? std::optional(priced(site, std::move(order), *offer)) : std::nullopt;
}

Price Plan::exchange(int site, Arrangement& other) {
  Arrangement& chosen = sites[site].chosen;
  Price change = other.price + chosen.price * -1;
  for (const int index : chosen.charges) {
    if (--charges[index].holders == 0) change = change + charges[index].price * -1;
  }
  for (const int index : other.charges) {
    if (charges[index].holders++ == 0) change = change + charges[index].price;
  }
  std::swap(chosen, other);
  return change;
}

}  // namespace onnxc::core::layout
