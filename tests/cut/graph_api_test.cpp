// The public C++ classes for views, editing and cutting, as a user of the library sees them.
#include <gtest/gtest.h>

#include "onnxc/graph_editor.h"
#include "onnxc/partition.h"

namespace onnxc {
namespace {

Model three_steps() {
  return parse(R"(<ir_version: 9, opset_import: ["" : 18]>
    g (float[N,2] x) => (float[N,2] y) <float[2] w = {1.0, 2.0}> { a = Mul (x, w) b = Relu (a) y = Neg (b) })");
}

TEST(GraphViewTest, OutlivesItsModelAndSharesWeights) {
  const GraphView graph(three_steps());
  const GraphView part(graph.subset({graph.nodes().front()}).to_model());
  EXPECT_EQ(part.outputs().front().type(), "float[N,2]");
  EXPECT_EQ(part.value("w").tensor()->bytes.data(), graph.value("w").tensor()->bytes.data());
}

TEST(GraphEditorTest, LeavesTheOriginalAloneAndKnowsWhatWasErased) {
  const Model model = three_steps();
  GraphEditor editor(model);
  const NodeView relu = *editor.graph().value("b").producer();
  const NodeView elu = editor.insert({.op_type = "Elu", .inputs = relu.inputs(), .attributes = {{"alpha", 0.5}}});
  editor.replace_uses(*relu.outputs().front(), *elu.outputs().front());
  editor.erase(relu);
  EXPECT_THROW(relu.op_type(), UsageError);
  EXPECT_THROW(editor.add_constant({.element_type = 1, .shape = {2}}), UsageError);
  EXPECT_EQ(GraphView(editor.to_model()).nodes()[1].op_type(), "Elu");
  EXPECT_EQ(GraphView(model).nodes()[1].op_type(), "Relu");
}

TEST(PartitionTest, TakesAPredicateAndMergesBack) {
  const auto all_but_relu = [](const NodeView& node) { return node.op_type() != "Relu"; };
  const Partition partition = partition_by_support(three_steps(), {.supports = all_but_relu});
  ASSERT_EQ(partition.parts.size(), 3U);
  EXPECT_EQ(partition.parts[1].target, "host");
  EXPECT_EQ(GraphView(merge(partition)).nodes().size(), 3U);
}

}  // namespace
}  // namespace onnxc
