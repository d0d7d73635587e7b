// One statement for each node, a nested function for each body, and a script function for each local function.
#include "author/script/decompile.h"

#include <algorithm>
#include <map>

#include "author/script/spelling.h"
#include "format/metadata.h"
#include "ir/walk.h"
#include "onnxc/error.h"
#include "ops/schema.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

using Texts = std::vector<std::string>;

struct PrintedFunction {
  std::string name;
  Texts inputs;
  std::map<std::string, std::string> attributes;  // The parameter for each attribute that the body refers to.
};

std::string parenthesized(const Texts& items, const std::string& indent) {
  const std::string line = join(items);
  if (line.size() <= 80) return cat('(', line, ')');
  return cat("(\n", indent, "    ", join(items, cat(",\n", indent, "    ")), ",\n", indent, ')');
}

std::string keyword_text(const std::string& name, const std::string& value) {
  return is_identifier(name) ? cat(name, '=', value) : cat("**{", spell_string(name), ": ", value, '}');
}

class Decompiler {
 public:
  explicit Decompiler(const Model& model) : model_(model), variables_(model.value_id_limit()) {}

  Decompiled run(const std::string& weights_path) {
    const std::string main = names_.claim("main");
    std::string text = main_text(main);
    text = cat(header(weights_path), functions_text_, "\n\n", text);
    return {std::move(text), weights_};
  }

 private:
  std::string header(const std::string& weights_path) {
    std::string text;
    if (imports_.erase("onnx")) text += "import onnx\n";
    Texts generic;
    for (const char* name : {"Mapping", "Optional", "Sequence"}) {
      if (imports_.erase(name)) generic.emplace_back(name);
    }
    if (!generic.empty()) text = cat("from typing import ", join(generic), "\n\n", text);
    if (weights_) imports_.emplace("load_weights");
    text += cat("from onnxc.script import ", join(imports_), "\n\n");
    for (const auto& [opset, name] : opsets_)
      text += cat(name, " = Opset(", spell_string(opset.first), ", ", opset.second, ")\n");
    return weights_ ? cat(text, "weights = load_weights(", spell_string(weights_path), ")\n") : text;
  }

  const std::string& opset_text(std::string_view domain, int version) {
    std::string& name = opsets_[{std::string(domain), std::max(version, 1)}];
    if (name.empty())
      name = domain.empty() && opsets_.size() == 1 ? "op" : names_.claim(domain.empty() ? "op" : domain);
    return name;
  }

  std::string stored(const Tensor& tensor, const std::string& name) {
    if (!weights_) {
      weights_ = std::make_shared<Model>();
      weights_->ir_version = std::max<int64_t>(model_.ir_version, 4);
      weights_->imports = model_.imports;
      weights_->graph().name = "weights";
    }
    const std::string key = weight_names_.claim(name);
    weights_->graph().add_initializer(key, tensor);
    return cat("weights[\"", key, "\"]");
  }

  const std::string& new_variable(const Value* value) { return variables_[value->id()] = names_.claim(value->name); }
  std::string operand_text(const Value* value) const { return value ? variables_[value->id()] : "None"; }

  std::string annotation(const Type* type) {
    return type && type->kind != TypeKind::unknown ? spell_type(*type, imports_) : "";
  }

  std::string parameter_text(const Value* input) {
    const std::string type = annotation(input->declared_type());
    return cat(new_variable(input), type.empty() ? "" : ": ", type);
  }

  std::string results_annotation(const Graph& graph) {
    Texts types;
    for (int i = 0; i < graph.output_count(); ++i) types.push_back(annotation(graph.port(i).declared_type()));
    if (std::all_of(types.begin(), types.end(), [](const std::string& type) { return type.empty(); })) return {};
    std::replace(types.begin(), types.end(), std::string(), std::string("None"));
    return types.size() == 1 ? " -> " + types[0] : cat(" -> (", join(types), ')');
  }

  std::string attribute_text(const Node& node, const Attribute& attribute, const std::string& indent,
                             std::string& before) {
    if (!attribute.reference.empty()) return current_ ? current_->attributes.at(attribute.reference) : "None";
    if (attribute.kind == AttrKind::tensor) {
      const std::optional<std::string> literal = schema_of(node) ? spell_as_literal(attribute.tensor()) : std::nullopt;
      return literal ? *literal : stored(attribute.tensor(), node.output() ? node.output()->name : attribute.name);
    }
    if (attribute.kind == AttrKind::graphs)
      throw Error(cat("a script cannot hold the list of graphs ", quote(attribute.name), " of ", node.op_type()));
    if (!attribute.graph()) return spell_attribute(attribute, imports_);
    const Graph& body = *attribute.graph();
    std::string name = names_.claim(attribute.name);
    Texts parameters;
    for (const Value* input : body.true_inputs()) parameters.push_back(parameter_text(input));
    imports_.emplace("graph");
    before += cat('\n', indent, "@graph()\n", indent, "def ", name, parenthesized(parameters, indent),
                  results_annotation(body), ":\n");
    before += body_text(body, indent + "    ") + '\n';
    return name;
  }

