#include "passes/onnx_inference.h"

#include <algorithm>
#include <unordered_set>

#include "ir/walk.h"
#include "ops/views.h"
#include "rewrite/failing_bodies.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Runtimes take negative axes before opset 11 too, where it gets them wrong. `rank` is that of the tensor they count
// in.
void count_axes_from_front(Node& node, std::optional<int> rank) {
  if (!rank || node.has_attribute_references()) return;
  if (const int64_t axis = node.int_attribute("axis", 0); axis < 0 && axis >= -*rank)
    node.set_attribute({"axis", axis + *rank});
  if (!node.attribute("axes")) return;
  Ints axes = node.ints_attribute("axes");
  for (int64_t& axis : axes) axis += axis < 0 && axis >= -*rank ? *rank : 0;
  node.set_attribute({"axes", std::move(axes)});
}

bool has_negative_axis_too_early(const Node& node) {
  if (!(node.is(Op::Flatten) || node.is(Op::Squeeze) || node.is(Op::Unsqueeze)) || node.opset() >= 11) return false;
  return node.int_attribute("axis", 0) < 0 ||
         std::ranges::any_of(node.ints_attribute("axes"), [](int64_t axis) { return axis < 0; });
}

// Before opset 11 it expects the axes in order, and each once.
void sort_squeezed_axes(Node& squeeze) {
  Ints axes = squeeze.ints_attribute("axes");
  if (squeeze.opset() >= 11 || std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end()) return;
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  squeeze.set_attribute({"axes", std::move(axes)});
}

// Runtimes take a list of one for a scalar, and so does it until all three operands are constant.
void make_range_operands_scalar(Node& range) {
  for (int i = 0; i < range.input_count(); ++i) {
    const Tensor tensor = range.input(i) ? range.input(i)->constant() : Tensor();
    if (!tensor || tensor.rank() != 1 || tensor.size() != 1) continue;
    const Tensor scalar = tensor.reshaped({});
    Graph& root = range.graph().root();
    const auto twin = std::ranges::find_if(root.initializers(), [&](const Value* other) {
      return other->is_constant() && identical(other->initializer(), scalar);
    });
    range.set_input(i, twin != root.initializers().end() ? *twin : root.add_initializer({}, scalar));
  }
}

// It does not see into an outer constant, and so takes empty scales for a rival of the sizes.
void show_empty_scales(Node& resize) {
  const Tensor scales = resize.input(2) ? resize.input(2)->constant() : Tensor();
  if (!scales || scales.size() > 0 || &resize.input(2)->graph() == &resize.graph()) return;
  if (resize.opset() >= 13) return resize.set_input(2, nullptr);
  const Tensor unlabelled(scales.type(), scales.dims(), scales.storage());
  resize.set_input(2, resize.graph().insert_before(resize, Op::Constant, {}, 1, {{"value", unlabelled}}).output());
}

// Whether the node's second operand is a constant that is refused on loading, though the node may never run, or though
// runtimes accept the same numbers when they are computed.
bool has_refused_constant(const Node& node) {
  const bool may_refuse =
      node.is(Op::Div) || node.is(Op::Mod) || node.is(Op::Expand) || node.is(Op::Reshape) || node.is(Op::TopK);
  const Ints numbers = may_refuse ? constant_ints(node.input(1)).value_or(Ints()) : Ints();
  const bool has_zero = std::ranges::count(numbers, 0) > 0;
  const bool has_negative = std::ranges::any_of(numbers, [](int64_t number) { return number < 0; });
  if (node.is(Op::Reshape)) return has_zero && has_negative && op::Reshape(node).allow_zero();
  return node.is(Op::Expand) ? has_negative : has_zero;
}

// Gives the node its own copy of a constant initializer that others read too.
void unshare_input(Node& node, int i) {
  const Value* value = node.input(i);
  if (value && value->use_count() > 1 && value->is_initializer() && value->is_constant())
    node.set_input(i, node.graph().root().add_initializer({}, value->constant()));
}

// In training, the new statistics may be written over the old ones, which no other node must then share.
void unshare_statistics(Node& norm) {
  for (const int i : {3, 4}) unshare_input(norm, i);
}

// Asked to avoid saturation, a runtime converts each int8 weight and its zero point, and fails on one that it has met.
void unshare_zero_point(Node& node) {
  const auto int8_rank = [](const Value* value) {
    const bool is_int8 =
        value && value->is_initializer() && value->is_constant() && value->constant().type() == ElemType::int8;
    return is_int8 ? value->constant().rank() : -1;
  };
  for (int i = 0; i + 2 < node.input_count(); ++i) {
    // The zero point follows the weight's scale, or else the other operand's zero point.
    if (int8_rank(node.input(i)) >= 2 && int8_rank(node.input(i + 2)) >= 0) unshare_input(node, i + 2);
  }
}

bool may_read_int8_weight(const Node& node) {
  return node.is(Op::DequantizeLinear) || node.is(Op::QLinearConv) || node.is(Op::QLinearMatMul) ||
         node.is(Op::MatMulInteger);
}

