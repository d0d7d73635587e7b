// Copies the models into one graph in turn, feeding each one's inputs from what came before.
#include "cut/merge.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "cut/boundary.h"
#include "cut/joint.h"
#include "cut/lift.h"
#include "cut/lookup.h"
#include "cut/prefix.h"
#include "cut/reconcile.h"
#include "cut/surgery.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// An output of a model that has been added.
struct Offer {
  Value* value;
  Port port;
  Type type;  // The port's, with the sizes that inference proves.
  bool is_consumed = false;
};

Type with_proved_sizes(const Port& port, const Type& proved) {
  if (!port.declared_type() || !is_complete(*port.declared_type())) return proved;
  Type type = *port.declared_type();
  if (!type.dims || !proved.dims) return type;
  if (type.dims->size() != proved.dims->size()) return proved;
  for (size_t i = 0; i < type.dims->size(); ++i) {
    if ((*proved.dims)[i].size || (*proved.dims)[i].name) (*type.dims)[i] = (*proved.dims)[i];
  }
  return type;
}

DeclarationPtr translated(const DeclarationPtr& declared, DimTranslation& dims) {
  return declared && declared->type ? declare(dims.translate(*declared->type), declared) : declared;
}

void remove_uncalled_functions(Model& model) {
  std::unordered_set<const Graph*> run;
  for (const Node& node : model.graph().nodes()) {
    for (const Graph* graph : graphs_run_by(node)) run.insert(graph);
  }
  std::vector<Function*> uncalled = model.functions();
  std::erase_if(uncalled, [&](const Function* function) { return run.contains(function->body); });
  model.remove_functions(uncalled);
}

class Merger {
 public:
  Merger(Model& merged, const MergeOptions& options) : graph_(merged.graph()), options_(options) {
    for (const auto& [output, input] : options.connections) {
      if (source_of_.try_emplace(input, output).first->second == output) continue;
      throw UsageError(cat("the input ", quote(input), " is connected to two outputs"));
    }
  }

  void add(const Model& model) {
    const Graph& source = model.graph();
    Cloner cloner;
    DimTranslation dims(dim_names_);
    for (Value* input : source.inputs()) connect(input, cloner, dims);
    for (Value* input : source.inputs()) {
      if (!cloner.is_mapped(input)) add_input(input, cloner, dims);
    }
    for (Value* weight : source.initializers()) {
      if (!weight->is_input()) cloner.map(weight, shared_weight(*weight));
    }
    const std::unordered_set<const Node*> effects = nodes_kept_for_effects(source);
    cloner.on_cloned = [&](const Node& copy, const Node& original) {
      translate_declarations(copy, dims);
      if (effects.contains(&original)) effects_.insert(&copy);
    };
    const Values results = cloner.splice_before(graph_.return_node(), source);
    BoundaryTypes types(model);
    for (int i = 0; i < source.output_count(); ++i) {
      const Port& port = source.port(i);
      const Type type = dims.translate(with_proved_sizes(port, types.type(source.output(i))));
      collect_dim_names(type, dim_names_);
      latest_offer_[port.name] = offers_.size();
      DeclarationPtr& declared = declarations_[results[i]];
      const bool hands_on = source.output(i)->is_input() && declared && declared->type && is_complete(*declared->type);
      if (!hands_on) declared = translated(port.declared, dims);
      offers_.push_back({results[i], {port.name, declared}, type});
    }
  }

  void finish(const std::vector<std::string>& input_order) {
    for (const auto& [input, output] : source_of_) {
      if (!connected_.contains(input)) fail_to_connect(output, input);
    }
    for (const std::string& name : options_.outputs) {
      if (!latest_offer_.contains(name))
        throw Error(cat("no model has an output ", quote(name), suggest(name, offer_names())));
      add_output(offers_[latest_offer_[name]]);
    }
    for (const Offer& offer : offers_) {
      if (options_.outputs.empty() && !offer.is_consumed) add_output(offer);
    }
    for (auto name = input_order.rbegin(); name != input_order.rend(); ++name) {
      if (!inputs_.contains(*name)) throw Error(cat("no part has the input ", quote(*name)));
      inputs_[*name] = move_input_to_front(*inputs_[*name]);
    }
    if (!options_.outputs.empty()) drop_unneeded(input_order);
  }

 private:
  void connect(Value* input, Cloner& cloner, DimTranslation& dims) {
    const auto asked = source_of_.find(input->name);
    const bool is_asked = asked != source_of_.end() && latest_offer_.contains(asked->second);
    const std::string& name = is_asked ? asked->second : input->name;
    if (is_asked) connected_.insert(input->name);
    if (!offers_.empty()) later_inputs_.push_back(input->name);
    if (const auto found = latest_offer_.find(name); found != latest_offer_.end()) {
      Offer& offer = offers_[found->second];
      require_fit(cat("the output ", quote(name)), &offer.type, *input, dims);
      offer.is_consumed = true;
      cloner.map(input, offer.value);
    } else if (const auto shared = inputs_.find(name); shared != inputs_.end()) {
      require_fit(cat("an earlier input ", quote(name)), shared->second->declared_type(), *input, dims);
      share_default(shared->second, *input);
      cloner.map(input, shared->second);
    }
  }

