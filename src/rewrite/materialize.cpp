#include "rewrite/materialize.h"

#include <algorithm>

#include "ir/walk.h"
#include "rewrite/match.h"
#include "support/limits.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxConeNodes = 48;
constexpr size_t kMaxInputsTried = 32;
constexpr uint32_t kUsualCount = 16;

using Positions = SmallVector<uint8_t, 8>;  // Places in a list or a shape.

// A run of the wanted list, and where it comes from.
struct Piece {
  enum class Kind : uint8_t { constants, existing, unsqueezed, gathered, dims } kind = Kind::constants;
  Value* source = nullptr;
  Positions positions;  // In `source` or in its shape.
  size_t length = 0;
  int cost = 0;
};

enum class Reuse : uint8_t { any_part, whole_values, nothing };

bool is_consecutive(const Positions& positions) {
  return std::ranges::adjacent_find(positions, [](int a, int b) { return b != a + 1; }) == positions.end();
}

// The positions in `held` of as many of `wanted` as it has, from the first on; consecutive where there is a choice.
// Constants at the end of a run are left out, as they are free in the next piece.
Positions positions_in(const Exprs& held, std::span<const Expr> wanted) {
  static_assert(kMaxTrackedElements <= UINT8_MAX && kMaxRank <= UINT8_MAX);
  Positions positions;
  for (const Expr& element : wanted) {
    const size_t following = positions.empty() ? held.size() : positions.back() + 1;
    const auto found = following < held.size() && held[following] == element
                           ? held.begin() + static_cast<ptrdiff_t>(following)
                           : std::find(held.begin(), held.end(), element);
    if (found == held.end()) break;
    positions.push_back(static_cast<uint8_t>(found - held.begin()));
  }
  if (positions.size() == wanted.size()) return positions;
  while (!positions.empty() && wanted[positions.size() - 1].is_constant()) positions.pop_back();
  return positions;
}

class Materializer {
 public:
  Materializer(Rewriter& rw, Value* old, bool all_readers)
      : rw_(rw), old_(old), all_readers_(all_readers), scalar_(rw.rank(old) == 0) {
    const Values& inputs = rw.position().graph().root().inputs();
    tensors_.assign(inputs.begin(), inputs.begin() + static_cast<ptrdiff_t>(std::min(inputs.size(), kMaxInputsTried)));
    collect_cone();
  }

  Value* run(const Exprs& elements) {
    std::vector<Piece> best;
    int best_gain = 0;
    // Reusing a value costs nothing, but keeps alive what computes it, so plan with more and less of that.
    for (const Reuse reuse : {Reuse::any_part, Reuse::whole_values, Reuse::nothing}) {
      if (reuse != Reuse::any_part && cone_.size() < 2) break;
      std::vector<Piece> pieces = plan(elements, reuse);
      const int gain = pieces.empty() ? 0 : gain_of(pieces);
      if (gain <= best_gain) continue;
      best = std::move(pieces);
      best_gain = gain;
    }
    if (best.empty()) return nullptr;
    Values parts;
    std::span<const Expr> wanted = elements;
    for (const Piece& piece : best) {
      parts.push_back(emit(piece, wanted.first(piece.length)));
      wanted = wanted.subspan(piece.length);
    }
    return parts.size() == 1 ? parts.front() : rw_.concat(std::move(parts), 0);
  }

