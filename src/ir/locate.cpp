#include "ir/locate.h"

#include <algorithm>

#include "support/text.h"

namespace onnxc::core {
namespace {

std::string_view attribute_holding(const Graph& body) {
  for (const Attribute& attribute : body.owner()->attributes()) {
    const auto bodies = attribute.graphs();
    if (std::find(bodies.begin(), bodies.end(), &body) != bodies.end()) return attribute.name;
  }
  return "body";
}

std::string source_line(std::string_view text, int line) {
  size_t start = 0;
  for (int i = 1; i < line; ++i) {
    start = text.find('\n', start);
    if (start++ == std::string_view::npos) return {};
  }
  text = text.substr(start);
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

}  // namespace

std::string describe(const Node& node) {
  if (node.is(Op::Return)) return "outputs";
  std::string op = to_string(node.op_name());
  if (!node.name.empty()) return cat(op, ' ', quote(node.name));
  for (const Value* output : node.outputs()) {
    if (output && !output->name.empty()) return cat(op, ' ', quote(output->name));
  }
  return op;
}

std::string path_of(const Node& node) {
  const Graph& graph = node.graph();
  if (graph.owner()) return cat(path_of(*graph.owner()), " > ", attribute_holding(graph), " > ", describe(node));
  if (const Function* function = graph.function()) {
    return cat("function ", quote(to_string(function->name)), " > ", describe(node));
  }
  return describe(node);
}

Diagnostic diagnose(const Model& model, std::string message, Severity severity) {
  Diagnostic diagnostic;
  diagnostic.severity = severity;
  diagnostic.message = std::move(message);
  diagnostic.file = model.source_path;
  return diagnostic;
}

Diagnostic diagnose(const Node& node, std::string message, Severity severity) {
  Diagnostic diagnostic = diagnose(node.model(), std::move(message), severity);
  diagnostic.path = path_of(node);
  if (node.position.line > 0 && node.model().source_text) {
    diagnostic.line = node.position.line;
    diagnostic.column = node.position.column;
    diagnostic.excerpt = source_line(*node.model().source_text, node.position.line);
  }
  return diagnostic;
}

}  // namespace onnxc::core
