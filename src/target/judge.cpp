// Target::judge(): compares one node with the forms that a target lists for its operator.
#include <algorithm>

#include "support/text.h"
#include "target/target_file.h"

namespace onnxc::core {
namespace {

ElemType element_type_in(const Fact& fact) {
  if (fact.kind == TypeKind::map) return ElemType::undefined;
  return fact.inner ? element_type_in(*fact.inner) : fact.elem;
}

Verdict refused(Obstacle obstacle, std::string reason) { return {Support::none, obstacle, std::move(reason)}; }

// Whether `value` is computed from constants alone or, with `from_sizes`, also from the sizes of tensors.
bool is_known_at_load(const Value* value, bool from_sizes) {
  constexpr size_t kMostValuesVisited = 256;
  std::vector<const Value*> pending{value};
  for (size_t i = 0; i < pending.size(); ++i) {
    if (pending[i]->is_constant()) continue;
    const Node* producer = pending[i]->producer();
    if (!producer || producer->has_subgraphs() || pending.size() > kMostValuesVisited) return false;
    if (from_sizes && (producer->is(Op::Shape) || producer->is(Op::Size))) continue;
    // A size stays a formula only as an int64.
    const bool leaves_int64 =
        producer->is(Op::Cast) && producer->int_attribute("to", 0) != static_cast<int64_t>(ElemType::int64);
    if (from_sizes && leaves_int64 && !is_known_at_load(producer->input(0), false)) return false;
    for (Value* input : producer->inputs()) {
      if (input && std::ranges::count(pending, input) == 0) pending.push_back(input);
    }
  }
  return true;
}

class NodeJudge {
 public:
  NodeJudge(const TargetSettings& settings, const Node& node, const FactOf& fact_of, int opset)
      : settings_(settings), node_(node), fact_of_(fact_of), opset_(opset) {
    for (const Values* values : {&node.inputs(), &node.outputs()})
      std::ranges::copy_if(*values, std::back_inserter(values_), [](const Value* value) { return value != nullptr; });
  }

  Verdict against_general_limits() const {
    for (const Value* value : values_) {
      const ElemType type = element_type_in(fact_of_(value));
      // The standard allows only int64 for axes and sizes, which a runtime reads while it loads the model.
      if (type == ElemType::int64 && value->is_constant()) continue;
      if (type != ElemType::undefined && !contains(settings_.types, type))
        return refused(Obstacle::type, cat("has no type ", to_string(type)));
    }
    return against_shape_limits(settings_.max_rank, settings_.static_shapes, "tensors");
  }

  // With `widens`, float16 counts as float.
  Verdict against(const OperatorForm& form, bool widens) const {
    const std::string_view op = node_.op_type();
    if (!form.opsets.contains(opset_)) return refused(Obstacle::opset, cat("has no ", op, " in opset ", opset_));
    for (const bool is_input : {true, false}) {
      for (const auto& [i, types] : is_input ? form.input_types : form.output_types) {
        const Value* value = is_input ? node_.input(i) : node_.output(i);
        const ElemType type = value ? element_type_in(fact_of_(value)) : ElemType::undefined;
        if (type == ElemType::undefined || contains(types, type)) continue;
        if (widens && type == ElemType::float16 && contains(types, ElemType::float32)) continue;
        if (!contains(settings_.tried_types, type))
          return {Support::unsure, Obstacle::type, cat("was not tried with ", op, " for ", to_string(type))};
        const std::string place = is_input && i == 0 ? "" : cat(" as ", is_input ? "input " : "output ", i);
        return refused(Obstacle::type, cat("has no ", op, " for ", to_string(type), place));
      }
    }
    for (const bool is_allowed : {true, false}) {
      for (const auto& [name, listed] : is_allowed ? form.attributes : form.except_attributes) {
        const std::optional<std::string> value = attribute_value(name);
        if (value && (std::ranges::count(listed, *value) > 0) != is_allowed)
          return refused(Obstacle::form, cat("has no ", op, " with ", name, " = ", *value));
      }
    }
    for (int i = form.max_inputs.value_or(node_.input_count()); i < node_.input_count(); ++i) {
      if (node_.input(i)) return refused(Obstacle::form, cat("has no ", op, " with input ", input_name(i)));
    }
    for (int i = form.max_outputs.value_or(node_.output_count()); i < node_.output_count(); ++i) {
      if (node_.output(i) && !node_.output(i)->is_unused())
        return refused(Obstacle::form, cat("has no ", op, " with more than ", counted(*form.max_outputs, "output")));
    }
    for (const int64_t position : form.constant_inputs) {
      const int i = static_cast<int>(position);
      if (!node_.input(i) || is_known_at_load(node_.input(i), settings_.symbolic_shapes)) continue;
      // The probe feeds such an input, but does not try one that is computed from sizes.
      if (!settings_.lists_all_operators && is_known_at_load(node_.input(i), true))
        return {Support::unsure, Obstacle::computed_input,
                cat("may need input ", input_name(i), " of ", op, " to be a constant")};
      return refused(Obstacle::computed_input, cat("needs input ", input_name(i), " of ", op, " to be a constant"));
    }
    Verdict verdict = against_shape_limits(form.max_rank, form.static_shapes, op);
    if (verdict.support != Support::native) return verdict;
    if (form.unsure) return {Support::unsure, Obstacle::form, cat("fails on some uses of ", op)};
    verdict.support = std::min(form.support(), widens ? Support::widened : Support::native);
    return verdict;
  }

