#include "passes/legalize/declarations.h"

#include <algorithm>
#include <set>

#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The name of the input dimension that `size` is; empty if there is none.
std::string input_dim_name(Expr size, const Model& model, const Facts& facts) {
  for (const Value* input : model.graph().inputs()) {
    const Type* type = input->declared_type();
    const std::optional<Shape>& shape = facts.of(input).shape;
    if (!type || !type->dims || !shape || shape->empty() || size.is_constant()) continue;
    if (shape->front() == size && has_name(type->dims->front())) return *type->dims->front().name;
  }
  return {};
}

DeclarationPtr with_dim_renamed(const DeclarationPtr& declared, const std::string& from, const std::string& to) {
  if (!declared || !declared->type || !declared->type->dims) return declared;
  Type type = *declared->type;
  for (Dim& dim : *type.dims) {
    if (dim.name == from) dim.name = to;
  }
  return declare(std::move(type), declared);
}

}  // namespace

const Value* input_with_unnamed_size(const Model& model) {
  for (const Value* input : model.graph().true_inputs()) {
    const Type* type = input->declared_type();
    const auto is_unnamed = [](const Dim& dim) { return !(dim.size >= 0) && !has_name(dim); };
    if (type && type->dims && std::ranges::any_of(*type->dims, is_unnamed)) return input;
  }
  return nullptr;
}

std::optional<std::pair<std::string, std::string>> two_batch_names(const Node& node, const Facts& facts) {
  if (!node.is(Op::Reshape) || !node.input(1)) return std::nullopt;
  const std::optional<Shape>& shape = facts.of(node.input(0)).shape;
  const std::optional<Exprs>& sizes = facts.of(node.input(1)).elements;
  if (!shape || shape->empty() || !sizes || std::ranges::count(*sizes, Expr(-1)) == 0) return std::nullopt;
  if (exact_div(product(*shape), sizes->front())) return std::nullopt;
  const std::pair names{input_dim_name(shape->front(), node.model(), facts),
                        input_dim_name(sizes->front(), node.model(), facts)};
  const bool differ = !names.first.empty() && !names.second.empty() && names.first != names.second;
  return differ ? std::optional(names) : std::nullopt;
}

std::vector<Diagnostic> unify_batch_names(Model& model, const Facts& facts, const Target& target) {
  std::vector<std::pair<std::string, std::string>> renamings;
  std::set<std::string> gone;
  std::vector<Diagnostic> warnings;
  for_each_node(model.graph(), [&](const Node& node) {
    const auto names = two_batch_names(node, facts);
    if (!names || gone.contains(names->second) || !gone.insert(names->first).second) return;
    renamings.push_back(*names);
    warnings.push_back(
        diagnose(node,
                 cat(target.title(), " loads this only if the sizes ", quote(names->first), " and ",
                     quote(names->second), " are one, so the inputs now call both ", quote(names->second)),
                 Severity::warning));
  });
  Graph& graph = model.graph();
  for (const auto& [from, to] : renamings) {
    for (Value* input : graph.inputs()) input->declared = with_dim_renamed(input->declared, from, to);
    for (int i = 0; i < graph.output_count(); ++i)
      graph.port(i).declared = with_dim_renamed(graph.port(i).declared, from, to);
  }
  return warnings;
}

void drop_dynamic_declarations(Model& model) {
  for_each_node(model.graph(), [](Node& node) {
    for (Value* output : node.outputs()) {
      const Type* type = output && !node.is(Op::Other) ? output->declared_type() : nullptr;
      if (type && type->dims && !std::ranges::all_of(*type->dims, [](const Dim& dim) { return dim.size >= 0; }))
        output->declared = nullptr;
    }
  });
}

}  // namespace onnxc::core
