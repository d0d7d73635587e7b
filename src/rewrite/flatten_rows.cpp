// Sound: each node of a region computes a row of its result from the same row of its operands, and reshapes keep the
// order of rows. Every value that leaves the region gets its own shape back.
#include "rewrite/flatten_rows.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/walk.h"
#include "ops/traits.h"
#include "rewrite/failing_bodies.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/row_regions.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A Reshape is cheap but not free, and hides the tensor's axes from whoever reads the model.
constexpr int kProductsPerAddedReshape = 4;
constexpr int kNodesPerComputedTarget = 3;
// A Gemm saves one pass over the result, which matters only beside short dot products. Wider layers stay MatMuls, as
// those are what tools that quantize weights look for.
constexpr int64_t kWideRow = 64;

using Replacements = std::vector<std::pair<Value*, Value*>>;

class Flattening {
 public:
  Flattening(const RowRegion& region, const Facts& facts, bool has_allowzero)
      : region_(region), facts_(facts), has_allowzero_(has_allowzero), emitter_(*region.front().node) {
    for (const RowNode& member : region) row_inputs_[member.node] = &member.row_inputs;
  }

  // Plans every exit, and says whether the graph would get smaller.
  bool pays() {
    int products = 0, reshapes = 0;
    std::unordered_set<const Value*> entered;
    for (const auto& [node, inputs] : region_) {
      products += becomes_gemm(*node) ? 1 : 0;
      reshapes -= is_reshape_like(node->op()) ? 1 : 0;
      for (const int i : inputs) {
        Value* input = node->input(i);
        if (is_member(input->producer()) || !entered.insert(input).second) continue;
        reshapes += shape_of(input).size() == 2 || input->constant() || is_private_reshape(*input) ? 0 : 1;
        if (witnesses_.size() < kMaxReadersScanned) witnesses_.push_back(input);
      }
      for (Value* output : node->outputs()) {
        if (!plan_exits(*output, reshapes)) return false;
      }
    }
    return products - reshapes > kNodesPerComputedTarget * std::ssize(computed_) &&
           products >= kProductsPerAddedReshape * reshapes;
  }

  // Of the narrowest rows that the region multiplies by weights.
  int64_t width() const {
    int64_t narrowest = INT64_MAX;
    for (const auto& [node, inputs] : region_) {
      if (node->is(Op::MatMul)) narrowest = std::min(narrowest, *shape_of(node->input(0)).back().constant());
    }
    return narrowest;
  }

  // Adds to `replacements` what must take over from each value that leaves the region.
  void apply(Replacements& replacements) {
    auto exit = exits_.begin();
    for (const auto& [node, inputs] : region_) {
      emitter_.set_position(*node);
      const Values results = flat_copy(*node, inputs);
      for (int i = 0; i < node->output_count(); ++i) flat_[node->output(i)] = results[i];
      for (; exit != exits_.end() && exit->source->producer() == node; ++exit)
        replacements.emplace_back(exit->replaced, leave(*exit));
    }
  }

 private:
  // `replaced` is the value itself for the readers outside the region, or the result of a reshape that reads it.
  struct Exit {
    Value *source, *replaced;
    std::optional<Ints> constant;
    size_t computed = 0;
  };
  // The first `kept` dimensions of `witness`, and then `rest`.
  struct ComputedTarget {
    Shape shape;
    Value* witness;
    int64_t kept;
    Ints rest;
    Value* emitted = nullptr;
  };

  const Shape& shape_of(const Value* value) const { return *facts_.of(value).shape; }
  bool is_member(const Node* node) const { return row_inputs_.contains(node); }
  bool reads_rows(const Use& use) const {
    const auto found = row_inputs_.find(&use.user());
    return found != row_inputs_.end() && std::count(found->second->begin(), found->second->end(), use.index()) > 0;
  }

  bool is_private_reshape(const Value& value) const {
    if (!value.producer() || !is_reshape_like(value.producer()->op())) return false;
    for (const Use& use : value.uses()) {
      if (!reads_rows(use)) return false;
    }
    return true;
  }

  bool becomes_gemm(const Node& add) const {
    if (!add.is(Op::Add) || shape_of(add.output()).size() == 2 || !is_computable_float(facts_.of(add.output()).elem))
      return false;
    return std::any_of(add.inputs().begin(), add.inputs().end(), [&](const Value* input) {
      const Node* product = input->producer_if(Op::MatMul);
      return product && is_member(product) && input->use_count() == 1 && shape_of(input) == shape_of(add.output()) &&
             !product->input(1)->producer_if(Op::DequantizeLinear);
    });
  }

  bool plan_exits(Value& value, int& reshapes) {
    bool has_other_readers = false;
    for (const Use& use : value.uses()) {
      const Node& reader = use.user();
      if (reads_rows(use)) continue;
      const bool only_reshapes = is_reshape_like(reader.op()) && use.index() == 0 &&
                                 &reader.graph() == &value.graph() && reader.output() &&
                                 facts_.of(reader.output()).shape;
      has_other_readers |= !only_reshapes || shape_of(&value).size() == 2 || !plan_exit(value, *reader.output());
    }
    reshapes += has_other_readers && shape_of(&value).size() > 2 ? 1 : 0;
    return !has_other_readers || plan_exit(value, value);
  }

  bool plan_exit(Value& source, Value& replaced) {
    const Shape& to = shape_of(&replaced);
    const std::optional<Ints> constant = constant_target(std::nullopt, to);
    if (constant || (&source == &replaced && to.size() == 2)) {
      exits_.push_back({&source, &replaced, constant});
      return true;
    }
    const size_t index = std::find_if(computed_.begin(), computed_.end(),
                                      [&](const ComputedTarget& known) { return known.shape == to; }) -
                         computed_.begin();
    if (index == computed_.size() && !plan_computed_target(to)) return false;
    exits_.push_back({&source, &replaced, std::nullopt, index});
    return true;
  }