// It takes sizes of unknown length for none.
void declare_length_of_sizes(const Node& resize, FactCache& cache) {
  Value& sizes = *resize.input(3);
  // A body does not see into an outer constant either.
  if (sizes.is_constant() && &sizes.graph() == &resize.graph()) return;
  const std::optional<int> rank = cache.current().of(resize.input(0)).rank();
  // In another graph the list could have another length when this node does not run.
  if (!rank || (&sizes.graph() != &resize.graph() && !cache.current().of(&sizes).constant_shape())) return;
  const int64_t length = resize.attribute("axes") ? std::ssize(resize.ints_attribute("axes")) : *rank;
  const Type type = Type::tensor(ElemType::int64, std::vector{Dim::of(length)});
  if (sizes.is_input() && cache.current().of(&sizes).constant_shape()) return;
  if (!sizes.is_constant()) sizes.declared = declare(type, sizes.declared);
  // What a graph declares for its output counts before that.
  for (int i = 0; i < sizes.graph().output_count(); ++i) {
    Port& port = sizes.graph().port(i);
    if (sizes.graph().output(i) == &sizes) port.declared = declare(type, port.declared);
  }
}

// It takes packed values of unknown width for empty ones, and so gives the result a width of 0.
void declare_width_of_values(Value& values, FactCache& cache) {
  const Fact& fact = cache.current().of(&values);
  if (!values.producer() || values.declared || values.is_constant() || fact.rank() != 3) return;
  if (fact.shape->back().is_constant()) values.declared = declare(to_type(fact));
}

// In opset 10 it lets a sliced axis keep its name, and some runtimes then reuse a buffer of another size.
class SlicedAxisNamer {
 public:
  explicit SlicedAxisNamer(Graph& root) {
    for (const Value* value : values_defined_under(root)) take_names(value->declared_type());
    for_each_graph(root, [&](const Graph& graph) {
      for (int i = 0; i < graph.output_count(); ++i) take_names(graph.port(i).declared_type());
    });
  }

  void name_axes(Value& result, const Fact& before, const Fact& after) {
    const auto is_returned = [](const Value& value) {
      for (const Use& use : value.uses()) {
        if (use.user().is(Op::Return)) return true;
      }
      return false;
    };
    if (!before.shape || before.rank() != after.rank() || after.elem == ElemType::undefined || is_returned(result))
      return;
    Type type = result.declared_type() && result.declared_type()->dims ? *result.declared_type() : to_type(after);
    if (!type.dims || type.dims->size() != after.shape->size()) return;
    bool is_needed = false;
    for (size_t axis = 0; axis < type.dims->size(); ++axis) {
      if ((*before.shape)[axis].is_constant() || (*before.shape)[axis] == (*after.shape)[axis]) continue;
      is_needed = true;
      Dim& dim = (*type.dims)[axis];
      if (!dim.size && !dim.name) dim.name = new_name();
    }
    if (is_needed) result.declared = declare(std::move(type), result.declared);
  }

 private:
  void take_names(const Type* type) {
    if (!type || !type->dims) return;
    for (const Dim& dim : *type->dims) taken_.insert(dim.name.value_or(""));
  }

  std::string new_name() {
    std::string name;
    do name = cat("sliced_", ++count_);
    while (taken_.contains(name));
    return name;
  }

  std::unordered_set<std::string> taken_;
  int64_t count_ = 0;
};

}  // namespace

void declare_for_onnx_inference(FactCache& cache) {
  Graph& root = cache.model().graph();
  std::optional<SlicedAxisNamer> namer;
  // With the right axes, ONNX's inference could see a failure that the wrong ones hide.
  const FrozenNodes frozen = root.opset() < 11 ? nodes_behind_failures(cache) : FrozenNodes();
  for_each_node(root, [&](Node& node) {
    if (has_negative_axis_too_early(node) && !frozen.contains(node))
      count_axes_from_front(node, cache.current().of(node.is(Op::Unsqueeze) ? node.output() : node.input(0)).rank());
    if (node.is(Op::Split) && node.opset() >= 18 && !node.input(1) && !node.attribute("num_outputs")) {
      // Runtimes make equal parts then, but ONNX's inference wants to be told.
      node.set_attribute({"num_outputs", node.output_count()});
    } else if (node.is(Op::Resize) && node.input(3)) {
      declare_length_of_sizes(node, cache);
    } else if (node.is(Op::Attention) && node.attribute("kv_num_heads") && node.input(2)) {
      declare_width_of_values(*node.input(2), cache);
    } else if (node.is(Op::Slice) && node.opset() == 10 && node.output()) {
      if (!namer) namer.emplace(root);
      namer->name_axes(*node.output(), cache.current().of(node.input(0)), cache.current().of(node.output()));
    }
  });
}

void suit_onnx_inference(FactCache& cache) {
  declare_for_onnx_inference(cache);
  Graph& root = cache.model().graph();
  bool may_free_constants = false;
  for_each_node(root, [&](Node& node) {
    if (node.is(Op::Squeeze)) {
      sort_squeezed_axes(node);
    } else if (has_refused_constant(node)) {
      node.set_input(1, node.graph().insert_before(node, Op::Identity, {node.input(1)}).output());
    } else if (node.is(Op::BatchNormalization) && node.output_count() > 1) {
      unshare_statistics(node);
    } else if (may_read_int8_weight(node)) {
      unshare_zero_point(node);
    } else if (node.is(Op::Range)) {
      make_range_operands_scalar(node);
      may_free_constants = true;
    } else if (node.is(Op::Resize) && node.input(3)) {
      show_empty_scales(node);
      may_free_constants = true;
    }
  });
  if (may_free_constants) root.remove_unused_initializers();
}

}  // namespace onnxc::core
