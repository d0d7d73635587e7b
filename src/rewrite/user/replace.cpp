#include "rewrite/user/replace.h"

#include <algorithm>

#include "ir/clone.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/schema.h"
#include "rewrite/user/conditions.h"
#include "rewrite/user/versions.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool is_bound(const Binding& binding, const Node* node) {
  return std::find(binding.nodes.begin(), binding.nodes.end(), node) != binding.nodes.end();
}

Values bound_values(const Binding& binding, Values pattern_values) {
  for (Value*& value : pattern_values) value = binding.of(value);
  return pattern_values;
}

// The root, unless a result that is made earlier is also read earlier.
Node& insertion_point(const Binding& binding, const Values& results) {
  Node* position = binding.nodes.front();
  for (const Value* result : results) {
    if (result->producer() == binding.nodes.front()) continue;
    for (const Use& use : result->uses()) {
      Node* reader = use.user().anchor_in(position->graph());
      if (!is_bound(binding, reader) && reader->comes_before(*position)) position = reader;
    }
  }
  return *position;
}

std::string obstacle_in_readers(const Pattern& pattern, const Binding& binding) {
  const Values results = bound_values(binding, pattern.sought->body->outputs());
  for (const Node* node : binding.nodes) {
    for (const Value* value : node->outputs()) {
      if (!value || std::find(results.begin(), results.end(), value) != results.end()) continue;
      for (const Use& use : value->uses()) {
        if (!is_bound(binding, &use.user())) return cat(quote(value->name), " is also read outside the pattern");
      }
    }
  }
  Node& position = insertion_point(binding, results);
  for (const Value* input : bound_values(binding, pattern.sought->body->inputs())) {
    if (!input) continue;
    if (is_bound(binding, input->producer())) return cat("the input ", quote(input->name), " is made by the pattern");
    if (!is_visible_at(*input, position)) return cat("a result is read before ", quote(input->name), " is made");
  }
  return {};
}

std::string obstacle_in_opsets(const Function& function, const Graph& target) {
  std::string obstacle;
  for_each_node(*function.body, [&](const Node& node) {
    const int opset = target.opset(node.domain());
    // A pattern's Constant stands for a tensor, and a replacement's becomes an initializer.
    if (opset == 0 || node.is(Op::Constant) || means_the_same_in(node, opset)) return;
    obstacle = cat("the ", function.name.domain, "'s ", node.op_type(), " is written for opset ", node.opset(),
                   ", and is not the same in the model's ", opset);
  });
  return obstacle;
}

std::string obstacle_in_omissions(const Pattern& pattern, const Binding& binding) {
  for (size_t i = 0; i < pattern.sought->body->inputs().size(); ++i) {
    const Value* input = pattern.sought->body->inputs()[i];
    if (binding.of(input)) continue;
    for (const Use& use : pattern.replacement->body->inputs()[i]->uses()) {
      if (use.user().is(Op::Other)) continue;
      const Schema* schema = schema_of(use.user());
      if (schema && schema->input(use.index())->arity == Arity::optional) continue;
      return cat("the model omits ", quote(input->name), ", which the replacement needs");
    }
  }
  return {};
}

void import_domain(const Node& copy, int version) {
  Function* function = copy.graph().function();
  for (OpsetImports* imports : {&copy.model().imports, function ? &function->imports : nullptr}) {
    if (imports && imported_version(*imports, copy.domain()) == 0)
      set_imported_version(*imports, copy.domain(), version);
  }
}

bool fill_reference(Attribute& attribute, const Pattern& pattern, const Binding& binding) {
  const auto bound = binding.attributes.find(attribute.reference);
  const Attribute* content = bound != binding.attributes.end() && bound->second ? &*bound->second : nullptr;
  for (const Attribute& fallback : pattern.replacement->attribute_defaults) {
    if (!content && fallback.name == attribute.reference) content = &fallback;
  }
  if (!content) return false;
  std::string name = std::move(attribute.name);
  attribute = *content;
  attribute.name = std::move(name);
  return true;
}