 private:
  Verdict against_shape_limits(std::optional<int> max_rank, bool is_static, std::string_view subject) const {
    Verdict verdict;
    for (const Value* value : values_) {
      const Fact& fact = fact_of_(value);
      if (!fact.is_tensor() && fact.kind != TypeKind::unknown) continue;
      if (max_rank && fact.rank() > max_rank)
        return refused(Obstacle::rank, cat("has no ", subject, " of more than ", *max_rank, " dimensions"));
      if (is_static && !fact.constant_shape()) {
        return refused(Obstacle::dynamic_shape,
                       cat("needs fixed sizes for ", subject, ", but ", quote(value->name), " is ", to_string(fact)));
      }
      if (max_rank && !fact.rank())
        verdict = {Support::unsure, Obstacle::rank,
                   cat("limits ranks, and that of ", quote(value->name), " is unknown")};
    }
    return verdict;
  }

  std::optional<std::string> attribute_value(const std::string& name) const {
    const Attribute* attribute = node_.attribute(name);
    const Schema* schema = find_schema(node_.op(), opset_);
    if (!attribute && schema) attribute = schema->default_attribute(name);
    return attribute && attribute->reference.empty() ? std::optional(attribute_text(*attribute)) : std::nullopt;
  }

  std::string input_name(int i) const {
    const Schema* schema = find_schema(node_.op(), opset_);
    return schema && schema->input(i) ? quote(schema->input(i)->name) : cat(i);
  }

  const TargetSettings& settings_;
  const Node& node_;
  const FactOf& fact_of_;
  int opset_;
  Values values_;
};

}  // namespace

Verdict Target::judge(const Node& node, const FactOf& fact_of, std::optional<int> opset) const {
  if (is_group()) return primary().judge(node, fact_of, opset);
  if (!is_one_runtime()) return {};
  const int version = opset.value_or(node.opset());
  const TargetSettings& settings = file_->settings;
  const std::string name = to_string(node.op_name());
  const OperatorForms* forms = file_->find_operator(name);
  if (!forms && node.is(Op::Constant)) return {};
  const NodeJudge judge(settings, node, fact_of, version);
  Verdict general = judge.against_general_limits();
  if (general.support == Support::none && (forms ? !forms->empty() : !settings.lists_all_operators)) return general;
  if (!forms && node.is(Op::Other) && settings.custom_operators)
    return {Support::unsure, Obstacle::missing_operator, cat("runs ", name, " only if a plug-in supplies it")};
  if (!forms && !settings.lists_all_operators)
    return {Support::unsure, Obstacle::missing_operator, cat("was not tried with ", name)};
  if (!forms || forms->empty()) return refused(Obstacle::missing_operator, cat("has no operator ", name));

  // Of the forms that do not fit, the one that got furthest gives the reason.
  Verdict best = refused(Obstacle::none, {});
  for (const bool widens : {false, true}) {
    if (widens && (!settings.widens_float16 || runs(best.support))) break;
    for (const OperatorForm& form : *forms) {
      Verdict verdict = judge.against(form, widens);
      if (std::pair(verdict.support, verdict.obstacle) > std::pair(best.support, best.obstacle))
        best = std::move(verdict);
    }
  }
  // Optimizers write LayerNormalization in opsets that lack it, and most runtimes go by the name alone.
  if (best.obstacle == Obstacle::opset && !node.is(Op::Other) && !find_schema(node.op(), version) &&
      !settings.lists_all_operators)
    best = {Support::unsure, Obstacle::form, cat("was not tried with ", name, " in opset ", version)};
  return general.support < best.support ? general : best;
}

}  // namespace onnxc::core
