// Carries out a PrecisionPlan: retypes values, and casts wherever a reader wants the other precision.
#include "passes/precision.h"

#include <algorithm>
#include <set>
#include <utility>

#include "eval/evaluate.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/emitter.h"
#include "ops/schema.h"
#include "passes/onnx_inference.h"
#include "passes/precision/plan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

DeclarationPtr with_element_type(const DeclarationPtr& declared, ElemType elem) {
  if (!declared || !declared->type) return declared;
  Type type = *declared->type;
  type.elem = elem;
  return declare(std::move(type), declared);
}

void require_known_keeps(const Model& model, const std::vector<std::string>& keeps) {
  if (keeps.empty()) return;
  std::set<std::string> known;
  const auto note_names = [&](const Node& node) {
    known.insert({node.name, std::string(node.op_type())});
    for (const Value* output : node.outputs()) {
      if (output) known.insert(output->name);
    }
  };
  for (const Graph* root : model.roots()) for_each_node(*root, note_names);
  for (const std::string& name : keeps) {
    if (known.contains(name) || find_op("", name) != Op::Other) continue;
    const std::string hint = suggest(name, {known.begin(), known.end()});
    throw Error(diagnose(model, cat("there is no operator or node ", quote(name), " to keep in float", hint)));
  }
}

class PrecisionRewriter {
 public:
  PrecisionRewriter(const PrecisionPlan& plan, const PrecisionOptions& options)
      : plan_(plan), type_(options.type), simulates_(options.simulate) {}

  void narrow(Graph& graph) const {
    Values values = graph.inputs();
    for (Value* weight : graph.initializers()) {
      if (!weight->is_input()) values.push_back(weight);
    }
    for (const Node& node : graph.nodes()) values.insert(values.end(), node.outputs().begin(), node.outputs().end());
    for (int i = 0; i < graph.output_count(); ++i) {
      if (!simulates_ && plan_.reads_half(graph.return_node(), i))
        graph.port(i).declared = with_element_type(graph.port(i).declared, type_);
    }
    for (Value* value : values) {
      if (!value) continue;
      if (!simulates_ && plan_.is_half(value)) retype(*value);
      cast_for_readers(*value);
    }
  }

 private:
  void retype(Value& value) const {
    value.declared = with_element_type(value.declared, type_);
    if (value.is_input())
      std::erase_if(value.graph().stray_declarations, [&](auto& s) { return s.name == value.name; });
    Node* producer = value.producer();
    if (value.initializer()) {
      value.graph().set_initializer(&value, converted(value.initializer(), type_));
    } else if (value.sparse_initializer()) {
      SparseTensor sparse = *value.sparse_initializer();
      sparse.values = converted(sparse.values, type_);
      value.graph().set_initializer(&value, std::move(sparse));
    } else if (producer && producer->is(Op::Constant)) {
      const Tensor tensor = converted(value.constant(), type_);
      producer->remove_attribute(std::string(producer->attributes().front().name));
      producer->set_attribute({"value", tensor});
    } else if (producer && producer->is(Op::Cast)) {
      producer->set_attribute({"to", static_cast<int>(type_)});
    }
  }

  // One Cast serves all readers, and stands where the value is made: outside any loop that reads it.
  void cast_for_readers(Value& value) const {
    const bool is_half = plan_.is_half(&value);
    std::vector<std::pair<Node*, int>> readers;
    for (const Use& use : value.uses()) {
      const bool wants_half = plan_.reads_half(use.user(), use.index());
      if (simulates_ ? wants_half || is_half : wants_half != is_half) readers.emplace_back(&use.user(), use.index());
    }
    if (readers.empty()) return;
    Graph& graph = value.graph();
    Node* next = value.producer() ? value.producer()->next() : graph.first_node();
    const ElemType to = is_half ? ElemType::float32 : type_;
    Emitter emitter(next ? *next : graph.return_node());
    Value* cast = simulates_ ? emitter.cast(emitter.cast(&value, type_), ElemType::float32) : emitter.cast(&value, to);
    cast->name = cat(value.name, '_', to_string(to));
    bool is_returned = false;
    for (const auto& [reader, position] : readers) {
      reader->set_input(position, cast);
      if (reader != &graph.return_node()) continue;
      is_returned = true;
      // The output's declaration may be all that tells the type of what another domain's operator gives.
      if (!value.declared && !simulates_ && value.producer() && value.producer()->is(Op::Other))
        value.declared = with_element_type(graph.port(position).declared, is_half ? type_ : ElemType::float32);
    }
    // An output's name is binding, so the Cast takes it.
    if (is_returned && !value.is_input())
      cast->name = std::exchange(value.name, cat(value.name, '_', to_string(is_half ? type_ : ElemType::float32)));
  }

  const PrecisionPlan& plan_;
  ElemType type_;
  bool simulates_;
};

}  // namespace

std::vector<Diagnostic> convert_precision(Model& model, const PrecisionOptions& options) {
  require_known_keeps(model, options.keep_float);
  const Schema* cast = find_schema(Op::Cast, model.graph().opset());
  if (!cast || !cast->accepts_input(0, options.type)) {
    throw Error(diagnose(model, cat("opset ", model.graph().opset(), " cannot cast to ", to_string(options.type),
                                    "; convert the model to opset 13 or later too")));
  }
  const PrecisionPlan plan(model, options);
  const PrecisionRewriter rewriter(plan, options);
  for (Graph* root : model.roots()) for_each_graph(*root, [&](Graph& graph) { rewriter.narrow(graph); });
  FactCache facts(model, {});
  declare_for_onnx_inference(facts);  // The Casts give a runtime more buffers to share by the names of sizes.
  return plan.warnings();
}

}  // namespace onnxc::core
