// Changes the layout of a model's inputs and outputs on request.
#include <algorithm>
#include <cctype>
#include <charconv>

#include "eval/evaluate.h"
#include "ir/locate.h"
#include "layout/edits.h"
#include "layout/layout.h"
#include "ops/emitter.h"
#include "ops/schema.h"
#include "ops/views.h"
#include "support/text.h"

namespace onnxc::core::layout {
namespace {

struct BorderChange {
  std::string name;
  Value* input;  // Null for an output.
  Axes permutation;
};

Axes parse_permutation(const std::string& name, const std::string& text) {
  Ints axes;
  for (const std::string& word : split(text, ',')) {
    int64_t axis = -1;
    const char* end = word.data() + word.size();
    axes.push_back(std::from_chars(word.data(), end, axis).ptr == end ? axis : -1);
  }
  if (axes.empty() || axes.size() > kMaxRank || normalize_axes(axes, static_cast<int>(axes.size())) != axes) {
    throw UsageError(
        cat("the layout of ", quote(name), " must be nchw, nhwc or a permutation such as 0,3,1,2, not ", quote(text)));
  }
  return to_axes(axes);
}

// What turns the tensor as it is declared into the one that is asked for.
Axes requested_permutation(const Model& model, const std::string& name, const Type* type, const std::string& text) {
  std::string word = text;
  std::transform(word.begin(), word.end(), word.begin(), [](unsigned char c) { return std::tolower(c); });
  const bool is_named = word == "nchw" || word == "nhwc";
  Axes written = is_named ? Axes() : parse_permutation(name, text);
  const auto refusal = [&](const std::string& why) {
    return Error(diagnose(model, cat(quote(name), " cannot have the layout ", text, ": ", why)));
  };
  if (type && type->kind != TypeKind::tensor) throw refusal(cat("it is ", to_string(*type), ", not a tensor"));
  const Schema* transpose = find_schema(Op::Transpose, model.graph().opset());
  if (!transpose || (type && !transpose->accepts_input(0, type->elem)))
    throw refusal("the opset has no Transpose for it");
  if (!type || !type->dims) {
    if (is_named) throw refusal("its rank is not declared; give a permutation such as 0,3,1,2");
    return written;
  }
  const int rank = static_cast<int>(type->dims->size());
  if (is_named ? rank < 3 || rank > kMaxRank : rank != length_of(written)) {
    throw refusal(cat("it is ", to_string(*type), ", of rank ", rank));
  }
  if (!is_named) return written;
  const Axes to_channels_first = Axes{0, as_axis(rank - 1)} + axis_range(1, rank - 1);
  return word == "nchw" ? to_channels_first : inverse(to_channels_first);
}

BorderChange plan_border_change(const Model& model, const std::string& name, const std::string& text) {
  const Graph& graph = model.graph();
  std::vector<std::string> names;
  for (Value* input : graph.true_inputs()) {
    names.push_back(input->name);
    if (input->name != name) continue;
    Axes permutation = requested_permutation(model, name, input->declared_type(), text);
    if (input->is_initializer() && !transposed(input->initializer(), to_ints(permutation))) {
      throw Error(diagnose(model, cat("the default value of ", quote(name), " cannot be given the layout ", text)));
    }
    return {name, input, std::move(permutation)};
  }
  for (int i = 0; i < graph.output_count(); ++i) {
    const Port& port = graph.port(i);
    names.push_back(port.name);
    if (port.name == name) return {name, nullptr, requested_permutation(model, name, port.declared_type(), text)};
  }
  throw Error(
      diagnose(model, cat("there is no input or output ", quote(name), " to give a layout", suggest(name, names))));
}

void change_input(Graph& graph, Value* input, const Axes& permutation) {
  Node& front = graph.first_node() ? *graph.first_node() : graph.return_node();
  Value* restored = Emitter(front).transpose(input, to_ints(inverse(permutation)));
  input->replace_uses_with(restored);
  restored->producer()->set_input(0, input);
  input->declared = permuted_declaration(input->declared, permutation);
  if (input->initializer()) graph.set_initializer(input, transposed(input->initializer(), to_ints(permutation)));
}

// An output that is named like an input is that input.
void change_outputs(Graph& graph, const BorderChange& change) {
  Value* result = change.input;
  for (int i = 0; i < graph.output_count(); ++i) {
    if (graph.port(i).name != change.name) continue;
    if (!result) {
      result = Emitter(graph.return_node()).transpose(graph.output(i), to_ints(change.permutation));
      result->name = change.name;
      if (graph.output(i)->name == change.name) graph.output(i)->name += "_original";
    }
    graph.set_output(i, result);
    graph.port(i).declared = permuted_declaration(graph.port(i).declared, change.permutation);
  }
}

}  // namespace
}  // namespace onnxc::core::layout

namespace onnxc::core {

void apply_border_layouts(Model& model, const std::map<std::string, std::string>& layouts) {
  std::vector<layout::BorderChange> changes;
  changes.reserve(layouts.size());
  for (const auto& [name, text] : layouts) changes.push_back(layout::plan_border_change(model, name, text));
  for (const layout::BorderChange& change : changes) {
    if (change.input) layout::change_input(model.graph(), change.input, change.permutation);
    layout::change_outputs(model.graph(), change);
  }
}

}  // namespace onnxc::core
