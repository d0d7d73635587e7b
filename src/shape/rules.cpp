// Finds a node's rule, and does what is common to all: types from the schema, declarations, small constants.
#include "shape/rules.h"

#include <algorithm>

#include "eval/evaluate.h"
#include "ops/schema.h"
#include "shape/inference.h"
#include "shape/lattice.h"

namespace onnxc::core {
namespace {

ElemType only_type(ElemTypeSet types) {
  for (int number = 1; (types & (types - 1)) == 0 && number < kElemTypeCount; ++number) {
    if (types == ElemTypeSet{1} << number) return static_cast<ElemType>(number);
  }
  return ElemType::undefined;
}

void types_from_schema(ShapeContext& cx, const Schema& schema) {
  for (int i = 0; i < cx.node().output_count(); ++i) {
    const Parameter* output = schema.output(i);
    if (!output) break;
    const TypeConstraint& allowed = schema.constraints[output->constraint];
    if (allowed.sequences != 0 || allowed.optional_tensors != 0 || allowed.other || cx.node().has_subgraphs()) continue;
    ElemType type = only_type(allowed.tensors);
    for (int j = 0; j < cx.input_count() && type == ElemType::undefined; ++j) {
      const Parameter* input = schema.input(j);
      if (input && input->constraint == output->constraint) type = cx.in(j).elem;
    }
    cx.set_type(type, i);
  }
}

// Inputs or attributes that the checker will complain of; a rule would only guess.
bool is_malformed(const ShapeContext& cx, const Schema& schema) {
  if (cx.input_count() < schema.min_inputs) return true;
  return std::any_of(schema.attributes.begin(), schema.attributes.end(), [&](const AttributeSchema& wanted) {
    if (!wanted.required && cx.node().attributes().empty()) return false;
    const Attribute* given = cx.attribute(wanted.name);
    return given ? given->kind != wanted.kind : wanted.required;
  });
}

void take_declarations(ShapeContext& cx) {
  for (int i = 0; i < cx.node().output_count(); ++i) {
    const Value* output = cx.node().output(i);
    if (!output || cx.out(i).shape) continue;
    refine_fact(cx.out(i), cx.inference().declared_fact(*output), [](Expr, Expr) { return false; });
  }
}

// Nothing is known of how an unknown operator runs its bodies, but they still read values that we know.
void infer_opaque_bodies(ShapeContext& cx) {
  if (!cx.node().has_subgraphs()) return;
  for (const Graph* body : cx.node().subgraphs()) cx.inference().infer_body(*body, {});
}

void infer_nonstandard(ShapeContext& cx) {
  infer_opaque_bodies(cx);
  if (const Function* callee = cx.node().callee()) {
    std::vector<Fact> results = cx.inference().infer_call(cx.node(), *callee);
    for (size_t i = 0; i < results.size(); ++i) cx.out(static_cast<int>(i)) = std::move(results[i]);
    for (int i = 0; i < cx.node().output_count(); ++i) {
      const Value* output = cx.node().output(i);
      if (output && cx.out(i).elem == ElemType::undefined && !cx.out(i).inner) return take_declarations(cx);
    }
    return;
  }
  const auto found = shape_rules().foreign.find({cx.node().domain(), cx.node().op_type()});
  if (found != shape_rules().foreign.end() && !cx.has_unknown_attribute()) {
    for (int i = 0; i < cx.node().output_count(); ++i) cx.set_type(cx.in(0).elem, i);
    found->second(cx);
  }
  take_declarations(cx);
}

Tensor known_tensor(const ShapeContext& cx, int i) {
  const Fact& fact = cx.in(i);
  if (fact.value) return fact.value.size() <= kMaxTrackedElements ? cx.tensor(i) : Tensor();
  const std::optional<Ints> elements = fact.constant_elements(), dims = fact.constant_shape();
  return elements && dims ? Tensor::from_ints(fact.elem, *dims, *elements) : Tensor();
}

// Sizes are also computed through fractions, as in floor(0.5 * 224). Formulas cannot follow that, but kernels can.
void evaluate_small_constant(ShapeContext& cx) {
  const Node& node = cx.node();
  const Fact& result = cx.out();
  if (result.elements || result.value || !result.shape || result.shape->size() > 1 || node.output_count() != 1) return;
  if (product(*result.shape).constant().value_or(INT64_MAX) > 8 || node.has_attribute_references()) return;
  std::vector<Tensor> operands;
  for (int i = 0; i < cx.input_count(); ++i) {
    operands.push_back(known_tensor(cx, i));
    if (cx.has(i) && !operands.back()) return;
  }
  if (operands.empty() || !operands[0] || !evaluates_exactly(node.op(), operands[0].type())) return;
  const std::optional<std::vector<Tensor>> values = evaluate(node, operands, 1024);
  if (values && values->size() == 1 && values->front()) cx.out() = fact_of_tensor(values->front());
}

}  // namespace

const ShapeRules& shape_rules() {
  static const ShapeRules kRules = [] {
    ShapeRules rules;
    for (const auto add :
         {add_elementwise_shapes, add_generator_shapes, add_reshape_shapes, add_slice_shapes, add_index_shapes,
          add_reduction_shapes, add_matrix_shapes, add_window_shapes, add_image_shapes, add_network_shapes,
          add_control_flow_shapes, add_sequence_shapes, add_signal_shapes, add_packing_shapes, add_ml_shapes,
          add_microsoft_shapes, add_preview_shapes}) {
      add(rules);
    }
    return rules;
  }();
  return kRules;
}

void ShapeRules::add(std::initializer_list<Op> ops, ShapeRule rule) {
  for (const Op op : ops) add(op, rule);
}

void ShapeRules::add_foreign(std::string_view domain, std::initializer_list<std::string_view> names, ShapeRule rule) {
  for (const std::string_view name : names) foreign[{domain, name}] = rule;
}

void ShapeRules::add_microsoft(std::initializer_list<std::string_view> names, ShapeRule rule) {
  add_foreign("com.microsoft", names, rule);
}

void apply_shape_rule(ShapeContext& cx) {
  const Schema* schema = schema_of(cx.node());
  if (!schema) return infer_nonstandard(cx);
  types_from_schema(cx, *schema);
  const ShapeRule rule = shape_rules().standard[static_cast<int>(cx.op())];
  if (!rule || cx.has_unknown_attribute() || is_malformed(cx, *schema)) return infer_opaque_bodies(cx);
  rule(cx);
  evaluate_small_constant(cx);
  for (int i = 0; i < cx.node().output_count(); ++i) name_unknown_elements(cx.algebra(), cx.out(i));
}

void same_shape(ShapeContext& cx) { cx.copy_shape(); }

void replace_last_axis(ShapeContext& cx, Expr size) {
  const Shape* input = cx.shape_of_min_rank(0, 1);
  if (input) cx.set_shape(joined_dims(dims_between(*input, 0, rank_of(*input) - 1), {size}));
}

void move_elements(ShapeContext& cx, int output, const std::function<void(Ints&)>& to_input) {
  const Exprs* source = cx.elements(0);
  if (!source) return;
  const std::optional<Ints> dims = cx.out(output).constant_shape(), source_dims = cx.in(0).constant_shape();
  const int64_t count = dims ? element_count(*dims).value_or(INT64_MAX) : INT64_MAX;
  if (!dims || !source_dims || count > kMaxTrackedElements) return;
  Exprs moved;
  moved.reserve(count);
  Ints position;
  for (int64_t flat = 0; flat < count; ++flat) {
    position.resize(dims->size());
    for (int64_t axis = std::ssize(*dims) - 1, rest = flat; axis >= 0; rest /= (*dims)[axis--]) {
      position[axis] = rest % (*dims)[axis];
    }
    to_input(position);
    if (position.size() != source_dims->size()) return;
    int64_t index = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) {
      if (position[axis] < 0 || position[axis] >= (*source_dims)[axis]) return;
      index = index * (*source_dims)[axis] + position[axis];
    }
    moved.push_back((*source)[index]);
  }
  cx.set_elements(std::move(moved), output);
}

std::optional<Exprs> broadcast_elements(const ShapeContext& cx, int i, const Shape& dims) {
  const Exprs* source = cx.elements(i);
  if (!source) return std::nullopt;
  const Shape& own = *cx.shape(i);
  if (own == dims) return *source;
  const std::optional<Ints> sizes = constants_of(dims);
  const int64_t count = sizes ? element_count(*sizes).value_or(INT64_MAX) : INT64_MAX;
  if (!sizes || count > kMaxTrackedElements || own.size() > dims.size()) return std::nullopt;
  Exprs result(count);
  for (int64_t flat = 0; flat < count; ++flat) {
    int64_t index = 0, stride = 1, rest = flat;
    for (size_t back = 1; back <= own.size(); ++back) {
      const int64_t size = (*sizes)[sizes->size() - back], own_size = own[own.size() - back].offset();
      if (own_size != 1 && own_size != size) return std::nullopt;
      index += own_size == 1 ? 0 : rest % size * stride;
      rest /= size;
      stride *= own_size;
    }
    result[flat] = (*source)[index];
  }
  return result;
}

}  // namespace onnxc::core
