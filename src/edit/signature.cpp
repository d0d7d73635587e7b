// A new type is a Cast at the border, so the model computes as it did.
#include "edit/signature.h"

#include <algorithm>
#include <set>
#include <utility>

#include "cut/freeze.h"
#include "cut/lookup.h"
#include "cut/surgery.h"
#include "ir/locate.h"
#include "ops/emitter.h"
#include "ops/schema.h"
#include "shape/fact.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

Node& start_of(const Graph& graph) { return graph.first_node() ? *graph.first_node() : graph.return_node(); }

bool is_open(const Dim& dim) { return dim.size.value_or(-1) < 0; }

// An axis of another input that has this dimension's name, among those that stay inputs.
std::optional<std::pair<Value*, int64_t>> axis_named_like(const Dim& dim, const Values& others) {
  for (Value* other : others) {
    const Type* type = other->declared_type();
    for (size_t axis = 0; has_name(dim) && type && type->dims && axis < type->dims->size(); ++axis) {
      if ((*type->dims)[axis].name == dim.name) return std::pair{other, static_cast<int64_t>(axis)};
    }
  }
  return std::nullopt;
}

// A scalar for an input of dynamic shape is expanded to the sizes of the other inputs that have its dimensions.
// False if this is no such case.
bool freeze_at_dynamic_shape(Value& input, const Tensor& content, const Values& others) {
  const Type* type = input.declared_type();
  if (content.rank() != 0 || !type || type->kind != TypeKind::tensor || !type->dims) return false;
  const std::vector<Dim> dims = *type->dims;
  const auto is_unmatched = [&](const Dim& dim) { return is_open(dim) && !axis_named_like(dim, others); };
  const auto open = std::count_if(dims.begin(), dims.end(), is_open);
  const auto unmatched = std::find_if(dims.begin(), dims.end(), is_unmatched);
  // A lone size that no other input shares is the value's own to choose.
  if (open == 0 || (open == 1 && unmatched != dims.end())) return false;
  Emitter emitter(start_of(input.graph()));
  if (unmatched != dims.end() || !emitter.has(Op::Expand)) {
    const std::string cause = unmatched == dims.end()
                                  ? "Expand needs opset 8"
                                  : cat("no other input has the name of axis ", unmatched - dims.begin());
    throw Error(diagnose(input.graph().model(), cat("cannot fill ", quote(input.name), ", which is ", to_string(*type),
                                                    ", as ", cause, "; give a whole tensor with @FILE.npy")));
  }
  input.declared = declare(Type::tensor(type->elem, std::vector<Dim>()));
  freeze_input(input, content);
  Values sizes;
  for (const Dim& dim : dims) {
    const auto source = is_open(dim) ? axis_named_like(dim, others) : std::nullopt;
    sizes.push_back(source ? emitter.gather(emitter.emit(Op::Shape, {source->first}), emitter.ints({source->second}), 0)
                           : emitter.ints({*dim.size}));
  }
  Value* filled = emitter.emit(Op::Expand, {nullptr, emitter.concat(sizes, 0)});
  input.replace_uses_with(filled);
  filled->producer()->set_input(0, &input);
  filled->name = std::exchange(input.name, input.name + "_value");
  return true;
}

ElemType parse_type_name(const std::string& written) {
  const std::string name = lower_case(written);
  const std::optional<ElemType> type = parse_elem_type(name == "float32"   ? "float"
                                                       : name == "float64" ? "double"
                                                                           : name);
  if (type && (is_float(*type) || is_integer(*type) || *type == ElemType::boolean)) return *type;
  throw UsageError(cat(quote(written), " is not a numeric type, such as int32, uint8, float16, float or bool"));
}

struct Border {
  std::string name;
  const Type* type;
  bool has_default = false;
};

// The new element type for each of `borders`; undefined for those that keep theirs.
std::vector<ElemType> wanted_types(const Model& model, const std::vector<Border>& borders,
                                   const std::map<std::string, std::string>& requests, std::string_view side) {
  std::vector<ElemType> wanted(borders.size());
  std::vector<std::string> names;
  names.reserve(borders.size());
  for (const Border& border : borders) names.push_back(border.name);
  const Schema* cast = find_schema(Op::Cast, model.graph().opset());
  // "*" is applied first, so that a name overrides it.
  std::vector<std::pair<std::string, std::string>> ordered(requests.begin(), requests.end());
  std::stable_partition(ordered.begin(), ordered.end(), [](const auto& request) { return request.first == "*"; });
  for (const auto& [name, type_name] : ordered) {
    const ElemType type = parse_type_name(type_name);
    if (!cast || cast->since < 6 || !cast->accepts_input(0, type))
      throw Error(diagnose(
          model, cat("opset ", model.graph().opset(), " cannot cast ", to_string(type), "; convert the model first")));
    bool is_found = false;
    for (size_t i = 0; i < borders.size(); ++i) {
      const Border& border = borders[i];
      const bool is_tensor = border.type && border.type->kind == TypeKind::tensor;
      const ElemType own = is_tensor ? border.type->elem : ElemType::undefined;
      const bool is_alike = (is_float(own) && is_float(type)) || (is_integer(own) && is_integer(type));
      if (name == "*" ? !is_alike || border.has_default : border.name != name) continue;
      if (border.has_default || own == ElemType::string || !cast->accepts_input(0, own)) {
        throw Error(diagnose(model, cat("cannot change the type of the ", side, ' ', quote(name), ": ",
                                        border.has_default ? "it has a default" : "it is not a tensor of numbers")));
      }
      wanted[i] = own == type ? ElemType::undefined : type;
      is_found = true;
    }
    if (!is_found && name == "*")
      throw Error(diagnose(model, cat("no ", side, " is of the same kind, integer or float, as ", to_string(type))));
    if (!is_found) throw Error(diagnose(model, cat("there is no ", side, ' ', quote(name), suggest(name, names))));
  }
  return wanted;
}

