#include "rewrite/user/pattern.h"

#include <algorithm>
#include <set>

#include "format/read.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/schema.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr std::string_view kPatternDomain = "pattern", kReplacementDomain = "replacement";
// The matcher recurses once per node.
constexpr int kMaxPatternNodes = 256;

[[noreturn]] void reject(const Node& node, std::string message) { throw Error(diagnose(node, std::move(message))); }

[[noreturn]] void reject(const Function& function, const std::string& message) {
  const std::string text = cat("the ", function.name.domain, ' ', quote(function.name.name), ' ', message);
  if (const Node* first = function.body->first_node()) reject(*first, text);
  throw Error(diagnose(function.body->model(), text));
}

void require_known_operator(const Node& node) {
  if (node.opset() == 0)
    reject(node, cat("the domain ", quote(node.domain()), " is not in the function's opset_import"));
  if (newest_opset(node.domain()) == 0) return;
  const Schema* schema = schema_of(node);
  if (!schema) reject(node, cat("opset ", node.opset(), " has no operator ", quote(node.op_type())));
  if (node.input_count() < schema->min_inputs || node.input_count() > schema->max_inputs ||
      node.output_count() < schema->min_outputs || node.output_count() > schema->max_outputs) {
    reject(node, cat("in opset ", node.opset(), ", ", node.op_type(), " cannot have ",
                     counted(node.input_count(), "input"), " and ", counted(node.output_count(), "output")));
  }
  for (const Attribute& attribute : node.attributes()) {
    if (schema->attribute(attribute.name)) continue;
    reject(node, cat("in opset ", node.opset(), ", ", node.op_type(), " has no attribute ", quote(attribute.name)));
  }
  for (const AttributeSchema& wanted : schema->attributes) {
    if (!wanted.required || node.attribute(wanted.name)) continue;
    reject(node, cat(node.op_type(), " needs the attribute ", quote(wanted.name)));
  }
}

bool feeds_a_node(const Value* value) {
  if (!value) return false;
  for (const Use& use : value->uses()) {
    if (!use.user().is(Op::Return)) return true;
  }
  return false;
}

void require_matchable(const Function& sought) {
  const Graph& body = *sought.body;
  if (body.node_count() == 0 || body.output_count() == 0) reject(sought, "needs a node and an output");
  if (body.node_count() > kMaxPatternNodes) reject(sought, cat("has more than ", kMaxPatternNodes, " nodes"));
  for (const Value* input : body.inputs()) {
    if (!feeds_a_node(input)) reject(sought, cat("never reads its input ", quote(input->name)));
  }
  for (const Value* output : body.outputs()) {
    if (output && output->producer() && !output->producer_if(Op::Constant)) continue;
    reject(sought, "may return only what its nodes compute, not an input or a constant");
  }
  for (const Node& node : body.nodes()) {
    if (node.has_subgraphs()) reject(node, "a pattern cannot hold a node with a body");
    if (node.is(Op::Constant) && !node.has_attribute_references() && !node.output()->constant()) {
      reject(node, "a pattern's Constant needs one dense value");
    }
    if (node.next() && std::none_of(node.outputs().begin(), node.outputs().end(), feeds_a_node)) {
      reject(node, "every node of a pattern must lead to its last node");
    }
  }
}

void require_fitting(const Function& sought, const Function& replacement) {
  const Graph &before = *sought.body, &after = *replacement.body;
  if (before.inputs().size() != after.inputs().size() || before.output_count() != after.output_count()) {
    reject(replacement, cat("must have ", counted(std::ssize(before.inputs()), "input"), " and ",
                            counted(before.output_count(), "output"), ", as its pattern has"));
  }
  if (std::count(after.outputs().begin(), after.outputs().end(), nullptr) > 0) reject(replacement, "omits an output");
  std::set<std::string> variables;
  for (const Attribute& fallback : replacement.attribute_defaults) variables.insert(fallback.name);
  for (const Node& node : before.nodes()) {
    for (const Attribute& attribute : node.attributes()) variables.insert(attribute.reference);
  }
  for_each_node(after, [&](const Node& node) {
    for (const Attribute& attribute : node.attributes()) {
      if (attribute.reference.empty() || variables.contains(attribute.reference)) continue;
      reject(node, cat("the pattern gives no value to @", attribute.reference));
    }
  });
}

}  // namespace

UserRule UserRuleAccess::wrap(Pattern pattern) {
  UserRule rule;
  rule.pattern_ = std::make_shared<const Pattern>(std::move(pattern));
  return rule;
}

std::vector<UserRule> read_rules(std::string text, const std::string& path) {
  const std::shared_ptr<Model> file = read_functions(std::move(text), path).model;
  std::vector<UserRule> rules;
  for (const Function* function : file->functions()) {
    const bool is_pattern = function->name.domain == kPatternDomain;
    if (!is_pattern && function->name.domain != kReplacementDomain) continue;
    if (file->find_function(function->name) != function) reject(*function, "is defined twice");
    OpName partner_name = function->name;
    partner_name.domain = is_pattern ? kReplacementDomain : kPatternDomain;
    const Function* partner = file->find_function(partner_name);
    if (!partner) reject(*function, cat("needs a function of that name in the domain \"", partner_name.domain, '"'));
    for_each_node(*function->body, require_known_operator);
    if (!is_pattern) continue;
    require_matchable(*function);
    require_fitting(*function, *partner);
    rules.push_back(UserRuleAccess::wrap({file, function, partner}));
  }
  if (rules.empty()) {
    throw Error(diagnose(*file, R"(there is no rule: that is two functions of one name, with the headers )"
                                R"(<domain: "pattern", ...> and <domain: "replacement", ...>)"));
  }
  return rules;
}

}  // namespace onnxc::core
