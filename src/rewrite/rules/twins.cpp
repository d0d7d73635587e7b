// Neighbouring parts of a Split that go through the same operators, as queries and keys go through a rotation.
#include <algorithm>

#include "ir/walk.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxTwinValues = 24;

// The longest run of work that two parts have in common, and that ends in one value for each.
class Twins {
 public:
  Twins(const Rewriter& rw, Node& split, int axis, int part)
      : rw_(rw), split_(split), axis_(axis), rank_(*rw.rank(split.input(0))) {
    values_.emplace_back(split.output(part), split.output(part + 1));
    for (size_t i = 0; i < values_.size() && values_.size() < kMaxTwinValues; ++i) {
      const auto [left, right] = values_[i];
      if (left->use_count() != right->use_count() || left->use_count() > 4) break;
      for (const Use& mine : left->uses()) {
        for (const Use& theirs : right->uses()) try_pair(mine.user(), theirs.user());
      }
    }
  }

  size_t shared_nodes() const { return closed_nodes_; }
  std::pair<Value*, Value*> results() const { return results_; }

  // Repeats the work on `joined`, which stands for both parts.
  Value* emit(Rewriter& rw, Value* joined) const {
    std::unordered_map<const Value*, Value*> copies{{values_.front().first, joined}};
    for (const Node* node : std::span(nodes_).first(closed_nodes_)) {
      Values inputs = node->inputs();
      for (Value*& input : inputs) input = copies.contains(input) ? copies[input] : input;
      const Node& copy = rw.rebuild(*node, std::move(inputs));
      for (int i = 0; i < node->output_count(); ++i) copies[node->output(i)] = copy.output(i);
    }
    return copies[results_.first];
  }

 private:
  const Value* twin_of(const Value* left) const {
    const auto found =
        std::find_if(values_.begin(), values_.end(), [&](const auto& pair) { return pair.first == left; });
    return found == values_.end() ? nullptr : found->second;
  }

  // An operand that both sides share must be the same for every position on the axis.
  bool suits_both(const Node& node, Value* operand) const {
    if (!operand || !is_visible_at(*operand, split_) || node.is(Op::Concat)) return false;
    const int rank = rw_.rank(operand).value_or(rank_ + 1);
    return node.is(Op::Split) || rank < rank_ - axis_ ||
           (rank <= rank_ && constant_dim(rw_, operand, axis_ - rank_) == 1);
  }

  bool are_alike(const Node& left, const Node& right) const {
    if (left.op() != right.op() || &left.graph() != &split_.graph() || &right.graph() != &split_.graph()) return false;
    const bool cuts = left.is(Op::Split) || left.is(Op::Concat);
    if (!cuts && !is_unary_elementwise(left.op()) && !is_broadcasting(left.op())) return false;
    if (!Rewriter::is_well_formed(left) || !Rewriter::is_well_formed(right)) return false;
    if (cuts && normalize_axis(int_attribute(left, "axis"), rank_).value_or(axis_) == axis_) return false;
    if (left.input_count() != right.input_count() || left.output_count() != right.output_count()) return false;
    for (int i = 0; i < left.input_count(); ++i) {
      const Value* twin = twin_of(left.input(i));
      if (twin ? twin != right.input(i) : left.input(i) != right.input(i) || !suits_both(left, left.input(i)))
        return false;
    }
    const auto same = [](const Attribute& a, const Attribute& b) { return a.name == b.name && same_value(a, b); };
    const auto is_whole = [](const Node& node) {
      return std::count(node.outputs().begin(), node.outputs().end(), nullptr) == 0;
    };
    return std::equal(left.attributes().begin(), left.attributes().end(), right.attributes().begin(),
                      right.attributes().end(), same) &&
           is_whole(left) && is_whole(right);
  }

  void try_pair(const Node& left, const Node& right) {
    if (!are_alike(left, right) || twin_of(left.output())) return;
    nodes_.push_back(&left);
    for (int i = 0; i < left.output_count(); ++i) values_.emplace_back(left.output(i), right.output(i));
    int unpaired_uses = 0;
    for (const auto& [mine, theirs] : std::span(values_).first(values_.size() - 1))
      unpaired_uses += mine->use_count() + theirs->use_count();
    for (const Node* node : nodes_) {
      for (const Value* input : node->inputs()) unpaired_uses -= twin_of(input) ? 2 : 0;
    }
    // Runtimes lack Split for some types that a Cast or a comparison may give.
    keeps_type_ &= !left.is(Op::Cast) && (left.is(Op::Split) || left.is(Op::Concat) || returns_operand_type(left));
    if (unpaired_uses != 0 || !keeps_type_) return;
    closed_nodes_ = nodes_.size();
    results_ = values_.back();
  }

  static bool returns_operand_type(const Node& node) {
    const Schema& schema = *schema_of(node);
    return schema.output(0)->constraint == schema.input(0)->constraint;
  }

  const Rewriter& rw_;
  Node& split_;
  int axis_, rank_;
  std::vector<std::pair<Value*, Value*>> values_;
  std::vector<const Node*> nodes_;  // Of the first part, in an order in which they can run.
  bool keeps_type_ = true;
  size_t closed_nodes_ = 0;
  std::pair<Value*, Value*> results_;
};

// f(a), f(b) for neighbouring parts a and b of a Split -> Split(f(a and b together))
// Sound: f treats each position on the split axis by itself, and all of them alike.
bool merge_twin_branches(Rewriter& rw, Node& split) {
  const std::optional<int> axis = split.output_count() <= 8 ? axis_of(rw, split) : std::nullopt;
  const std::optional<Ints> sizes = axis ? sizes_along(rw, split.outputs(), *axis) : std::nullopt;
  if (!sizes || rw.opset() < 8) return false;
  for (int part = 0; part + 1 < split.output_count(); ++part) {
    const Twins twins(rw, split, *axis, part);
    // With other parts beside them the two are copied once more, which a few operators do not repay.
    const bool alone = split.output_count() == 2;
    if (twins.shared_nodes() < (alone ? 1 : 4)) continue;
    Ints joined_sizes = *sizes;
    joined_sizes[part] += joined_sizes[part + 1];
    joined_sizes.erase(joined_sizes.begin() + part + 1);
    const Values parts = alone ? Values{split.input(0)} : rw.split(split.input(0), *axis, joined_sizes);
    const Values halves = rw.split(twins.emit(rw, parts[part]), *axis, {(*sizes)[part], (*sizes)[part + 1]});
    rw.replace(twins.results().first, halves[0]);
    rw.replace(twins.results().second, halves[1]);
    for (int i = 0; i < split.output_count(); ++i) {
      if (i < part || i > part + 1) rw.replace(split.output(i), parts[i < part ? i : i - 1]);
    }
    return true;
  }
  return false;
}

}  // namespace

Rules rules_for_twins() {
  return {
      {"merge-twin-branches",
       "Does once, before a Split, what two of its parts both go through",
       Exactness::rounding,
       {Op::Split},
       merge_twin_branches,
       Stage::finish},
  };
}

}  // namespace onnxc::core