 private:
  // The shape arithmetic behind the old value, latest first, and the tensors whose shapes it reads.
  void collect_cone() {
    const auto add = [&](const Value* value) {
      Node* node = rw_.producer(value);
      if (!node || node->has_subgraphs() || !rw_.fact(value).elements || cone_.size() >= kMaxConeNodes) return;
      if (&node->graph() == &old_->graph() && std::find(cone_.begin(), cone_.end(), node) == cone_.end())
        cone_.push_back(node);
    };
    add(old_);
    for (size_t i = 0; i < cone_.size(); ++i) {
      const Node& node = *cone_[i];
      if (node.is(Op::Shape)) {
        if (std::ranges::find(tensors_, node.input(0)) == tensors_.end()) tensors_.push_back(node.input(0));
        reads_inner_tensor_ |= node.input(0)->producer() != nullptr;
        continue;
      }
      for (Value* input : node.inputs()) {
        add(input);
        if (input && is_usable(input)) lists_.push_back(input);
      }
    }
    std::sort(cone_.begin(), cone_.end(), [](const Node* a, const Node* b) { return b->comes_before(*a); });
  }

  bool is_usable(const Value* value) const {
    const Fact& fact = rw_.fact(value);
    return value != old_ && fact.elements && fact.elem == ElemType::int64 && fact.rank().value_or(2) <= 1 &&
           !value->is_constant();
  }

  Value* remembered_list(std::span<const Expr> wanted) const {
    const Expr length = std::ssize(wanted);
    Value* value = rw_.memo().find(elements_key(ElemType::int64, {&length, 1}, wanted));
    const bool holds =
        value && is_usable(value) && rw_.rank(value) == 1 && std::ranges::equal(*rw_.fact(value).elements, wanted);
    return holds && is_visible_at(*value, rw_.position()) ? value : nullptr;
  }

  // Shape takes a range of axes from opset 15.
  int cost_of_dims(const Value* tensor, const Positions& positions) const {
    const bool whole = static_cast<int>(positions.size()) == rw_.rank(tensor);
    return !scalar_ && is_consecutive(positions) && (whole || rw_.opset() >= 15) ? 1 : 2;
  }

  Piece best_piece(std::span<const Expr> wanted, Reuse reuse) const {
    Piece best;
    const auto offer = [&](Piece&& piece) {
      if (piece.length > best.length || (piece.length == best.length && piece.cost < best.cost))
        best = std::move(piece);
    };
    for (Value* tensor : tensors_) {
      const Fact& fact = rw_.fact(tensor);
      if (!fact.is_tensor() || !fact.shape) continue;
      const Positions positions = positions_in(*fact.shape, wanted);
      if (!positions.empty() && positions.size() >= best.length)
        offer({Piece::Kind::dims, tensor, positions, positions.size(), cost_of_dims(tensor, positions)});
    }
    for (Value* list : lists_) {
      if (reuse == Reuse::nothing && best.length > 0) break;
      const Fact& fact = rw_.fact(list);
      const Exprs& held = *fact.elements;
      const Positions positions = positions_in(held, wanted);
      if (positions.empty()) continue;
      if (fact.rank() == 1) {
        const bool whole = !scalar_ && positions.size() == held.size() && is_consecutive(positions);
        if (reuse == Reuse::whole_values && !scalar_ && !whole) {
          const bool leads = held.size() <= wanted.size() && std::equal(held.begin(), held.end(), wanted.begin());
          if (leads && !rw_.producer(list, Op::Concat)) offer({Piece::Kind::existing, list, {}, held.size(), 0});
          continue;
        }
        offer(
            {whole ? Piece::Kind::existing : Piece::Kind::gathered, list, positions, positions.size(), whole ? 0 : 1});
      } else {
        offer({scalar_ ? Piece::Kind::existing : Piece::Kind::unsqueezed, list, {}, 1, scalar_ ? 0 : 1});
      }
    }
    for (size_t length = wanted.size();
         reuse == Reuse::any_part && !scalar_ && length >= std::max<size_t>(best.length, 1); --length) {
      if (Value* list = remembered_list(wanted.first(length))) {
        offer({Piece::Kind::existing, list, {}, length, 0});
      }
    }
    return best;
  }