DeclarationPtr with_element_type(const DeclarationPtr& declared, ElemType elem) {
  Type type = *declared->type;
  type.elem = elem;
  return declare(std::move(type), declared);
}

void change_input_types(Model& model, const std::map<std::string, std::string>& requests) {
  Graph& graph = model.graph();
  const Values inputs = graph.true_inputs();
  std::vector<Border> borders;
  for (const Value* input : inputs) borders.push_back({input->name, input->declared_type(), input->is_initializer()});
  const std::vector<ElemType> wanted = wanted_types(model, borders, requests, "input");
  Emitter emitter(start_of(graph));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (wanted[i] == ElemType::undefined) continue;
    if (is_returned(*inputs[i]))
      throw Error(
          diagnose(model, cat("cannot change the type of ", quote(inputs[i]->name), ", which is an output too")));
    Value* converted = emitter.cast(inputs[i], borders[i].type->elem);
    inputs[i]->replace_uses_with(converted);
    converted->producer()->set_input(0, inputs[i]);
    converted->name = cat(inputs[i]->name, '_', to_string(borders[i].type->elem));
    inputs[i]->declared = with_element_type(inputs[i]->declared, wanted[i]);
  }
}

void change_output_types(Model& model, const std::map<std::string, std::string>& requests) {
  Graph& graph = model.graph();
  std::vector<Border> borders;
  borders.reserve(graph.output_count());
  for (int i = 0; i < graph.output_count(); ++i) borders.push_back({graph.port(i).name, graph.port(i).declared_type()});
  const std::vector<ElemType> wanted = wanted_types(model, borders, requests, "output");
  Emitter emitter(graph.return_node());
  std::map<std::string, Value*> converted;
  for (int i = 0; i < graph.output_count(); ++i) {
    if (wanted[i] == ElemType::undefined) continue;
    Value* original = graph.output(i);
    Port& port = graph.port(i);
    if (original->is_input())
      throw Error(diagnose(model, cat("cannot change the type of ", quote(port.name), ", which is an input too")));
    Value*& result = converted[port.name];
    if (!result) result = emitter.cast(original, wanted[i]);
    result->name = port.name;
    original->name = cat(port.name, '_', to_string(borders[i].type->elem));
    port.declared = with_element_type(port.declared, wanted[i]);
    graph.set_output(i, result);
  }
}

void require_distinct(const std::vector<std::string>& names) {
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name)
      throw UsageError(cat("the order names ", quote(*name), " twice"));
  }
}

}  // namespace

void freeze_inputs(Model& model, const std::map<std::string, Tensor>& contents) {
  Values others = model.graph().true_inputs();
  erase_if(others, [&](const Value* input) { return contents.contains(input->name) || input->is_initializer(); });
  for (const auto& [name, content] : contents) {
    Value& input = *find_model_input(model, name);
    if (!freeze_at_dynamic_shape(input, content, others)) freeze_input(input, content);
  }
}

void change_signature_types(Model& model, const EditOptions& options) {
  change_input_types(model, options.input_types);
  change_output_types(model, options.output_types);
}

void reorder_signature(Model& model, const EditOptions& options) {
  Graph& graph = model.graph();
  require_distinct(options.input_order);
  require_distinct(options.output_order);
  for (auto name = options.input_order.rbegin(); name != options.input_order.rend(); ++name)
    move_input_to_front(*find_model_input(model, *name));
  for (auto name = options.output_order.rbegin(); name != options.output_order.rend(); ++name) {
    std::vector<std::string> names(graph.output_count());
    for (int i = 0; i < graph.output_count(); ++i) names[i] = graph.port(i).name;
    const int position = static_cast<int>(std::find(names.begin(), names.end(), *name) - names.begin());
    if (position == graph.output_count())
      throw Error(diagnose(model, cat("there is no output ", quote(*name), suggest(*name, names))));
    graph.insert_output(0, graph.output(position), graph.port(position));
    graph.remove_output(position + 1);
  }
}

}  // namespace onnxc::core
