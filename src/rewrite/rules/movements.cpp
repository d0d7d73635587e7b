// Chains of reshapes and Transposes, as one Transpose with as few reshapes as possible.
#include <algorithm>
#include <utility>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"
#include "support/hash.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxMovementChain = 7;

// A tensor's elements as a mixed-radix number, and the order into which a chain of Transposes puts its digits.
class Digits {
 public:
  explicit Digits(const Shape& source) {
    for (const Expr& dim : source) {
      if (dim != 1) sizes_.push_back(dim);
    }
    before_ = after_ = iota(std::ssize(sizes_));
  }

  bool transpose(const Shape& shape, const Ints& permutation) {
    const std::optional<std::vector<Ints>> axes = group(after_, shape);
    if (!axes) return false;
    after_.clear();
    for (const int64_t axis : permutation) after_.insert(after_.end(), (*axes)[axis].begin(), (*axes)[axis].end());
    return true;
  }

  bool is_identity() const { return before_ == after_; }
  // The permutation that does the same to `shape`, taken as the source's or as the result's, if whole axes move.
  std::optional<Ints> order_of_source_axes(const Shape& shape) { return order_in(after_, group(before_, shape)); }
  std::optional<Ints> order_of_result_axes(const Shape& shape) { return order_in(before_, group(after_, shape)); }

  // The source's shape with the fewest axes that move whole.
  Shape coarsest_source() const {
    Shape shape;
    for (size_t i = 0; i < before_.size(); ++i) {
      const auto place = std::find(after_.begin(), after_.end(), before_[i]);
      if (i == 0 || place == after_.begin() || place[-1] != before_[i - 1]) shape.emplace_back(1);
      shape.back() = shape.back() * sizes_[before_[i]];
    }
    return shape;
  }

 private:
  // The digits of `order`, one of our two lists, that make up each axis; splits those that straddle two.
  std::optional<std::vector<Ints>> group(const Ints& order, const Shape& shape) {
    std::vector<Ints> axes;
    size_t next = 0;
    for (Expr rest : shape) {
      axes.emplace_back();
      for (; rest != 1; ++next) {
        if (next == order.size() || rest == 0 || sizes_[order[next]] == 0) return std::nullopt;
        const int64_t digit = order[next];
        if (const std::optional<Expr> outer = exact_div(rest, sizes_[digit])) {
          rest = *outer;
        } else if (const std::optional<Expr> inner = exact_div(sizes_[digit], rest)) {
          sizes_[digit] = std::exchange(rest, 1);
          for (Ints* list : {&before_, &after_})
            list->insert(std::find(list->begin(), list->end(), digit) + 1, std::ssize(sizes_));
          sizes_.push_back(*inner);
        } else {
          return std::nullopt;
        }
        axes.back().push_back(digit);
      }
    }
    return next == order.size() ? std::optional(axes) : std::nullopt;
  }

  // Axes of size 1 have no digits, and come first.
  static std::optional<Ints> order_in(const Ints& digits, const std::optional<std::vector<Ints>>& axes) {
    if (!axes) return std::nullopt;
    Ints places;
    for (const Ints& axis : *axes) {
      const auto found = std::search(digits.begin(), digits.end(), axis.begin(), axis.end());
      if (!axis.empty() && found == digits.end()) return std::nullopt;
      places.push_back(axis.empty() ? -1 : found - digits.begin());
    }
    Ints order = iota(std::ssize(places));
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return places[a] < places[b]; });
    return order;
  }

  Exprs sizes_;
  Ints before_, after_;
};

