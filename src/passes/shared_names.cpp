#include "passes/shared_names.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/model.h"
#include "ir/walk.h"
#include "rewrite/failing_bodies.h"
#include "shape/algebra.h"
#include "support/disjoint_sets.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::set<std::string> repeated_names(const Graph& graph) {
  std::set<std::string> names, repeated;
  for (const Value* input : graph.true_inputs()) {
    const Type* type = input->declared_type();
    for (size_t axis = 0; type && type->dims && axis < type->dims->size(); ++axis) {
      if (const Dim& dim = (*type->dims)[axis]; has_name(dim) && !names.insert(*dim.name).second)
        repeated.insert(*dim.name);
    }
  }
  return repeated;
}

// The named sizes of the inputs, and a name for each that only those share which the graph ties to it.
class SizeNames {
 public:
  SizeNames(Graph& graph, const Facts& facts, const std::set<std::string>& repeated, bool renames_first) {
    // The inputs come first. A later symbol with such a name is what control flow makes of two of their sizes.
    const Values values = values_defined_under(graph);
    for (const Value* value : values) {
      for (const Expr dim : facts.of(value).shape.value_or(Shape())) {
        const Atom* symbol = as_atom(dim, AtomKind::symbol);
        if (!symbol || symbol->name.empty() || ((symbol->traits & kDerived) != 0 && !repeated.contains(symbol->name)))
          continue;
        if (places_.emplace(symbol, symbols_.size()).second) symbols_.push_back(symbol);
      }
    }
    DisjointSets tied(symbols_.size());
    for (const Value* value : values) {
      for (const Expr dim : facts.of(value).shape.value_or(Shape())) {
        const std::vector<int> met = places_in(dim);
        for (const int place : met) tied.join(place, met.front());
      }
    }
    std::map<std::string, std::vector<int>> groups;
    for (int place = 0; place < std::ssize(symbols_); ++place) {
      std::vector<int>& known = groups[symbols_[place]->name];
      const auto number = std::ranges::find(known, tied.find(place)) - known.begin();
      if (number == std::ssize(known)) known.push_back(tied.find(place));
      // A runtime that infers sizes itself refuses a name that it cannot derive, unless it has the prefix by which
      // exporters mark an unknown size.
      new_names_.push_back(number == 0 ? "" : cat("unk__", symbols_[place]->name, '_', number + 1));
    }
    for (int place = 0; renames_first && place < std::ssize(symbols_); ++place) {
      const std::string& name = symbols_[place]->name;
      if (new_names_[place].empty() && groups[name].size() > 1) new_names_[place] = cat("unk__", name, "_1");
    }
    for (std::string& name : new_names_) {
      while (!name.empty() && groups.contains(name)) name += '_';
    }
  }

  // Returns whether any size got a new name. If not, the declaration is left alone.
  bool rename(DeclarationPtr& declared, const Fact& fact) const {
    if (!fact.is_tensor() || !fact.shape || fact.elem == ElemType::undefined) return false;
    const auto is_renamed = [&](Expr dim) {
      const std::vector<int> met = places_in(dim);
      return !met.empty() && !new_names_[met.front()].empty();
    };
    if (std::ranges::none_of(*fact.shape, is_renamed)) return false;
    Type type = declared && declared->type && declared->type->dims ? *declared->type : to_type(fact);
    bool renamed = false;
    for (size_t axis = 0; type.dims->size() == fact.shape->size() && axis < fact.shape->size(); ++axis) {
      const std::vector<int> met = places_in((*fact.shape)[axis]);
      Dim& dim = (*type.dims)[axis];
      if (met.empty() || new_names_[met.front()].empty() || dim.size) continue;
      // Sizes of different names may well be 1 and another number, and then neither name is that of their broadcast.
      const auto is_namesake = [&](int place) { return symbols_[place]->name == symbols_[met.front()]->name; };
      dim.name = std::ranges::all_of(met, is_namesake) ? std::optional(new_names_[met.front()]) : std::nullopt;
      renamed = true;
    }
    if (renamed) declared = declare(std::move(type), declared);
    return renamed;
  }

 private:
  // The inputs' sizes that `dim` is, or is the broadcast of.
  std::vector<int> places_in(Expr dim) const {
    if (dim.is_constant()) return {};
    const Atom* broadcast = as_atom(dim, AtomKind::broadcast);
    std::vector<int> places;
    for (const Expr operand : broadcast ? broadcast->operands : std::vector{dim}) {
      const auto found = places_.find(as_atom(operand, AtomKind::symbol));
      if (found == places_.end()) return {};  // It may take this operand's size, which no name stands for.
      places.push_back(found->second);
    }
    return places;
  }

  std::vector<const Atom*> symbols_;
  std::map<const Atom*, int> places_;
  std::vector<std::string> new_names_;  // Empty where the name stays.
};

// For Casts around a float16 node, or for the body of a function. Such values get the names of the inputs' sizes,
// whichever input they come from.
bool runtime_adds_values(const Graph& main, const Facts& facts, const Target& target) {
  bool adds = false;
  for_each_node(main, [&](const Node& node) {
    const ElemType type = facts.of(node.input(0)).elem;
    adds |= type == ElemType::float16 ||
            (!node.is(Op::Other) && target.primary().support(node.op(), node.opset(), type) == Support::expanded);
  });
  return adds;
}

}  // namespace

void separate_shared_names(FactCache& cache, const Target& target) {
  Graph& main = cache.model().graph();
  const std::set<std::string> repeated = repeated_names(main);
  if (repeated.empty()) return;
  // A declaration would show ONNX's inference the failure behind which these lie.
  const FrozenNodes frozen = nodes_behind_failures(cache);
  const Facts& facts = cache.current();
  const SizeNames names(main, facts, repeated, runtime_adds_values(main, facts, target));
  for_each_graph(main, [&](Graph& graph) {
    if (graph.owner() && frozen.contains(*graph.owner())) return;
    for (Value* input : graph.owner() ? graph.true_inputs() : Values()) names.rename(input->declared, facts.of(input));
    for (int i = 0; graph.owner() && i < graph.output_count(); ++i) {
      Value* result = graph.output(i);
      if (names.rename(graph.port(i).declared, facts.of(result)) && result->producer() && &result->graph() == &graph)
        result->declared = nullptr;  // The port says it all.
    }
    const std::set<const Value*> returned(graph.outputs().begin(), graph.outputs().end());
    for (const Node& node : graph.nodes()) {
      for (Value* output : node.outputs()) {
        if (output && !frozen.contains(node) && !returned.contains(output))
          names.rename(output->declared, facts.of(output));
      }
    }
  });
}

}  // namespace onnxc::core
