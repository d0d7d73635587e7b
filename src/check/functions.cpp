// Model-local functions: their definitions, their calls, and recursion.
#include <algorithm>

#include "check/checks.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::string function_name(const Function& function) { return quote(to_string(function.name)); }

void report_repeats(std::vector<std::string> names, std::string_view noun, const Graph& body, Findings& findings) {
  std::sort(names.begin(), names.end());
  const auto repeated = std::adjacent_find(names.begin(), names.end());
  if (repeated == names.end()) return;
  findings.add(Gravity::formality, body, cat("the ", noun, ' ', quote(*repeated), " is listed twice"));
}

void check_definition(const Function& function, Findings& findings) {
  const Graph& body = *function.body;
  if (function.name.name.empty()) findings.add(Gravity::formality, body, "it has no name");
  if (body.model().find_function(function.name) != &function) {
    findings.add(Gravity::tolerated, body, "it is defined twice", "calls reach the first; an overload tells two apart");
  }
  if (!findings.is_strict()) return;
  report_repeats(attribute_names_of(function), "attribute", body, findings);
  std::vector<std::string> outputs(body.output_count());
  for (int i = 0; i < body.output_count(); ++i) outputs[i] = body.port(i).name;
  report_repeats(std::move(outputs), "output", body, findings);
}

// A function on the path of the search, with the calls in it that are still to follow.
struct Caller {
  const Function* function;
  std::vector<const Node*> calls;
};

Caller caller_for(const Function& function) {
  Caller caller{&function, {}};
  for_each_node(*function.body, [&](const Node& node) {
    if (node.callee()) caller.calls.push_back(&node);
  });
  return caller;
}

// `cycle` starts with the function that `call` calls, and ends with the one that holds it.
void report_recursion(std::span<const Caller> cycle, const Node& call, Findings& findings) {
  constexpr size_t kMaxNamed = 8;
  std::vector<std::string> between;
  for (const Caller& caller : cycle.first(std::min(cycle.size() - 1, kMaxNamed))) {
    between.push_back(function_name(*caller.function));
  }
  if (cycle.size() - 1 > kMaxNamed) between.emplace_back("...");
  findings.add(Gravity::fatal, call,
               cat("the function ", function_name(*cycle.back().function), " calls itself",
                   between.empty() ? "" : " through ", join(between)),
               "recursion is not allowed, even if it would end; use a Loop");
}

// A depth-first search with its own stack, as a chain of calls may be of any length.
void check_recursion(const Model& model, Findings& findings) {
  constexpr int64_t kUnseen = -1, kDone = -2;
  std::vector<int64_t> place_on_path(model.graph_id_limit(), kUnseen);
  std::vector<Caller> path;
  const auto enter = [&](const Function& function) {
    place_on_path[function.body->id()] = std::ssize(path);
    path.push_back(caller_for(function));
  };
  for (const Function* start : model.functions()) {
    if (place_on_path[start->body->id()] == kUnseen) enter(*start);
    while (!path.empty()) {
      Caller& current = path.back();
      if (current.calls.empty()) {
        place_on_path[current.function->body->id()] = kDone;
        path.pop_back();
        continue;
      }
      const Node& call = *current.calls.back();
      current.calls.pop_back();
      const int64_t place = place_on_path[call.callee()->body->id()];
      if (place == kUnseen) enter(*call.callee());
      if (place >= 0) report_recursion(std::span(path).subspan(place), call, findings);
    }
  }
}

// A node that always runs with the function and cannot do without `parameter`, if there is one.
const Node* node_requiring(const Value& parameter) {
  for (const Use& use : parameter.uses()) {
    const Schema* schema = &use.user().graph() == &parameter.graph() ? binding_schema(use.user()) : nullptr;
    const Parameter* role = schema ? schema->input(use.index()) : nullptr;
    if (role && role->arity == Arity::required) return &use.user();
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> attribute_names_of(const Function& function) {
  std::vector<std::string> names = function.attribute_names;
  for (const Attribute& attribute : function.attribute_defaults) names.push_back(attribute.name);
  return names;
}

void check_functions(const Model& model, Findings& findings) {
  for (const Function* function : model.functions()) check_definition(*function, findings);
  check_recursion(model, findings);
}

void check_call(const Node& call, const Function& callee, Findings& findings) {
  const Values& parameters = callee.body->inputs();
  if (call.input_count() > std::ssize(parameters)) {
    findings.add(Gravity::fatal, call,
                 cat("the function ", function_name(callee), " takes ", counted(std::ssize(parameters), "input"),
                     ", not ", call.input_count()));
  }
  if (call.output_count() > callee.body->output_count()) {
    findings.add(Gravity::fatal, call,
                 cat("the function ", function_name(callee), " gives ", counted(callee.body->output_count(), "output"),
                     ", not ", call.output_count()));
  } else if (call.output_count() < callee.body->output_count()) {
    findings.add(Gravity::formality, call,
                 cat("the function ", function_name(callee), " gives ", counted(callee.body->output_count(), "output"),
                     ", but the call lists ", call.output_count()),
                 "write \"\" for an output that is not wanted");
  }
  for (int i = 0; i < std::ssize(parameters); ++i) {
    const Node* needy =
        call.input(i) || findings.is_placeholder(parameters[i]) ? nullptr : node_requiring(*parameters[i]);
    if (!needy) continue;
    findings.add(Gravity::fatal, call,
                 cat("the call omits input ", i, " of ", function_name(callee), ", ", quote(parameters[i]->name),
                     ", which its ", needy->op_type(), " needs"));
  }
  if (!findings.is_strict() || call.attributes().empty()) return;
  const std::vector<std::string> names = attribute_names_of(callee);
  for (const Attribute& attribute : call.attributes()) {
    if (std::find(names.begin(), names.end(), attribute.name) != names.end()) continue;
    findings.add(Gravity::remark, call,
                 cat("the function ", function_name(callee), " has no attribute ", quote(attribute.name),
                     suggest(attribute.name, names)));
  }
}

}  // namespace onnxc::core
