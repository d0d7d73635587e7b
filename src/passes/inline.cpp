// The inliner works from the outside in: it copies a body to where its call stood and carries on at the first copied
// node. So a nested call is met with its attributes and omitted inputs already settled.
#include "passes/inline.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "format/metadata.h"
#include "ir/clone.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/schema.h"
#include "passes/call_graph.h"
#include "passes/opset/converter.h"
#include "support/limits.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using FunctionSet = std::unordered_set<const Function*>;

// What inlining makes of a graph.
struct InlinedSize {
  int64_t own = 0, copied = 0;  // Nodes; `copied` stops growing just past the limit.
  int nesting = 0;
  int64_t own_bytes = 0, copied_bytes = 0;  // See excess_bytes().
};
using InlinedSizes = std::unordered_map<const Function*, InlinedSize>;

// The memory that a copy of the node takes beyond that of an ordinary node. Tensors are shared, and cost nothing.
int64_t excess_bytes(const Node& node) {
  constexpr int64_t kOrdinaryBytes = 2048;
  size_t bytes = node.name.size() + node.extras.wire().size() + node.input_count() * sizeof(Use);
  for (const Value* output : node.outputs()) bytes += output ? sizeof(Value) + output->name.size() : sizeof(void*);
  for (const Attribute& attribute : node.attributes()) {
    bytes += sizeof attribute + attribute.name.size() + attribute.extras.wire().size() + attribute.string().size() +
             attribute.integers().size() * sizeof(int64_t) + attribute.reals().size() * sizeof(float) +
             attribute.tensors().size() * sizeof(Tensor);
    for (const std::string& text : attribute.strings()) bytes += sizeof(std::string) + text.size();
  }
  for (const Graph* body : node.subgraphs()) {
    bytes += (body->inputs().size() + body->initializers().size()) * sizeof(Value);
  }
  return std::max<int64_t>(static_cast<int64_t>(bytes) - kOrdinaryBytes, 0);
}

InlinedSize inlined_size(const Graph& graph, const InlinedSizes& selected) {
  InlinedSize size{graph.node_count()};
  for (const Node& node : graph.nodes()) {
    size.own_bytes += excess_bytes(node);
    if (const auto callee = selected.find(node.callee()); callee != selected.end()) {
      size.copied += callee->second.own + callee->second.copied;
      size.copied_bytes += callee->second.own_bytes + callee->second.copied_bytes;
      size.nesting = std::max(size.nesting, callee->second.nesting);
    }
    for (const Graph* body : node.subgraphs()) {
      const InlinedSize inner = inlined_size(*body, selected);
      size = {size.own + inner.own, size.copied + inner.copied, std::max(size.nesting, inner.nesting + 1),
              size.own_bytes + inner.own_bytes, size.copied_bytes + inner.copied_bytes};
    }
    size.copied = std::min(size.copied, kMaxInlinedNodes + 1);
    size.copied_bytes = std::min(size.copied_bytes, kMaxInlinedBytes + 1);
  }
  return size;
}

void require_within_limits(const Model& model, int64_t nodes, int64_t bytes) {
  if (nodes <= kMaxInlinedNodes && bytes <= kMaxInlinedBytes) return;
  const std::string limit = nodes > kMaxInlinedNodes ? cat(kMaxInlinedNodes, " nodes")
                                                     : cat(format_bytes(kMaxInlinedBytes), " in copies of large nodes");
  throw Error(diagnose(model, cat("inlining would expand the calls past the limit of ", limit)));
}

void require_bounded_result(const Model& model, const FunctionSet& selected) {
  InlinedSizes sizes;
  for (const Function* function : callees_first(model)) {
    if (selected.contains(function)) sizes[function] = inlined_size(*function->body, sizes);
  }
  int64_t copied = 0, copied_bytes = 0;
  for (const Graph* root : model.roots()) {
    if (selected.contains(root->function())) continue;
    const InlinedSize size = inlined_size(*root, sizes);
    copied += size.copied;
    copied_bytes += size.copied_bytes;
    require_within_limits(model, copied, copied_bytes);
    if (size.nesting > kMaxNesting)
      throw Error(diagnose(model, cat("inlining would nest subgraphs past the limit of ", kMaxNesting, " levels")));
  }
}

const Attribute* default_of(const Function& function, std::string_view name) {
  for (const Attribute& fallback : function.attribute_defaults) {
    if (fallback.name == name) return &fallback;
  }
  return nullptr;
}

// The copies are named after the call, like files in a folder.
std::string name_prefix(const Node& call, const Function& callee) {
  constexpr size_t kLongest = 200;
  std::string_view stem = call.name;
  for (const Value* output : call.outputs()) {
    if (stem.empty() && output) stem = output->name;
  }
  return cat(stem.empty() || stem.size() > kLongest ? callee.name.name : stem, '/');
}

void add_prefix(std::string& name, const std::string& prefix) {
  if (!name.empty()) name.replace(0, name.front() == '/' ? 1 : 0, prefix);
}