  // Empty if some element cannot be had.
  std::vector<Piece> plan(std::span<const Expr> wanted, Reuse reuse) const {
    Piece whole = best_piece(wanted, reuse);
    if (whole.length == wanted.size() && whole.cost <= 1) return {std::move(whole)};
    std::vector<Piece> pieces;
    while (!wanted.empty()) {
      Piece piece;
      while (piece.length < wanted.size() && wanted[piece.length].is_constant()) ++piece.length;
      if (piece.length == 0) piece = pieces.empty() ? whole : best_piece(wanted, reuse);
      if (piece.length == 0) return {};
      wanted = wanted.subspan(piece.length);
      pieces.push_back(std::move(piece));
    }
    return pieces;
  }

  // Twice the nodes saved, plus one for no longer reading the shape of a computed tensor.
  int gain_of(const std::vector<Piece>& pieces) {
    losses_.clear();
    const auto lost = [&](const Value* value) -> int& {
      const auto found = std::ranges::find(losses_, value, &Loss::value);
      return (found != losses_.end() ? *found : losses_.emplace_back({value, 0})).readers;
    };
    lost(old_) = all_readers_ ? old_->use_count() : 1;
    int born = pieces.size() > 1 ? 1 : 0;
    bool reads_only_inputs = true;
    for (const Piece& piece : pieces) {
      born += piece.cost;
      if (!piece.source) continue;
      --lost(piece.source);
      reads_only_inputs &= !piece.source->producer();
    }
    int died = 0;
    for (const Node* node : cone_) {
      const auto is_dead = [&](const Value* output) { return !output || lost(output) == output->use_count(); };
      if (!std::all_of(node->outputs().begin(), node->outputs().end(), is_dead)) continue;
      ++died;
      for (const Value* input : node->inputs()) {
        if (input && input->producer()) ++lost(input);
      }
    }
    return 2 * (died - born) + (reads_inner_tensor_ && reads_only_inputs ? 1 : 0);
  }

  Value* emit(const Piece& piece, std::span<const Expr> wanted) {
    const auto constant = [&](const Ints& numbers) { return scalar_ ? rw_.int64(numbers.front()) : rw_.ints(numbers); };
    const auto positions = [&] { return constant(Ints(piece.positions.begin(), piece.positions.end())); };
    switch (piece.kind) {
      case Piece::Kind::constants:
        return constant(*constants_of(Exprs(wanted.begin(), wanted.end())));
      case Piece::Kind::existing:
        return piece.source;
      case Piece::Kind::unsqueezed:
        return rw_.unsqueeze(piece.source, {0});
      case Piece::Kind::gathered:
        return rw_.gather(piece.source, positions(), 0);
      case Piece::Kind::dims:
        break;
    }
    if (piece.cost == 2) return rw_.gather(rw_.emit(Op::Shape, {piece.source}), positions(), 0);
    Attributes range;
    const int start = piece.positions.front(), end = start + static_cast<int>(piece.length);
    if (start > 0) range.emplace_back("start", start);
    if (end < rw_.rank(piece.source)) range.emplace_back("end", end);
    return rw_.emit(Op::Shape, {piece.source}, std::move(range));
  }

  Rewriter& rw_;
  Value* old_;
  bool all_readers_, scalar_;
  bool reads_inner_tensor_ = false;
  SmallVector<Node*, kUsualCount> cone_;
  SmallVector<Value*, kUsualCount> tensors_, lists_;
  struct Loss {
    const Value* value;
    int readers;
  };
  SmallVector<Loss, kUsualCount> losses_;
};

}  // namespace

uint64_t elements_key(ElemType type, std::span<const Expr> shape, std::span<const Expr> elements) {
  return hash_of(elements, hash_of(shape, static_cast<uint64_t>(type)));
}

Value* materialize_if_cheaper(Rewriter& rw, const Exprs& elements, Value* old, bool all_readers) {
  if (elements.empty() || !rw.producer(old) || (!all_readers && old->use_count() > 1)) return nullptr;
  return Materializer(rw, old, all_readers).run(elements);
}

}  // namespace onnxc::core