Shape in_order(const Shape& shape, const Ints& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

// `order` starts with the axes of size 1; puts them where `wanted` has its own.
Ints with_units_placed(const Ints& order, const Shape& shape, const Shape& wanted) {
  const auto units = std::count(shape.begin(), shape.end(), Expr(1));
  if (shape.size() != wanted.size() || units != std::count(wanted.begin(), wanted.end(), Expr(1))) return order;
  Ints placed;
  auto unit = order.begin(), other = order.begin() + units;
  for (const Expr& dim : wanted) placed.push_back(dim == 1 ? *unit++ : *other++);
  return placed;
}

struct Movement {
  Reshaping first;
  Ints permutation;  // Empty for no Transpose.
  Reshaping last;
  int nodes() const {
    return (first.op != Op::Identity ? 1 : 0) + (permutation.empty() ? 0 : 1) + (last.op != Op::Identity ? 1 : 0);
  }
};

std::optional<Movement> plan_movement(const Rewriter& rw, Digits digits, const Shape& from, const Shape& to,
                                      int free_axis) {
  std::optional<Movement> best;
  const auto offer = [&](const Shape& shape, const Ints& permutation) {
    const auto first = plan_reshaping(rw, from, shape);
    const auto last = plan_reshaping(rw, permutation.empty() ? shape : in_order(shape, permutation), to, free_axis);
    if (!first || !last) return;
    const Movement movement{*first, permutation, *last};
    if (!best || movement.nodes() < best->nodes()) best = movement;
  };
  if (digits.is_identity()) {
    offer(from, {});
    return best;
  }
  for (const Shape& shape : {from, digits.coarsest_source()}) {
    if (const auto order = digits.order_of_source_axes(shape)) offer(shape, with_units_placed(*order, shape, to));
  }
  if (const auto unplaced = digits.order_of_result_axes(to)) {
    const Ints order = with_units_placed(*unplaced, to, from);
    Ints inverse(order.size());
    for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
    offer(in_order(to, order), inverse);
  }
  return best;
}

bool reshapes_or_transposes(Op op) { return op == Op::Transpose || is_reshape_like(op); }

// Reshape(Transpose(Reshape(x))) and longer chains -> a shorter one, with one Transpose at most
// Sound: reshapes keep the order of the elements, and both chains permute the digits of an element's position alike.
bool shorten_movements(Rewriter& rw, Node& root) {
  const auto& to = rw.shape(root.output());
  const Node* second = rw.sole_producer(root.input(0));
  if (!to || !second || !reshapes_or_transposes(second->op())) return false;
  std::vector<const Node*> chain;
  // The answer depends on nothing else, so a chain that repeats in each layer is turned down only once.
  uint64_t key = hash_of(*to, mix(rw.facts().epoch(), free_axis_of(rw, root)));
  for (const Node* node = &root; node && chain.size() < kMaxMovementChain; node = rw.sole_producer(node->input(0))) {
    const std::optional<Ints> permutation = permutation_behind(rw, node->output());
    if (!(is_reshape_like(node->op()) || permutation) || !rw.shape(node->input(0))) break;
    chain.push_back(node);
    key = hash_of(*rw.shape(node->input(0)), mix(key, static_cast<uint64_t>(node->op())));
    for (size_t i = 0; permutation && i < permutation->size(); ++i) key = mix(key, (*permutation)[i]);
  }
  if (rw.memo().find(key)) return false;
  for (; chain.size() >= 2; chain.pop_back()) {
    Value* source = chain.back()->input(0);
    Digits digits(*rw.shape(source));
    int transposes = 0;
    const bool followed = std::all_of(chain.rbegin(), chain.rend(), [&](const Node* node) {
      if (!node->is(Op::Transpose)) return true;
      ++transposes;
      return digits.transpose(*rw.shape(node->input(0)), *permutation_behind(rw, node->output()));
    });
    if (!followed || transposes == 0) continue;
    const auto plan = plan_movement(rw, digits, *rw.shape(source), *to, free_axis_of(rw, root));
    if (!plan || plan->nodes() >= std::ssize(chain) + (transposes > 1 ? 1 : 0)) continue;
    Value* value = emit_reshaping(rw, source, plan->first);
    if (!plan->permutation.empty()) value = rw.transpose(value, plan->permutation);
    return rw.replace(root, emit_reshaping(rw, value, plan->last));
  }
  rw.memo().note(key, root.output());
  return false;
}

}  // namespace

Rules rules_for_movements() {
  return {
      {"shorten-movements", "Merges a chain of reshapes and Transposes into one with a single Transpose",
       Exactness::bitwise, reshapes_or_transposes, shorten_movements},
  };
}

}  // namespace onnxc::core