  static void require_fit(const std::string& source, const Type* offered, const Value& input, DimTranslation& dims) {
    if (!offered || !input.declared_type() || dims.meet(*offered, *input.declared_type())) return;
    throw Error(
        diagnose(input.graph().model(), cat("the input ", quote(input.name), " is ", to_string(*input.declared_type()),
                                            ", but would be fed by ", source, ", which is ", to_string(*offered))));
  }

  static void share_default(Value* shared, const Value& input) {
    if (!input.is_initializer()) return;
    if (!shared->is_initializer()) return copy_weight(shared, input);
    if (!input.initializer() || !shared->initializer() || identical(input.initializer(), shared->initializer())) return;
    throw Error(diagnose(input.graph().model(), cat("the input ", quote(input.name), " has another default in an ",
                                                    "earlier model; rename one, or make the defaults constant")));
  }

  void add_input(Value* input, Cloner& cloner, DimTranslation& dims) {
    Value* copy = graph_.add_input(input->name, translated(input->declared, dims));
    if (input->is_initializer()) copy_weight(copy, *input);
    if (copy->declared_type()) collect_dim_names(*copy->declared_type(), dim_names_);
    inputs_.emplace(input->name, copy);
    cloner.map(input, copy);
  }

  // The parts of one model each hold the weights that they share.
  Value* shared_weight(const Value& weight) {
    Value*& namesake = weights_[weight.name];
    const bool is_same = namesake && namesake->initializer() && weight.initializer() &&
                         identical(namesake->initializer(), weight.initializer());
    if (!is_same) namesake = add_weight(graph_, weight);
    return namesake;
  }

  static void translate_declarations(const Node& node, DimTranslation& dims) {
    for (Value* result : node.outputs()) {
      if (result) result->declared = translated(result->declared, dims);
    }
    for (Graph* body : node.subgraphs()) {
      for (Value* input : body->inputs()) input->declared = translated(input->declared, dims);
      for (int i = 0; i < body->output_count(); ++i) body->port(i).declared = translated(body->port(i).declared, dims);
    }
  }

  void add_output(const Offer& offer) {
    const auto input = inputs_.find(offer.port.name);
    const bool clashes_with_input = input != inputs_.end() && input->second != offer.value;
    if (clashes_with_input || outputs_.try_emplace(offer.port.name, offer.value).first->second != offer.value) {
      throw Error(cat("the output ", quote(offer.port.name), " has the name of ",
                      clashes_with_input ? "an input" : "another output", "; rename one of them first"));
    }
    graph_.add_output(offer.value, offer.port);
  }

  // An input that the order lists stays, as a partition's do.
  void drop_unneeded(const std::vector<std::string>& input_order) {
    erase_unused(graph_, effects_);
    for (int i = static_cast<int>(graph_.inputs().size()) - 1; i >= 0; --i) {
      const Value& input = *graph_.inputs()[i];
      if (input.is_unused() && std::find(input_order.begin(), input_order.end(), input.name) == input_order.end())
        graph_.remove_input(i);
    }
    graph_.remove_unused_initializers();
    remove_uncalled_functions(graph_.model());
  }

  std::vector<std::string> offer_names() const {
    std::vector<std::string> names;
    names.reserve(offers_.size());
    for (const Offer& offer : offers_) names.push_back(offer.port.name);
    return names;
  }

  [[noreturn]] void fail_to_connect(const std::string& output, const std::string& input) const {
    const std::string start = cat("cannot connect ", quote(output), " to ", quote(input), ": ");
    if (std::find(later_inputs_.begin(), later_inputs_.end(), input) == later_inputs_.end()) {
      throw Error(cat(start, "no model after the first has that input", suggest(input, later_inputs_)));
    }
    throw Error(cat(start, "no earlier model has that output",
                    latest_offer_.contains(output) ? "" : suggest(output, offer_names())));
  }

  Graph& graph_;
  const MergeOptions& options_;
  std::map<std::string, std::string> source_of_;  // By input.
  std::vector<Offer> offers_;
  std::unordered_map<std::string, size_t> latest_offer_;
  std::unordered_map<std::string, Value*> inputs_, outputs_, weights_;
  // Of each returned value, by the model that computes it. A later one that only hands it on may state sizes that would
  // show a runtime that a branch of the earlier model, which is never taken, must fail.
  std::unordered_map<const Value*, DeclarationPtr> declarations_;
  std::unordered_set<const Node*> effects_;
  std::vector<std::string> later_inputs_;
  std::set<std::string> connected_, dim_names_;
};

}  // namespace

std::unique_ptr<Model> merge_models(const std::vector<std::shared_ptr<Model>>& models, const MergeOptions& options,
                                    const std::vector<std::string>& input_order, std::vector<Diagnostic>& warnings) {
  for (const auto& model : models) drop_name_references_with_warning(*model, warnings);
  std::unique_ptr<Model> merged = reconcile(models);
  merged->graph().name = models.front()->graph().name;
  merged->graph().extras = models.front()->graph().extras;
  const MergeOptions prefixed = apply_prefixes(models, options);
  Merger merger(*merged, prefixed);
  for (const auto& model : models) merger.add(*model);
  merger.finish(input_order);
  legalize(*merged);
  return merged;
}

}  // namespace onnxc::core
