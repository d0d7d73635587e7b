// Whether the bodies of If, Loop, Scan and SequenceMap take and give what their node does.
#include <algorithm>

#include "check/checks.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void expect_body_counts(const Node& node, std::string_view attribute, int inputs, int outputs, std::string_view rule,
                        Findings& findings) {
  const Graph* body = node.graph_attribute(attribute);
  if (!body) return;
  // Inputs with a default may follow those that the node supplies.
  const int64_t most = std::ssize(body->inputs());
  const auto lacks_default = [](const Value* input) { return !input->is_initializer(); };
  const int64_t least = std::count_if(body->inputs().begin(), body->inputs().end(), lacks_default);
  if (inputs != least && inputs != most) {
    findings.add(
        Gravity::fatal, node,
        cat(quote(attribute), " of ", node.op_type(), " has ", counted(least, "input"), ", but needs ", inputs),
        std::string(rule));
  }
  if (outputs != body->output_count()) {
    findings.add(Gravity::fatal, node,
                 cat(quote(attribute), " of ", node.op_type(), " has ", counted(body->output_count(), "output"),
                     ", but needs ", outputs),
                 std::string(rule));
  }
}

void expect_output_per_state(const Node& node, int64_t states, Findings& findings) {
  if (node.output_count() >= states) return;
  findings.add(Gravity::fatal, node,
               cat(node.op_type(), " carries ", counted(states, "value"), ", but has only ",
                   counted(node.output_count(), "output")));
}

int loop_state_count(const Node& node) { return std::max(node.input_count() - 2, 0); }
// In opset 8 the first input holds the lengths of the sequences.
int first_scan_state(const Node& node) { return node.opset() < 9 ? 1 : 0; }

void check_scan_signature(const Node& node, Findings& findings) {
  const int inputs = node.input_count() - first_scan_state(node);
  expect_body_counts(node, "body", inputs, node.output_count(),
                     "the body takes the states and one slice of each scanned input, and gives one value for each "
                     "output of the node",
                     findings);
  if (node.has_attribute_references()) return;
  const int64_t scanned = node.int_attribute("num_scan_inputs", 0);
  if (scanned < 1 || scanned > inputs) {
    return findings.add(Gravity::fatal, node,
                        cat("'num_scan_inputs' is ", scanned, ", but must be from 1 to ", inputs));
  }
  expect_output_per_state(node, inputs - scanned, findings);
}

// A loop may be given an optional and hand back its content, or the other way round.
const Fact& content_of(const Fact& fact) { return fact.kind == TypeKind::optional && fact.inner ? *fact.inner : fact; }

void expect_same_type(const Node& node, const Value* a, const Value* b, std::string_view fault, int position,
                      const Facts& facts, Findings& findings) {
  if (!types_differ(content_of(facts.of(a)), content_of(facts.of(b)))) return;
  findings.add(Gravity::fatal, node, cat(fault, ' ', position),
               cat(describe_value(*a, facts), " and ", describe_value(*b, facts)));
}

void check_branch_types(const Node& node, const Facts& facts, Findings& findings) {
  const Graph *yes = node.graph_attribute("then_branch"), *no = node.graph_attribute("else_branch");
  for (int i = 0; yes && no && i < node.output_count(); ++i) {
    expect_same_type(node, yes->output(i), no->output(i), "the branches of If differ in the type of output", i, facts,
                     findings);
  }
  const std::optional<Ints> dims = facts.of(node.input(0)).constant_shape();
  if (dims && element_count(*dims) != 1) {
    findings.add(&node.graph() == &node.model().graph() ? Gravity::fatal : Gravity::doubtful, node,
                 "the condition of If must have one element", describe_value(*node.input(0), facts));
  }
}

void check_loop_types(const Node& node, const Graph& body, const Facts& facts, Findings& findings) {
  if (types_differ(facts.of(body.output(0)), Fact::tensor(ElemType::boolean))) {
    findings.add(Gravity::fatal, node, "the first output of the body of Loop is its condition, and must be bool",
                 describe_value(*body.output(0), facts));
  }
  for (int i = 0; i < loop_state_count(node); ++i) {
    expect_same_type(node, node.input(i + 2), body.output(i + 1), "the body of Loop changes the type of carried value",
                     i, facts, findings);
  }
}

void check_scan_types(const Node& node, const Graph& body, const Facts& facts, Findings& findings) {
  if (node.has_attribute_references()) return;
  const int first = first_scan_state(node);
  const int64_t states = node.input_count() - first - node.int_attribute("num_scan_inputs", 0);
  for (int i = 0; i < states; ++i) {
    expect_same_type(node, node.input(first + i), body.output(i), "the body of Scan changes the type of state", i,
                     facts, findings);
  }
}

}  // namespace

void check_body_signatures(const Node& node, Findings& findings) {
  if (node.is(Op::If)) {
    for (const std::string_view branch : {"then_branch", "else_branch"}) {
      expect_body_counts(node, branch, 0, node.output_count(),
                         "a branch takes nothing, and gives one value for each output of the node", findings);
    }
  } else if (node.is(Op::Loop)) {
    expect_body_counts(node, "body", loop_state_count(node) + 2, node.output_count() + 1,
                       "the body takes the iteration number, the condition and the carried values, and gives the "
                       "condition and one value for each output of the node",
                       findings);
    expect_output_per_state(node, loop_state_count(node), findings);
  } else if (node.is(Op::Scan)) {
    check_scan_signature(node, findings);
  } else if (node.is(Op::SequenceMap)) {
    expect_body_counts(node, "body", node.input_count(), node.output_count(),
                       "the body has one input and one output for each of the node's", findings);
  }
}

void check_body_types(const Node& node, const Facts& facts, Findings& findings) {
  const Graph* body = node.graph_attribute("body");
  if (node.is(Op::If)) check_branch_types(node, facts, findings);
  if (node.is(Op::Loop) && body) check_loop_types(node, *body, facts, findings);
  if (node.is(Op::Scan) && body) check_scan_types(node, *body, facts, findings);
}

}  // namespace onnxc::core