void add_prefix(Node& node, const std::string& prefix) {
  add_prefix(node.name, prefix);
  for (Value* output : node.outputs()) {
    if (output) add_prefix(output->name, prefix);
  }
  for (Graph* body : node.subgraphs()) {
    for (Value* input : body->inputs()) add_prefix(input->name, prefix);
    for (int i = 0; i < body->output_count(); ++i) add_prefix(body->port(i).name, prefix);
    for (Value* value : body->initializers()) {
      if (!value->is_input()) add_prefix(value->name, prefix);
    }
  }
}

void inherit_metadata(Node& node, const Properties& of_call) {
  Properties merged = metadata_props(node.extras, Holder::node);
  for (const auto& entry : of_call) {
    const auto same_key = [&](const auto& other) { return other.first == entry.first; };
    if (std::none_of(merged.begin(), merged.end(), same_key)) merged.push_back(entry);
  }
  set_metadata_props(node.extras, Holder::node, merged);
}

// A graph that a call passes as an attribute may refer to the attributes of the function around the call. Such
// references get this mark, so that they are not looked up among the callee's.
constexpr char kCallersReference = '\0';

void mark_callers_references(const Node& call) {
  for (const Graph* body : call.subgraphs()) {
    for_each_node(*body, [](Node& node) {
      if (!node.has_attribute_references()) return;
      for (Attribute attribute : Attributes(node.attributes())) {
        if (attribute.reference.empty()) continue;
        attribute.reference.insert(0, 1, kCallersReference);
        node.set_attribute(std::move(attribute));
      }
    });
  }
}

class Inliner {
 public:
  Inliner(Model& model, const FunctionSet& selected)
      : model_(model), selected_(selected), pinned_(model.pinned_names.begin(), model.pinned_names.end()) {}

  void inline_root(Graph& root) {
    inline_graph(root);
    if (!converter_) return;
    converter_->throw_if_blocked();
    converter_->remove_leftovers(root);
    converter_.reset();
  }

  // Makes the remaining calls pass each attribute under its aliases too.
  void supply_aliases() const {
    if (aliases_.empty()) return;
    for (const Graph* root : model_.roots()) {
      for_each_node(*root, [&](Node& call) {
        const auto found = aliases_.find(call.callee());
        if (found == aliases_.end()) return;
        for (const Alias& alias : found->second) {
          if (!call.attribute(alias.of)) continue;
          Attribute copy = *call.attribute(alias.of);
          copy.name = alias.name;
          call.set_attribute(std::move(copy));
        }
      });
    }
  }

 private:
  struct Alias {
    std::string of, name;
  };

  void inline_graph(Graph& graph) {
    for (Node* node = graph.first_node(); node;) {
      const Function* callee = node->callee();
      if (callee && selected_.contains(callee)) {
        checkpoint();
        node = inline_call(*node, *callee);
        continue;
      }
      for (Graph* body : node->subgraphs()) inline_graph(*body);
      node = node->next();
    }
  }

  // Returns the node to carry on with.
  Node* inline_call(Node& call, const Function& callee) {
    Graph& graph = call.graph();
    const bool foreign = reconcile_imports(call, callee);
    if (foreign && call.has_subgraphs())
      throw Error(diagnose(call, "cannot inline a call that passes a graph to a function of another opset"));
    if (foreign && !converter_) {
      converter_ = std::make_unique<Converter>(model_, ConversionOptions{});
      converter_->knowledge().learn(graph.root());
    }
    Node* const before = call.previous();
    const uint32_t first_copy = model_.value_id_limit();
    hand_over(call, copy_body(call, callee), first_copy);
    if (converter_) converter_->take_in(before, call, foreign ? callee.body->opset() : graph.opset());
    call.erase();
    return before ? before->next() : graph.first_node();
  }

  Values copy_body(Node& call, const Function& callee) {
    const Values& parameters = callee.body->inputs();
    if (call.input_count() > static_cast<int>(parameters.size()) || call.output_count() > callee.body->output_count()) {
      throw Error(diagnose(call, cat(to_string(callee.name), " has only ", counted(std::ssize(parameters), "input"),
                                     " and ", counted(callee.body->output_count(), "output"))));
    }
    mark_callers_references(call);
    const std::string prefix = name_prefix(call, callee);
    const Properties metadata = call.extras.empty() ? Properties() : metadata_props(call.extras, Holder::node);
    Cloner cloner;
    for (size_t i = 0; i < parameters.size(); ++i) cloner.map(parameters[i], call.input(static_cast<int>(i)));
    cloner.on_reference = [&](Attribute& attribute) { return resolve(attribute, call, callee); };
    cloner.on_cloned = [&](Node& copy, const Node&) {
      // Graphs and lists passed as attributes can multiply in ways that the estimate does not see.
      require_within_limits(model_, ++copied_, copied_bytes_ += excess_bytes(copy));
      add_prefix(copy, prefix);
      copy.drop_trailing_omitted_inputs();
      if (!metadata.empty()) inherit_metadata(copy, metadata);
    };
    return cloner.splice_before(call, *callee.body);
  }