  std::string operator_text(const Node& node) {
    const std::string& opset = opset_text(node.domain(), node.opset());
    const Schema* schema = schema_of(node);
    const bool is_outside_standard = newest_opset(node.domain()) > 0 && (!schema || schema->deprecated);
    // The names of an Opset's own fields start in lower case.
    if (is_outside_standard || !is_identifier(node.op_type()) || node.op_type()[0] > 'Z')
      return cat(opset, ".unchecked(", spell_string(node.op_type()), ')');
    return cat(opset, '.', node.op_type());
  }

  std::string node_text(const Node& node, const std::string& indent) {
    const PrintedFunction* callee = node.callee() ? &printed_function(*node.callee()) : nullptr;
    std::string before;
    Texts arguments, targets;
    for (const Value* input : node.inputs()) arguments.push_back(operand_text(input));
    if (callee) arguments.resize(callee->inputs.size(), "None");
    for (const Attribute& attribute : node.attributes()) {
      if (callee && !callee->attributes.contains(attribute.name)) continue;
      const std::string& name = callee ? callee->attributes.at(attribute.name) : attribute.name;
      arguments.push_back(keyword_text(name, attribute_text(node, attribute, indent, before)));
    }
    for (const Value* output : node.outputs()) targets.push_back(output ? new_variable(output) : "_");
    while (!targets.empty() && targets.back() == "_") targets.pop_back();
    if (targets.empty()) return {};
    if (callee) targets.resize(node.callee()->body->output_count(), "_");
    const std::string called = callee ? callee->name : operator_text(node);
    return cat(before, indent, join(targets), " = ", called, '(', join(arguments), ")\n");
  }

  std::string initializer_text(const Value* value, const std::string& indent) {
    if (const SparseTensor* sparse = value->sparse_initializer()) {
      Attribute content("sparse_value", 0);
      content.kind = AttrKind::sparse_tensor;
      content.value = std::vector<SparseTensor>{*sparse};
      return cat(indent, new_variable(value), " = ", opset_text("", value->graph().opset()),
                 ".Constant(sparse_value=", spell_attribute(content, imports_), ")\n");
    }
    const std::optional<std::string> literal = spell_as_literal(value->initializer());
    variables_[value->id()] = literal ? *literal : stored(value->initializer(), value->name);
    return {};
  }

  std::string body_text(const Graph& graph, const std::string& indent) {
    std::string text;
    for (const Value* value : graph.initializers()) {
      if (variables_[value->id()].empty() && !value->is_unused()) text += initializer_text(value, indent);
    }
    for (const Node& node : graph.nodes()) text += node_text(node, indent);
    Texts results;
    for (const Value* output : graph.outputs()) results.push_back(operand_text(output));
    return cat(text, indent, "return ", join(results), '\n');
  }

  std::string attribute_parameter(const Function& function, const Attribute& use, const std::string& name) {
    static const std::map<AttrKind, std::string> kAnnotations = {{AttrKind::real, "float"},
                                                                 {AttrKind::integer, "int"},
                                                                 {AttrKind::string, "str"},
                                                                 {AttrKind::reals, "Sequence[float]"},
                                                                 {AttrKind::integers, "Sequence[int]"},
                                                                 {AttrKind::strings, "Sequence[str]"},
                                                                 {AttrKind::tensor, "onnx.TensorProto"}};
    if (!kAnnotations.contains(use.kind)) {
      throw Error(cat("a script function cannot have the ", to_string(use.kind), " attribute ", quote(use.reference),
                      " of ", quote(to_string(function.name)), "; inline the function first"));
    }
    if (use.kind != AttrKind::real && use.kind != AttrKind::integer && use.kind != AttrKind::string)
      imports_.emplace(use.kind == AttrKind::tensor ? "onnx" : "Sequence");
    std::string fallback = "None";
    for (const Attribute& given : function.attribute_defaults) {
      if (given.name == use.reference)
        fallback = given.tensor() ? stored(given.tensor(), name) : spell_attribute(given, imports_);
    }
    return cat(name, ": ", kAnnotations.at(use.kind), " = ", fallback);
  }

