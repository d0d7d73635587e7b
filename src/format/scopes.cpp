// Resolving names, and reporting those that do not resolve.
#include "format/scopes.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "format/lexer.h"
#include "format/print.h"
#include "ir/locate.h"
#include "ir/sort.h"
#include "ir/walk.h"
#include "support/hash.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Locating a fault takes a pass over the text or the graph, so their number is bounded.
constexpr size_t kMaxLoadFaults = 100;
constexpr size_t kMaxFaultsWithHints = 10;
constexpr int kMaxCyclesNamed = 10;
constexpr size_t kMaxCycleNodesNamed = 8;

uint32_t hash_of_name(std::string_view name) { return static_cast<uint32_t>(hash_of_text(name, 0)); }

std::string definer_of(const Value& value) {
  if (const Node* node = value.producer()) {
    return node->position.line > 0 ? cat(describe(*node), " on line ", node->position.line) : describe(*node);
  }
  return value.is_input() && !value.is_initializer() ? "an input" : "an initializer";
}

// Whether a slip of a character or two, at one place, could turn one name into the other.
bool is_near_miss(std::string_view a, std::string_view b) {
  constexpr size_t kLongestCompared = 200;
  const size_t longer = std::max(a.size(), b.size());
  if (a == b || longer > kLongestCompared) return false;
  const size_t prefix = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  const size_t suffix = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  return prefix + suffix + 2 >= longer && 2 * (prefix + suffix) >= longer;
}

// Where the name is defined out of reach, or else the names like it.
std::string hint_for_undefined(Graph& root, const Node& user, std::string_view name) {
  std::string elsewhere;
  std::vector<std::string> candidates;
  for_each_graph(root, [&](Graph& graph) {
    const bool is_visible = graph.encloses(user.graph());
    const auto consider = [&](const Values& values) {
      for (const Value* value : values) {
        if (!value || value->producer() == &user) continue;
        if (is_visible && is_near_miss(value->name, name)) candidates.push_back(value->name);
        if (!is_visible && value->name == name) elsewhere = cat("; it exists only inside ", quote(graph.name));
      }
    };
    consider(graph.inputs());
    consider(graph.initializers());
    for (const Node& node : graph.nodes()) consider(node.outputs());
  });
  return elsewhere.empty() ? suggest(name, candidates) : elsewhere;
}

std::string describe_cycle(const std::vector<Node*>& cycle) {
  if (cycle.size() == 1) return cat("the graph has a cycle: ", describe(*cycle[0]), " reads its own output");
  std::string text = cat("the graph has a cycle: ", describe(*cycle[0]));
  const size_t named = std::min(cycle.size(), kMaxCycleNodesNamed);
  for (size_t i = 1; i < named; ++i) text += cat(i > 1 ? ", which" : "", " needs ", describe(*cycle[i]));
  if (named < cycle.size()) text += cat(", and so on through ", cycle.size() - named, " more, the last of");
  return cat(text, named < cycle.size() ? "" : ",", " which needs ", describe(*cycle[0]));
}

}  // namespace

size_t NameTable::place_of(std::string_view name, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    const Slot& slot = slots_[i];
    if (slot.entry == 0 || (slot.hash == hash && entries_[slot.entry - 1].name == name)) return i;
  }
}

Value* NameTable::find(std::string_view name) const {
  const Slot& slot = slots_[place_of(name, hash_of_name(name))];
  return slot.entry == 0 ? nullptr : entries_[slot.entry - 1].value;
}

void NameTable::reserve(size_t more) {
  const size_t needed = (entries_.size() + more) * 3 / 2 + 1;
  if (needed <= slots_.size()) return;
  std::vector<Slot> earlier(std::bit_ceil(needed));
  earlier.swap(slots_);
  entries_.reserve(slots_.size() * 2 / 3);
  for (const Slot& slot : earlier) {
    if (slot.entry != 0) slots_[place_of(entries_[slot.entry - 1].name, slot.hash)] = slot;
  }
}

Value*& NameTable::operator[](std::string_view name) {
  reserve(1);
  const uint32_t hash = hash_of_name(name);
  Slot& slot = slots_[place_of(name, hash)];
  if (slot.entry == 0) {
    entries_.push_back({name, nullptr});
    slot = {hash, static_cast<uint32_t>(entries_.size())};
  }
  return entries_[slot.entry - 1].value;
}

void Scopes::define(Value& value, SourcePosition position) {
  // Not the file's copy of the name: looking at that would map the pages of the weight beside it.
  const std::string_view name = value.name;
  if (name.empty()) return;
  Value*& bound = names_[name];
  const bool is_local = bound && &bound->graph() == &value.graph();
  if (is_local || (bound && value.producer())) clashes_.push_back({bound, &value, position});
  if (is_local) return;
  if (depth() > 1) shadowed_.push_back({name, bound});
  bound = &value;
}