  bool plan_computed_target(const Shape& to) {
    const auto rest =
        std::find_if(to.rbegin(), to.rend(), [](Expr dim) { return dim.constant().value_or(0) < 1; }).base();
    if (computed_.size() >= kMaxReadersScanned || (!has_allowzero_ && !std::all_of(to.begin(), rest, is_positive)))
      return false;
    for (Value* witness : witnesses_) {
      const Shape& shape = shape_of(witness);
      if (std::ssize(shape) < rest - to.begin() || !std::equal(to.begin(), rest, shape.begin())) continue;
      computed_.push_back({to, witness, rest - to.begin(), *constants_of(Shape(rest, to.end()))});
      return true;
    }
    return false;
  }

  Value* flat_form_of(Value* value) {
    Value*& flat = flat_[value];
    if (flat) return flat;
    const int64_t width = *shape_of(value).back().constant();
    if (shape_of(value).size() == 2) return flat = value;
    return flat = emitter_.reshape(is_private_reshape(*value) ? value->producer()->input(0) : value, {-1, width});
  }

  Values flat_copy(const Node& node, const std::vector<int>& row_inputs) {
    Values inputs = node.inputs();
    for (Value*& input : inputs) {
      const Tensor shared = is_broadcasting(node.op()) ? input->constant() : Tensor();
      if (shared && shared.rank() > 1 && shared.size() == shared.dims().back())
        input = emitter_.constant(shared.reshaped({shared.size()}));
    }
    for (const int i : row_inputs) inputs[i] = flat_form_of(node.input(i));
    if (is_reshape_like(node.op())) return {inputs.front()};
    Node& copy = is_reduction(node.op())
                     ? *emitter_.reduce(node.op(), inputs.front(), {emitter_.opset() < 11 ? 1 : -1}, true)->producer()
                     : emitter_.node(node.op(), std::move(inputs), node.output_count(), node.attributes());
    if (node.is(Op::Other)) copy.set_op(node.op_name());
    if (int_attribute(node, "axis") > 0) copy.set_attribute({"axis", 1});
    copy.name = node.name;
    copy.extras = node.extras;
    return copy.outputs();
  }

  Value* leave(const Exit& exit) {
    Value* result = flat_[exit.source];
    if (exit.replaced != exit.source || shape_of(exit.source).size() != 2) {
      result = exit.constant ? emitter_.reshape(result, *exit.constant) : reshape_to(result, computed_[exit.computed]);
    }
    if (result->name.empty()) result->name = exit.replaced->name;
    return result;
  }

  Value* reshape_to(Value* flat, ComputedTarget& target) {
    if (!target.emitted) {
      Value* leading = emitter_.gather(emitter_.emit(Op::Shape, {target.witness}), emitter_.ints(iota(target.kept)), 0);
      target.emitted = emitter_.concat({leading, emitter_.ints(target.rest)}, 0);
    }
    const bool may_be_empty = !std::all_of(target.shape.begin(), target.shape.end(), is_positive);
    return emitter_.emit(Op::Reshape, {flat, target.emitted},
                         may_be_empty ? Attributes{{"allowzero", 1}} : Attributes());
  }

  const RowRegion& region_;
  const Facts& facts_;
  bool has_allowzero_;
  Emitter emitter_;
  std::unordered_map<const Node*, const std::vector<int>*> row_inputs_;
  Values witnesses_;  // Tensors that enter the region, whose shapes give the leading axes back.
  std::vector<Exit> exits_;
  std::vector<ComputedTarget> computed_;
  std::unordered_map<const Value*, Value*> flat_;
};

// A test that needs no shapes, so that most models are not inferred for nothing.
bool may_become_gemm(const Node& node) {
  const Node* reader = node.is(Op::MatMul) && node.output() ? node.output()->only_user() : nullptr;
  return reader && reader->is(Op::Add) && node.input(1) && !node.input(1)->producer();
}

}  // namespace

bool flatten_rows(FactCache& cache, Journal& journal) {
  if (!journal.is_enabled(kFlattenRows) || !journal.is_enabled("fuse-gemm") || journal.options().exact) return false;
  const Model& model = cache.model();
  bool has_products = false;
  for_each_node(model.graph(), [&](const Node& node) { has_products |= may_become_gemm(node); });
  if (!has_products) return false;
  const FrozenNodes frozen = nodes_behind_failures(cache);
  const Facts& facts = cache.current();
  if (!facts.contradictions().empty()) return false;
  // Readers are switched over last, as the facts are those of the old values.
  Replacements replacements;
  const bool has_allowzero = model.graph().opset() >= 14;
  for_each_graph(model.graph(), [&](const Graph& graph) {
    for (const RowRegion& region : find_row_regions(graph, facts)) {
      Flattening flattening(region, facts, has_allowzero);
      if (journal.is_exhausted() || frozen.contains(*region.front().node) || !flattening.pays()) continue;
      const ElemType type = facts.of(region.front().node->output()).elem;
      if (is_float(type) && !runs(journal.target().support(Op::Gemm, graph.opset(), type))) continue;
      const int64_t width = flattening.width();
      if (!journal.chooses(kFlattenRows, cat("width ", width), width < kWideRow ? Gain::likely : Gain::possible))
        continue;
      flattening.apply(replacements);
      journal.fired(kFlattenRows, *region.front().node);
    }
  });
  std::unordered_map<const Value*, Value*> successors;
  for (auto [old, replacement] : replacements) {
    while (successors.contains(replacement)) replacement = successors[replacement];
    old->replace_uses_with(successors[old] = replacement);
  }
  return !replacements.empty();
}

}  // namespace onnxc::core