  // A callee's text goes before its caller's.
  const PrintedFunction& printed_function(const Function& function) {
    const auto [entry, is_new] = functions_.try_emplace(&function);
    PrintedFunction& printed = entry->second;
    if (!is_new && !printed.name.empty()) return printed;
    if (!is_new || ++depth_ > kMaxNesting)
      throw Error(cat(quote(to_string(function.name)), " calls itself, or is nested too deeply"));
    for (const Value* input : function.body->inputs()) printed.inputs.push_back(new_variable(input));
    Texts parameters = printed.inputs;
    for_each_node(*function.body, [&](const Node& node) {
      for (const Attribute& use : node.attributes()) {
        if (use.reference.empty() || printed.attributes.contains(use.reference)) continue;
        parameters.push_back(
            attribute_parameter(function, use, printed.attributes[use.reference] = names_.claim(use.reference)));
      }
    });
    const PrintedFunction* caller = std::exchange(current_, &printed);
    const std::string body = body_text(*function.body, "    ");
    current_ = caller;
    --depth_;
    printed.name = names_.claim(function.name.name);
    const std::string& domain =
        opset_text(function.name.domain, imported_version(model_.imports, function.name.domain));
    functions_text_ += cat("\n\n@script(", domain, ")\ndef ", printed.name, parenthesized(parameters, ""), ":\n", body);
    return printed;
  }

  Texts model_fields() const {
    Texts fields{cat("ir_version=",
                     std::clamp<int64_t>(model_.ir_version, model_.functions().empty() ? 3 : 8, newest_ir_version())),
                 "graph_name=" + spell_string(model_.graph().name)};
    const std::pair<ModelField, const char*> texts[] = {{ModelField::producer_name, "producer_name"},
                                                        {ModelField::producer_version, "producer_version"},
                                                        {ModelField::domain, "domain"},
                                                        {ModelField::doc_string, "doc_string"}};
    for (const auto& [field, name] : texts) {
      if (const std::string text = model_field(model_, field); !text.empty())
        fields.push_back(cat(name, '=', spell_string(text)));
    }
    if (model_version(model_) != 0) fields.push_back(cat("model_version=", model_version(model_)));
    Texts entries;
    for (const auto& [key, value] : metadata_props(model_.extras, Holder::model))
      entries.push_back(cat(spell_string(key), ": ", spell_string(value)));
    if (!entries.empty()) fields.push_back(cat("metadata_props={", join(entries), '}'));
    return fields;
  }

  std::string main_text(const std::string& name) {
    const Graph& graph = model_.graph();
    Texts options, parameters, inputs, outputs;
    if (graph.opset() > 0) options.push_back("default_opset=" + opset_text("", graph.opset()));
    bool has_default = false, is_renamed = false;
    for (const Value* input : graph.true_inputs()) {
      std::string parameter = parameter_text(input);
      if (input->initializer()) parameter += " = " + stored(input->initializer(), input->name);
      if (input->initializer() && !std::exchange(has_default, true)) parameters.emplace_back("*");
      parameters.push_back(std::move(parameter));
      inputs.push_back(spell_string(input->name));
      is_renamed |= variables_[input->id()] != input->name;
    }
    for (int i = 0; i < graph.output_count(); ++i) outputs.push_back(spell_string(graph.port(i).name));
    if (is_renamed) options.push_back(cat("input_names=[", join(inputs), ']'));
    options.push_back(cat("output_names=[", join(outputs), ']'));
    for (std::string& field : model_fields()) options.push_back(std::move(field));
    return cat("@script", parenthesized(options, ""), "\ndef ", name, parenthesized(parameters, ""),
               results_annotation(graph), ":\n", body_text(graph, "    "));
  }

  const Model& model_;
  Identifiers names_, weight_names_;
  Texts variables_;  // By value: a variable, a literal or a weight.
  std::set<std::string> imports_{"Opset", "script"};
  std::map<std::pair<std::string, int>, std::string> opsets_;
  std::map<const Function*, PrintedFunction> functions_;
  const PrintedFunction* current_ = nullptr;
  int depth_ = 0;
  std::string functions_text_;
  std::shared_ptr<Model> weights_;
};

}  // namespace

Decompiled decompile(const Model& model, const std::string& weights_path) {
  return Decompiler(model).run(weights_path);
}

}  // namespace onnxc::core::script