// The new nodes go just before `position`. Returns the results.
Values instantiate(const Pattern& pattern, const Binding& binding, Node& position) {
  const Graph& body = *pattern.replacement->body;
  const Values inputs = bound_values(binding, pattern.sought->body->inputs());
  Cloner cloner;
  for (size_t i = 0; i < inputs.size(); ++i) cloner.map(body.inputs()[i], inputs[i]);
  cloner.on_reference = [&](Attribute& attribute) { return fill_reference(attribute, pattern, binding); };
  cloner.on_cloned = [&](Node& copy, const Node& original) {
    copy.position = position.position;
    import_domain(copy, original.opset());
    copy.drop_trailing_omitted_inputs();
    for (Value* output : copy.outputs()) {
      if (output) output->name.clear();
    }
    if (const Tensor tensor = copy.is(Op::Constant) ? copy.output()->constant() : Tensor()) {
      cloner.map(original.output(), position.graph().root().add_initializer({}, tensor));
      copy.erase();
    }
  };
  return cloner.splice_before(position, body);
}

bool proved_unlike(const Fact& a, const Fact& b) {
  if (a.kind == TypeKind::unknown || b.kind == TypeKind::unknown) return false;
  if (a.kind != b.kind || (a.elem != b.elem && a.elem != ElemType::undefined && b.elem != ElemType::undefined)) {
    return true;
  }
  return a.shape && b.shape &&
         !std::equal(a.shape->begin(), a.shape->end(), b.shape->begin(), b.shape->end(),
                     [](Expr x, Expr y) { return !proved_different(x, y); });
}

[[noreturn]] void blame(const Pattern& pattern, const Node& root, const std::string& fault) {
  throw Error(diagnose(root, cat("the rule ", quote(pattern.name()), " is wrong here: its replacement ", fault)));
}

}  // namespace

std::string obstacle_to(const Pattern& pattern, const Binding& binding, const Facts& facts) {
  if (const Value* value = mistyped_value(pattern, binding, facts)) {
    return cat(quote(value->name), " is not proved to be ", to_string(*value->declared_type()));
  }
  const Graph& target = binding.nodes.front()->graph();
  std::string obstacle = obstacle_in_opsets(*pattern.sought, target);
  if (obstacle.empty()) obstacle = obstacle_in_opsets(*pattern.replacement, target);
  if (obstacle.empty()) obstacle = obstacle_in_omissions(pattern, binding);
  return obstacle.empty() ? obstacle_in_readers(pattern, binding) : obstacle;
}

void replace_binding(Rewriter& rw, const Pattern& pattern, const Binding& binding) {
  const Facts& facts = rw.facts();
  const Node& root = *binding.nodes.front();
  const Values replaced = bound_values(binding, pattern.sought->body->outputs());
  Node& position = insertion_point(binding, replaced);
  const uint32_t first_new_id = root.model().node_id_limit();
  const Node* before = position.previous();
  const Values results = instantiate(pattern, binding, position);
  const auto is_new = [&](const Value* value) { return value->producer() && value->producer()->id() >= first_new_id; };

  // Nothing else would tell the type of an unknown operator's result.
  for (size_t i = 0; i < results.size(); ++i) {
    if (!is_new(results[i])) continue;
    const Fact& fact = facts.of(replaced[i]);
    results[i]->declared =
        fact.kind == TypeKind::unknown ? replaced[i]->declared : declare(to_type(fact), replaced[i]->declared);
  }
  for (Node* node = before ? before->next() : position.graph().first_node(); node != &position; node = node->next()) {
    if (!rw.adopt(*node)) blame(pattern, root, cat("cannot run: ", facts.contradictions().back().diagnostic.message));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Fact &got = facts.of(results[i]), &wanted = facts.of(replaced[i]);
    if (proved_unlike(got, wanted)) blame(pattern, root, cat("gives ", to_string(got), ", not ", to_string(wanted)));
    rw.replace(replaced[i], results[i]);
  }
  for (Node* node : binding.nodes) rw.discard(*node);
}

}  // namespace onnxc::core
