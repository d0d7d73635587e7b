// Whether a node's operator exists where the node stands, and whether it has the inputs and outputs that it takes.
#include <algorithm>

#include "check/checks.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Runtimes register these in the standard domain, some of them in opsets before the standard had them.
bool is_runtime_extension(std::string_view name) {
  static constexpr std::string_view kNames[] = {"ATen",
                                                "Affine",
                                                "ConstantFill",
                                                "Crop",
                                                "DynamicSlice",
                                                "GRUUnit",
                                                "GivenTensorFill",
                                                "ImageScaler",
                                                "LayerNormalization",
                                                "MeanVarianceNormalization",
                                                "MemcpyFromHost",
                                                "MemcpyToHost",
                                                "ParametricSoftplus",
                                                "Scale",
                                                "ScaledTanh",
                                                "SimplifiedLayerNormalization",
                                                "ThresholdedRelu"};
  return std::find(std::begin(kNames), std::end(kNames), name) != std::end(kNames) || name.ends_with("_TRT") ||
         name.find("Plugin") != std::string_view::npos;
}

// Before IR version 3 there were no imports.
int effective_opset(const Node& node) {
  const int opset = node.opset();
  return opset == 0 && node.model().ir_version < 3 && node.domain().empty() ? 1 : opset;
}

std::string opset_name(const Node& node) {
  return cat("opset ", effective_opset(node), node.domain().empty() ? "" : " of ", node.domain());
}

std::string domain_name(const Node& node) {
  return node.domain().empty() ? "the standard domain" : cat("the domain ", quote(node.domain()));
}

void report_missing_import(const Node& node, Findings& findings) {
  const std::string_view domain = node.domain();
  // A runtime imports the domains that it implements by itself.
  const bool is_implied = domain == "ai.onnx.ml" || domain.starts_with("com.microsoft");
  findings.add(is_implied ? Gravity::tolerated : Gravity::fatal, node, cat(domain_name(node), " is not imported"),
               cat("add \"", domain, "\" and its version to opset_import"));
}

void check_function_import(const Node& node, const Function& function, Findings& findings) {
  const int own = imported_version(function.imports, node.domain());
  const int models = imported_version(node.model().imports, node.domain());
  if (own == 0) {
    findings.add(Gravity::formality, node,
                 cat(domain_name(node), " is imported by the model, but not by the function"));
  } else if (models != 0 && find_schema(node.op(), own) != find_schema(node.op(), models)) {
    findings.add(Gravity::tolerated, node,
                 cat(node.op_type(), " differs between the function's opset ", own, " and the model's opset ", models),
                 "runtimes may apply the model's version, against the standard");
  }
}

void report_unknown_operator(const Node& node, Findings& findings) {
  if (is_runtime_extension(node.op_type())) {
    return findings.add(Gravity::formality, node, cat(node.op_type(), " is not in ", opset_name(node)),
                        "some runtimes have it as an extension");
  }
  if (!node.is(Op::Other)) {
    return findings.add(Gravity::fatal, node, cat(node.op_type(), " does not exist in ", opset_name(node)),
                        cat("it arrived in opset ", schema_versions(node.op()).front().since));
  }
  std::vector<std::string> names;
  for (int i = static_cast<int>(Op::Return) + 1; i < kOpCount && findings.listed().size() < 100; ++i) {
    if (domain_of(static_cast<Op>(i)) == node.domain()) names.emplace_back(name_of(static_cast<Op>(i)));
  }
  // Runtimes' plug-ins are commonly written without a domain, so other commands pass such a node through.
  findings.add(node.domain().empty() ? Gravity::tolerated : Gravity::fatal, node,
               cat("unknown operator ", quote(to_string(node.op_name())), suggest(node.op_type(), names)),
               "an operator of your own needs a domain of its own");
}

void report_deprecated(const Node& node, const Schema& schema, Findings& findings) {
  std::string note;
  if (node.is(Op::Upsample)) note = "use Resize";
  if (node.is(Op::Scatter)) note = "use ScatterElements";
  // One that a later opset brought back was withdrawn after models had been written with it.
  const Schema& newest = schema_versions(node.op()).back();
  if (!newest.deprecated) note = cat("it is back, in another form, in opset ", newest.since);
  findings.add(newest.deprecated ? Gravity::fatal : Gravity::tolerated, node,
               cat(node.op_type(), " was withdrawn in opset ", schema.since, ", and this is ", opset_name(node)), note);
}

