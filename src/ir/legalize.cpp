#include "ir/legalize.h"

#include <unordered_set>

#include "ir/naming.h"
#include "ir/walk.h"

namespace onnxc::core {
namespace {

Type type_of_tensor(const Tensor& tensor) {
  std::vector<Dim> dims;
  for (const int64_t size : tensor.dims()) dims.push_back(Dim::of(size));
  return Type::tensor(tensor.type(), std::move(dims));
}

void list_initializers_as_inputs(Graph& graph) {
  for (Value* value : graph.initializers()) {
    if (value->is_input() || !value->initializer()) continue;
    value->declared = declare(type_of_tensor(value->initializer()), value->declared);
    graph.list_as_input(value);
  }
}

void turn_initializers_into_nodes(Graph& graph) {
  if (graph.initializers().empty()) return;
  Node& front = graph.first_node() ? *graph.first_node() : graph.return_node();
  for (Value* value : graph.initializers()) {
    if (value->is_input() || value->is_unused()) continue;
    Attribute content("value", value->initializer());
    if (const SparseTensor* sparse = value->sparse_initializer()) {
      content.name = "sparse_value";
      content.kind = AttrKind::sparse_tensor;
      content.value = std::vector<SparseTensor>{*sparse};
    }
    Value* result = graph.insert_before(front, Op::Constant, {}, 1, {std::move(content)}).output();
    result->name = value->name;
    value->replace_uses_with(result);
  }
  graph.remove_unused_initializers();
}

void place_initializers(Graph& graph) {
  const bool is_main = &graph == &graph.model().graph();
  const bool must_be_inputs = graph.model().ir_version < 4;
  if (is_main) {
    if (must_be_inputs) list_initializers_as_inputs(graph);
  } else if (must_be_inputs || !graph.owner()) {
    turn_initializers_into_nodes(graph);
  }
}

// Identity takes a sequence only from opset 14 on. Before that, an item is added and taken off again.
Value* append_copy(Graph& graph, Value* value, const Type* type) {
  const bool is_old_sequence = type && type->kind == TypeKind::sequence && type->inner && graph.opset() < 14;
  if (!is_old_sequence) return graph.append(Op::Identity, {value}).output();
  const ElemType elem = type->inner->elem;
  const Tensor empty = elem == ElemType::string ? Tensor::from_strings({0}, {}) : Tensor::from_ints(elem, {0}, {});
  Value* item = graph.append(Op::Constant, {}, 1, {{"value", empty}}).output();
  return graph.append(Op::SequenceErase, {graph.append(Op::SequenceInsert, {value, item}).output()}).output();
}

void return_a_copy(Graph& graph, int i) {
  Value* copy = append_copy(graph, graph.output(i), graph.port(i).declared_type());
  copy->name = graph.port(i).name;
  graph.set_output(i, copy);
}

// A value can have only one name, and an input keeps its own.
void bind_main_outputs(Graph& graph) {
  const std::vector<std::string>& pinned_list = graph.model().pinned_names;
  const std::unordered_set<std::string_view> pinned(pinned_list.begin(), pinned_list.end());
  std::unordered_set<const Value*> bound;
  for (int i = 0; i < graph.output_count(); ++i) {
    if (graph.output(i) && graph.output(i)->name == graph.port(i).name) bound.insert(graph.output(i));
  }
  for (int i = 0; i < graph.output_count(); ++i) {
    Value* value = graph.output(i);
    const std::string& name = graph.port(i).name;
    if (!value || name.empty() || value->name == name) continue;
    if (value->is_input() || pinned.contains(value->name) || !bound.insert(value).second) {
      return_a_copy(graph, i);
      // An output that is listed twice stays one value.
      for (int j = i + 1; j < graph.output_count(); ++j) {
        if (graph.output(j) == value && graph.port(j).name == name) graph.set_output(j, graph.output(i));
      }
    } else {
      value->name = name;
    }
  }
}

// Whether output `i` of a Loop's or Scan's body is one of its inputs, but not the one that it is carried to.
bool returns_another_input(const Graph& graph, int i) {
  const Node* owner = graph.owner();
  if (!owner || !graph.output(i)->is_input() || !(owner->is(Op::Loop) || owner->is(Op::Scan))) return false;
  const int64_t place = owner->is(Op::Loop) ? i + 1 : i;
  const int64_t carried = std::ssize(graph.inputs()) - owner->int_attribute("num_scan_inputs", 0);
  return place >= carried || graph.inputs()[place] != graph.output(i);
}

// Some runtimes want each result of a body or function to be a distinct value of that body. They also lose track of an
// input that is returned in another position than the one it is carried in, and of a function's input that is returned.
void bind_inner_outputs(Graph& graph) {
  std::unordered_set<const Value*> returned;
  for (int i = 0; i < graph.output_count(); ++i) {
    const Value* value = graph.output(i);
    if (!value) continue;
    const bool returned_as_written = graph.port(i).name == value->name;
    const bool is_alias = (value->is_input() && !returned_as_written) || returns_another_input(graph, i);
    if (&value->graph() != &graph || is_alias || !returned.insert(value).second) return_a_copy(graph, i);
  }
}

}  // namespace

void legalize(Model& model) {
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [&](Graph& graph) {
      &graph == &model.graph() ? bind_main_outputs(graph) : bind_inner_outputs(graph);
      place_initializers(graph);
    });
    make_names_unique(*root);
  }
}

}  // namespace onnxc::core