void Scopes::resolve_later(Node& user, int index, std::string_view name, SourcePosition position) {
  waiting_.push_back({&user, index, name, position});
}

void Scopes::leave() {
  const Mark mark = marks_.back();
  marks_.pop_back();
  const auto resolves = [&](const Operand& operand) {
    Value* value = find(operand.name);
    if (!value) return false;
    operand.user->set_input(operand.index, value);
    forward_.push_back(operand);
    return true;
  };
  const auto first = waiting_.begin() + static_cast<ptrdiff_t>(mark.waiting);
  waiting_.erase(std::remove_if(first, waiting_.end(), resolves), waiting_.end());
  for (; shadowed_.size() > mark.shadowed; shadowed_.pop_back()) names_[shadowed_.back().name] = shadowed_.back().value;
}

Value* Scopes::placeholder(std::string_view name) {
  Value*& value = placeholders_[name];
  if (!value) value = result_.placeholders.emplace_back(root_.add_input(std::string(name)));
  return value;
}

void Scopes::finish() {
  std::vector<Operand> first_uses;
  for (const Operand& operand : waiting_) {
    if (!placeholders_.find(operand.name)) first_uses.push_back(operand);
    operand.user->set_input(operand.index, placeholder(operand.name));
  }
  for (const Clash& clash : clashes_) report_clash(clash);
  for (const Operand& operand : first_uses) report_undefined(operand);
  if (!forward_.empty()) sort();
}

void Scopes::sort() {
  int cycles = 0;
  for (SortResult sorted = sort_nodes(root_); !sorted.cycle.empty(); sorted = sort_nodes(root_)) {
    if (has_room()) report(*sorted.cycle[0], sorted.cycle[0]->position, describe_cycle(sorted.cycle));
    cut_cycle(sorted.cycle, ++cycles >= kMaxCyclesNamed);
  }
  if (cycles > 0 || result_.diagnostics.size() >= kMaxLoadFaults) return;
  const Operand& early = forward_.front();
  report(*early.user, early.position,
         cat("the nodes are not in topological order: ", quote(early.name), " is read before it is defined"))
      .severity = Severity::warning;
}

// The file's order has no cycle without the operands that point forward, so every cycle has one to cut.
void Scopes::cut_cycle(const std::vector<Node*>& cycle, bool cut_all) {
  const std::unordered_set<const Node*> members(cycle.begin(), cycle.end());
  for (const Operand& operand : forward_) {
    const bool is_inside = members.contains(operand.user->input(operand.index)->producer()) &&
                           members.contains(operand.user->anchor_in(cycle[0]->graph()));
    if (cut_all || is_inside) operand.user->set_input(operand.index, placeholder(operand.name));
  }
}

void Scopes::report_undefined(const Operand& operand) {
  if (!has_room()) return;
  std::string message = operand.user->is(Op::Return) ? cat("the output ", quote(operand.name), " is never produced")
                                                     : cat("undefined value ", quote(operand.name),
                                                           ": no node, input or initializer defines it");
  if (result_.diagnostics.size() < kMaxFaultsWithHints)
    message += hint_for_undefined(root_, *operand.user, operand.name);
  report(*operand.user, operand.position, std::move(message));
}

void Scopes::report_clash(const Clash& clash) {
  if (!has_room()) return;
  const Value& second = *clash.second;
  const bool is_outer = &clash.first->graph() != &second.graph();
  const Node* place = second.producer() ? second.producer() : second.graph().owner();
  Diagnostic& diagnostic =
      report(place ? *place : root_.return_node(), clash.position,
             cat("the value ", quote(second.name), " is defined twice: by ", definer_of(*clash.first),
                 is_outer ? " in an enclosing graph" : "", " and by ", definer_of(second)));
  if (!place) diagnostic.path = root_.function() ? cat("function ", quote(to_string(root_.function()->name))) : "";
}

bool Scopes::has_room() {
  if (result_.diagnostics.size() == kMaxLoadFaults) {
    result_.diagnostics.push_back(diagnose(root_.model(), "there are more faults than are listed here"));
  }
  return result_.diagnostics.size() < kMaxLoadFaults;
}

Diagnostic& Scopes::report(const Node& node, SourcePosition position, std::string message) {
  const Model& model = root_.model();
  Diagnostic diagnostic = diagnose(model, std::move(message));
  diagnostic.path = path_of(node);
  if (position.line > 0 && model.source_text) {
    point_at(diagnostic, *model.source_text, position);
  } else if (!node.is(Op::Return)) {
    diagnostic.excerpt = print_node(node);
  }
  return result_.diagnostics.emplace_back(std::move(diagnostic));
}

}  // namespace onnxc::core
