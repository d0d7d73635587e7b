// If, Loop and Scan compute nothing: they only tie the layout of a value outside to that of values in their bodies.
// What a body captures needs no entry, as it is an ordinary operand of the node that reads it.
#include "layout/edits.h"
#include "layout/operators/entries.h"

namespace onnxc::core::layout {
namespace {

void declare_result(Graph& body, int result, const Axes& permutation) {
  body.port(result).declared = permuted_declaration(body.port(result).declared, permutation);
}

// One carried value: its position among the inputs of both the node and the body, the body's results and the outputs.
void add_state(Survey& survey, Graph& body, Value* parameter, int input, int result, int output) {
  Crossing& crossing = survey.add(survey.rank(parameter));
  crossing.reads(survey.node, input, crossing.all_labels());
  crossing.gives(parameter, crossing.all_labels());
  crossing.reads(body.return_node(), result, crossing.all_labels());
  crossing.gives(survey.node.output(output), crossing.all_labels());
  crossing.rewrite = [&body, result](const Axes& order) { declare_result(body, result, order); };
}

// The results of all iterations, stacked along `axis` of an output.
Crossing& add_stack(Survey& survey, Graph& body, int result, int output, int axis) {
  Crossing& crossing = survey.add(survey.rank(survey.node.output(output)));
  const Axes each = without(crossing.all_labels(), {as_axis(axis)});
  crossing.reads(body.return_node(), result, each);
  crossing.gives(survey.node.output(output), crossing.all_labels());
  crossing.rewrite = [&body, result, each](const Axes& order) { declare_result(body, result, sorting(each, order)); };
  return crossing;
}

// Any axis but 0 costs a copy.
auto price_of_scan_axis(const Survey& survey, const Value* whole, int label) {
  const bool copies_empty_tensors = !survey.target.avoids("empty-scan-copy");
  Axes never_empty{as_axis(label)};  // A Scan of no steps fails in any layout.
  for (int axis = 0; axis < survey.rank(whole); ++axis) {
    if (copies_empty_tensors || proved_less(0, survey.shape(whole)[axis])) never_empty += as_axis(axis);
  }
  return
      [=, is_output = whole->producer() == &survey.node, copy = survey.extra_pass(whole)](const Axes& order) -> Offer {
        if (order[0] == label) return Price();
        return without(run_of(order, is_output ? 0 : position_of(order, label)), never_empty).empty() ? copy : kRefused;
      };
}

// Keeps entry `index` of a Scan's list of `count` axes on the axis with this label.
void follow_scan_axis(Survey& survey, Crossing& crossing, const Value* whole, const char* name, int index, int count,
                      int label) {
  crossing.price = price_of_scan_axis(survey, whole, label);
  crossing.rewrite = [&node = survey.node, name, index, count, label, rest = crossing.rewrite](const Axes& order) {
    if (rest) rest(order);
    Ints axes = node.ints_attribute(name);
    axes.resize(count);
    axes[index] = position_of(order, label);
    axes == Ints(count) ? node.remove_attribute(name) : node.set_attribute({name, axes});
  };
}

std::optional<int> scan_axis(const Survey& survey, const Ints& axes, int index, const Value* whole) {
  return normalize_axis(index < std::ssize(axes) ? axes[index] : 0, survey.rank(whole));
}

}  // namespace

void cross_if(Survey& survey) {
  const std::vector<Graph*> branches = survey.node.subgraphs();
  if (branches.size() != 2) return;
  for (int i = 0; i < survey.node.output_count(); ++i) {
    Crossing& crossing = survey.add(survey.rank(survey.node.output(i)));
    for (Graph* branch : branches) crossing.reads(branch->return_node(), i, crossing.all_labels());
    crossing.gives(survey.node.output(i), crossing.all_labels());
    crossing.rewrite = [branches, i](const Axes& order) {
      for (Graph* branch : branches) declare_result(*branch, i, order);
    };
  }
}

void cross_loop(Survey& survey) {
  const Node& node = survey.node;
  Graph* body = node.graph_attribute("body");
  const Values parameters = body ? body->true_inputs() : Values();
  const int carried = node.input_count() - 2;
  if (carried < 0 || std::ssize(parameters) != carried + 2) return;
  for (int i = 0; i < carried; ++i) add_state(survey, *body, parameters[i + 2], i + 2, i + 1, i);
  for (int i = carried; i < node.output_count() && i + 1 < body->output_count(); ++i) {
    const int rank = survey.rank(node.output(i));
    // After no trips, the rank of the stack is whatever the body declares.
    const Type* declared = body->port(i + 1).declared_type();
    const bool has_declared_rank = declared && declared->dims && std::ssize(*declared->dims) + 1 == rank;
    if (rank < 1 || (!has_declared_rank && !proved_less(0, survey.shape(node.output(i))[0]))) continue;
    add_stack(survey, *body, i + 1, i, 0).price = [](const Axes& order) { return free_if(order[0] == 0); };
  }
}

void cross_scan(Survey& survey) {
  Node& node = survey.node;
  Graph* body = node.graph_attribute("body");
  const Values parameters = body ? body->true_inputs() : Values();
  const int64_t written = int_attribute(node, "num_scan_inputs");
  if (written < 1 || written > node.input_count() || std::ssize(parameters) != node.input_count()) return;
  const int scanned = static_cast<int>(written), carried = node.input_count() - scanned;
  for (int i = 0; i < carried; ++i) add_state(survey, *body, parameters[i], i, i, i);
  const Ints input_axes = node.ints_attribute("scan_input_axes"), output_axes = node.ints_attribute("scan_output_axes");
  for (int i = 0; i < scanned; ++i) {
    const Value* whole = node.input(carried + i);
    const std::optional<int> axis = scan_axis(survey, input_axes, i, whole);
    if (!axis) continue;
    Crossing& crossing = survey.add(survey.rank(whole));
    crossing.reads(node, carried + i, crossing.all_labels());
    crossing.gives(parameters[carried + i], without(crossing.all_labels(), {as_axis(*axis)}));
    follow_scan_axis(survey, crossing, whole, "scan_input_axes", i, scanned, *axis);
  }
  const int stacked = body->output_count() - carried;
  for (int i = 0; i < stacked; ++i) {
    const Value* whole = node.output(carried + i);
    const std::optional<int> axis = scan_axis(survey, output_axes, i, whole);
    if (!axis) continue;
    Crossing& crossing = add_stack(survey, *body, carried + i, carried + i, *axis);
    follow_scan_axis(survey, crossing, whole, "scan_output_axes", i, stacked, *axis);
  }
}

}  // namespace onnxc::core::layout
