// Operations, bytes and weights of single nodes.
#include "cost/node_cost.h"

#include <gtest/gtest.h>

#include "format/read.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Of the last node.
NodeCost cost_in(std::string_view inputs, std::string_view nodes, std::string_view weights = "") {
  const Loaded loaded = read_text(
      cat(R"(<ir_version: 9, opset_import: ["" : 18]> g ()", inputs, ") => (y) <", weights, "> {", nodes, "}"));
  Facts facts(*loaded.model);
  facts.infer_model();
  return cost_of(*loaded.model->graph().last_node(), facts);
}

TEST(NodeCost, AnEinsumCostsAsMuchAsItsMatMul) {
  constexpr std::string_view kInputs = "float[8,16] a, float[16,32] b";
  const NodeCost product = cost_in(kInputs, "y = MatMul (a, b)");
  EXPECT_EQ(product.operations, 2 * 8 * 16 * 32);
  EXPECT_EQ(product.bytes_moved, 4 * (8 * 16 + 16 * 32 + 8 * 32));
  for (const char* equation : {"ij,jk->ik", "ij,jk", "...j,jk->...k"}) {
    EXPECT_EQ(cost_in(kInputs, cat("y = Einsum <equation = \"", equation, "\"> (a, b)")).operations,
              product.operations);
  }
}

TEST(NodeCost, OtherOperatorsCountTheElementsThatTheyVisit) {
  EXPECT_EQ(cost_in("float[4,100] x", "y = ReduceSum (x)").operations, 400);
  EXPECT_EQ(cost_in("float[1,1,6,6] x", "y = MaxPool <kernel_shape = [3,3]> (x)").operations, 16 * 9);
  EXPECT_EQ(cost_in("float[1000,4] table, int64[2] rows", "y = Gather (table, rows)").bytes_moved, 2 * 32);
  EXPECT_EQ(cost_in("float[4,100] x", "y = Flatten (x)").bytes_moved, 0);
  EXPECT_EQ(cost_in("float[N,3] x", "y = Relu (x)").operations, 16 * 3);
}

TEST(NodeCost, ALoopCountsEveryTripButEachWeightOnce) {
  const NodeCost cost = cost_in("float[2] x", R"(
    y = Loop (trips, "", x) <body = step (int64 i, bool go, float[2] s) => (bool go, float[2] u) {
      t = Mul (s, w)
      u = Add (t, w)
    }>)",
                                "int64 trips = {5}, float[2] w = {1, 2}");
  EXPECT_EQ(cost.operations, 5 * 4);
  EXPECT_EQ(cost.weight_bytes, 8 + 8);
}

}  // namespace
}  // namespace onnxc::core
