// The checks, one subject to a file. Scopes and cycles are the reader's business: the IR cannot hold such faults.
#pragma once

#include <string>
#include <unordered_set>

#include "check/findings.h"
#include "ops/schema.h"
#include "shape/facts.h"

namespace onnxc::core {

// structure.cpp: versions and imports; what a graph must declare.
void check_header(const Model& model, Findings& findings);
void check_graph(const Graph& graph, Findings& findings);

// operators.cpp: whether the operator exists, and has the operands that it takes.
void check_operator(const Node& node, Findings& findings);
// The schema by which the node can be judged: null if there is none, or its opset is newer than our tables.
const Schema* binding_schema(const Node& node);

// attributes.cpp. `schema` may be null.
void check_attributes(const Node& node, const Schema* schema, Findings& findings);

// ranges.cpp: the numbers in attributes. The node must fit its schema.
void check_attribute_values(const Node& node, Findings& findings);

// operand_shapes.cpp: why the operands do not fit the operator or each other, or "". The node must fit its schema.
std::string fault_in_operand_shapes(const Node& node, const Facts& facts);
// The one operator without a schema that it knows.
bool is_flex_attention(const Node& node);

// ranks.cpp
void check_ranks(const Node& node, const Facts& facts, Findings& findings);

// bodies.cpp: whether the bodies of If, Loop, Scan and SequenceMap fit their node, in number and then in type.
void check_body_signatures(const Node& node, Findings& findings);
void check_body_types(const Node& node, const Facts& facts, Findings& findings);

// functions.cpp
void check_functions(const Model& model, Findings& findings);
void check_call(const Node& call, const Function& callee, Findings& findings);
std::vector<std::string> attribute_names_of(const Function& function);  // With and without defaults.

// tensors.cpp: whether stored data matches its shape.
class TensorChecker {
 public:
  explicit TensorChecker(Findings& findings) : findings_(findings) {}
  void check_initializers(const Graph& graph);
  void check_attributes(const Node& node);

 private:
  std::string new_fault(const Tensor& tensor);
  std::string new_fault(const SparseTensor& tensor);

  Findings& findings_;
  std::unordered_set<std::string> bad_files_;
};

// types.cpp: operands against the schema's constraints, and facts against declarations.
void check_operand_types(const Node& node, const Schema& schema, const Facts& facts, Findings& findings);
void check_declarations(const Graph& graph, const Facts& facts, Findings& findings);
// Whether the two are proved to be of different types, shapes aside.
bool types_differ(const Fact& a, const Fact& b);
// "'x' is float[2,3]".
std::string describe_value(const Value& value, const Facts& facts);

// inferred.cpp: infers the model, and runs the checks that need facts.
void check_types_and_shapes(const Model& model, Findings& findings);

}  // namespace onnxc::core