std::string count_range(int least, int most, std::string_view noun) {
  if (least == most) return counted(least, noun);
  return most == INT32_MAX ? cat("at least ", counted(least, noun)) : cat(least, " to ", counted(most, noun));
}

std::string parameter_list(std::span<const Parameter> parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    const Arity arity = parameter.arity;
    names.push_back(cat(parameter.name, arity == Arity::optional   ? " (optional)"
                                        : arity == Arity::variadic ? "..."
                                                                   : ""));
  }
  return join(names);
}

void check_operands(const Node& node, const Schema& schema, bool inputs, Findings& findings) {
  const Values& values = inputs ? node.inputs() : node.outputs();
  const std::string_view noun = inputs ? "input" : "output";
  const int least = inputs ? schema.min_inputs : schema.min_outputs;
  const int most = inputs ? schema.max_inputs : schema.max_outputs;
  const int count = static_cast<int>(values.size());
  if (count < least || count > most) {
    const auto parameters = inputs ? schema.inputs : schema.outputs;
    return findings.add(
        Gravity::fatal, node,
        cat(node.op_type(), inputs ? " takes " : " gives ", count_range(least, most, noun), ", not ", count),
        parameters.empty() ? "" : cat("in ", opset_name(node), " its ", noun, "s are: ", parameter_list(parameters)));
  }
  for (int i = 0; i < count; ++i) {
    const Parameter* parameter = values[i] ? nullptr : inputs ? schema.input(i) : schema.output(i);
    if (!parameter) continue;
    const bool is_list_item = inputs && parameter->arity == Arity::variadic && parameter->homogeneous;
    if (parameter->arity == Arity::required || is_list_item) {
      findings.add(Gravity::fatal, node,
                   cat(noun, ' ', i, " of ", node.op_type(), ", ", quote(parameter->name), ", may not be omitted"));
    }
  }
}

// An operator that some runtime supplies is legal, but not in a domain that the model defines itself.
void check_for_lost_function(const Node& node, Findings& findings) {
  constexpr size_t kMaxFunctionsCompared = 1000;
  const std::vector<Function*>& functions = node.model().functions();
  if (functions.size() > kMaxFunctionsCompared || findings.listed().size() >= 100) return;
  std::vector<std::string> names;
  for (const Function* function : functions) {
    if (function->name.domain == node.domain()) names.push_back(to_string(function->name));
  }
  if (names.empty() || node.domain().starts_with("com.microsoft")) return;
  const std::string name = to_string(node.op_name());
  findings.add(Gravity::remark, node, cat("the model has no function ", quote(name), suggest(name, names)));
}

}  // namespace

const Schema* binding_schema(const Node& node) {
  if (node.is(Op::Other)) return nullptr;
  const int opset = effective_opset(node);
  return opset > newest_opset(node.domain()) ? nullptr : find_schema(node.op(), opset);
}

void check_operator(const Node& node, Findings& findings) {
  const Schema* schema = binding_schema(node);
  check_attributes(node, schema, findings);
  if (node.op_type().empty()) return findings.add(Gravity::fatal, node, "the node has no op_type");
  const int opset = effective_opset(node);
  if (opset == 0) return report_missing_import(node, findings);
  if (const Function* function = node.graph().function()) check_function_import(node, *function, findings);
  if (schema) {
    if (schema->deprecated) report_deprecated(node, *schema, findings);
    check_operands(node, *schema, true, findings);
    check_operands(node, *schema, false, findings);
    if (!findings.is_broken(node)) check_attribute_values(node, findings);
    if (node.has_subgraphs() && !findings.is_broken(node)) check_body_signatures(node, findings);
  } else if (const Function* callee = node.callee()) {
    check_call(node, *callee, findings);
  } else if (opset <= newest_opset(node.domain())) {
    report_unknown_operator(node, findings);
  } else if (findings.is_strict() && node.is(Op::Other)) {
    check_for_lost_function(node, findings);
  }
}

}  // namespace onnxc::core