  // The results take over the uses, names and declarations of the call's outputs.
  void hand_over(Node& call, const Values& results, uint32_t first_copy) const {
    for (int i = 0; i < call.output_count(); ++i) {
      Value* output = call.output(i);
      Value* result = results[i];
      if (!output) continue;
      if (!result && !output->is_unused())
        throw Error(diagnose(call, cat("the output ", quote(output->name), " is an input that the call omits")));
      if (!result) continue;
      const auto earlier = results.begin() + i;
      const bool is_shared = result->id() < first_copy || std::find(results.begin(), earlier, result) != earlier;
      const bool is_pinned = !pinned_.empty() && pinned_.contains(output->name);
      if (is_shared && is_pinned) result = call.graph().insert_before(call, Op::Identity, {result}).output();
      if (!is_shared || is_pinned) {
        result->name = output->name;
        if (output->declared) result->declared = output->declared;
        result->declared_order = output->declared_order;
      }
      output->replace_uses_with(result);
    }
  }

  bool resolve(Attribute& attribute, const Node& call, const Function& callee) {
    if (attribute.reference.front() == kCallersReference) {
      attribute.reference.erase(0, 1);
      return true;
    }
    const Attribute* given = call.attribute(attribute.reference);
    const Attribute* fallback = default_of(callee, attribute.reference);
    if (!given && !fallback) return false;
    std::string name = std::move(attribute.name);
    attribute = given ? *given : *fallback;
    attribute.name = std::move(name);
    Function* caller = attribute.reference.empty() ? nullptr : call.graph().function();
    if (caller && fallback && !default_of(*caller, attribute.reference))
      attribute.reference = alias_with_default(*caller, attribute.reference, *fallback);
    return true;
  }

  // A function that stays forwards its attribute `name`, which its own callers may omit, to one that has a default.
  // That default must outlive the callee, yet not apply to other readers of `name`, so it gets an attribute of its own.
  std::string alias_with_default(Function& caller, const std::string& name, Attribute fallback) {
    std::vector<Alias>& aliases = aliases_[&caller];
    for (const Alias& alias : aliases) {
      if (alias.of == name && same_value(*default_of(caller, alias.name), fallback)) return alias.name;
    }
    const std::vector<std::string>& plain = caller.attribute_names;
    int suffix = 0;
    do fallback.name = cat(name, '_', ++suffix);
    while (default_of(caller, fallback.name) || std::find(plain.begin(), plain.end(), fallback.name) != plain.end());
    aliases.push_back({name, fallback.name});
    caller.attribute_defaults.push_back(std::move(fallback));
    return aliases.back().name;
  }

  // Adds the imports that the body needs to those around the call. Returns whether the body must be converted.
  bool reconcile_imports(const Node& call, const Function& callee) {
    OpsetImports& imports = imports_around(call.graph());
    if (&imports != reconciled_with_) is_foreign_.clear();
    reconciled_with_ = &imports;
    if (const auto known = is_foreign_.find(&callee); known != is_foreign_.end()) return known->second;
    for_each_node(*callee.body, [&](const Node& node) {
      if (selected_.contains(node.callee()) || node.opset() == 0) return;
      if (imported_version(imports, node.domain()) == 0) {
        const int inherited = call.graph().opset(node.domain());
        set_imported_version(imports, node.domain(), inherited > 0 ? inherited : node.opset());
      }
      const int version = imported_version(imports, node.domain());
      if (version == node.opset() || node.domain().empty() || node.callee()) return;
      if (schema_of(node) && schema_of(node) == find_schema(node.op(), version)) return;
      throw Error(diagnose(node, cat("cannot inline ", to_string(callee.name), ": it imports version ", node.opset(),
                                     " of ", quote(node.domain()), ", and its caller version ", version)));
    });
    return is_foreign_[&callee] = needs_conversion(callee, call.graph().opset());
  }

  Model& model_;
  const FunctionSet& selected_;
  const std::unordered_set<std::string> pinned_;
  std::unordered_map<const Function*, std::vector<Alias>> aliases_;
  const OpsetImports* reconciled_with_ = nullptr;
  std::unordered_map<const Function*, bool> is_foreign_;
  std::unique_ptr<Converter> converter_;  // Made when first needed, as it infers the whole graph.
  int64_t copied_ = 0, copied_bytes_ = 0;
};

}  // namespace

bool needs_conversion(const Function& function, int opset) {
  bool differs = false;
  for_each_node(*function.body, [&](const Node& node) {
    if (opset > 0 && node.domain().empty()) differs |= schema_of(node) != find_schema(node.op(), opset);
  });
  return differs;
}

void inline_functions(Model& model, const std::function<bool(const Function&)>& selected) {
  std::vector<Function*> doomed = model.functions();
  std::erase_if(doomed, [&](const Function* function) { return !selected(*function); });
  if (doomed.empty()) return;
  const FunctionSet chosen(doomed.begin(), doomed.end());
  require_bounded_result(model, chosen);
  Inliner inliner(model, chosen);
  for (Graph* root : model.roots()) {
    if (!chosen.contains(root->function())) inliner.inline_root(*root);
  }
  model.remove_functions(doomed);
  inliner.supply_aliases();
}

}  // namespace onnxc::core
