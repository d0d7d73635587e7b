// GraphEditor: turns handles into the IR's objects, and leaves the edits to Surgery.
#include "onnxc/graph_editor.h"

#include <algorithm>

#include "api/document.h"
#include "api/model_access.h"
#include "check/check.h"
#include "edit/declarations.h"
#include "edit/edit.h"
#include "format/read.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ops/schema.h"
#include "support/text.h"

namespace onnxc {
namespace {

using core::cat;
using core::quote;

// Whole numbers stand for floats, and an empty list for any list, where the operator wants those.
core::Attribute attribute_from(const std::string& name, const AttributeValue& value, const core::Schema* schema) {
  using core::AttrKind;
  const core::AttributeSchema* known = schema ? schema->attribute(name) : nullptr;
  if (schema && !known) {
    std::vector<std::string> names;
    for (const core::AttributeSchema& other : schema->attributes) names.emplace_back(other.name);
    throw UsageError(cat(name_of(schema->op), " has no attribute ", quote(name), core::suggest(name, names)));
  }
  const AttrKind wanted = known ? known->kind : AttrKind::undefined;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return wanted == AttrKind::real ? core::Attribute(name, static_cast<float>(*integer))
                                    : core::Attribute(name, *integer);
  }
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
    if (wanted == AttrKind::reals) return {name, std::vector<float>(integers->begin(), integers->end())};
    if (wanted == AttrKind::strings && integers->empty()) return {name, std::vector<std::string>()};
    return {name, *integers};
  }
  if (const auto* real = std::get_if<double>(&value)) return {name, static_cast<float>(*real)};
  if (const auto* reals = std::get_if<std::vector<double>>(&value))
    return {name, std::vector<float>(reals->begin(), reals->end())};
  if (const auto* text = std::get_if<std::string>(&value)) return {name, *text};
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) return {name, *texts};
  if (const auto* tensor = std::get_if<TensorView>(&value)) return {name, core::tensor_from_view(*tensor)};
  throw UsageError(cat("the attribute ", quote(name), " cannot be set to a graph"));
}

// Null for an operator outside the standard.
const core::Schema* schema_for(const core::Model& model, const core::OpName& op) {
  const int imported = core::imported_version(model.imports, op.domain);
  const core::Schema* schema = core::find_schema(core::find_op(op.domain, op.name), std::max(imported, 1));
  if (op.name.empty()) throw UsageError("a node needs an operator");
  if (schema || !op.domain.empty() || model.find_function(op)) return schema;
  std::vector<std::string> names;
  for (int i = 0; i < core::kOpCount; ++i) {
    if (core::find_schema(static_cast<core::Op>(i), imported)) names.emplace_back(name_of(static_cast<core::Op>(i)));
  }
  throw UsageError(cat("opset ", imported, " has no operator ", quote(op.name), core::suggest(op.name, names)));
}

int position_among(const core::Values& values, const core::Value& value, std::string_view role) {
  const auto found = std::find(values.begin(), values.end(), &value);
  if (found == values.end()) throw UsageError(cat(quote(value.name), " is not an ", role, " of the model"));
  return static_cast<int>(found - values.begin());
}

}  // namespace

GraphEditor::GraphEditor(Model model)
    : document_(std::make_shared<core::Document>(core::ModelAccess::take(std::move(model)))) {}

GraphView GraphEditor::graph() const { return document_->handle(&document_->model().graph()); }

Model GraphEditor::to_model(bool check) const {
  const std::shared_ptr<core::Model> model = core::clone_model(document_->model());
  std::vector<Diagnostic> warnings;
  core::redeclare_after_edits(*model);
  core::drop_broken_references(*model, document_->pinned_at_start(), warnings);
  core::legalize(*model);
  if (check) {
    for (Diagnostic& warning : core::require_runnable(*model)) warnings.push_back(std::move(warning));
  }
  return core::ModelAccess::wrap(model, std::move(warnings));
}

NodeView GraphEditor::insert(const NewNode& node) {
  core::Model& model = document_->edited_model();
  const core::OpName op{node.domain == "ai.onnx" ? "" : node.domain, node.op_type, {}};
  const core::Schema* schema = schema_for(model, op);
  core::Attributes attributes;
  for (const auto& [name, value] : node.attributes) {
    if (!std::holds_alternative<std::monostate>(value)) attributes.push_back(attribute_from(name, value, schema));
  }
  core::Values inputs;
  for (const std::optional<ValueView>& input : node.inputs)
    inputs.push_back(input ? &document_->target(*input) : nullptr);
  core::Node* position = node.before ? &document_->target(*node.before) : nullptr;

  core::Node& made = document_->surgery().insert(op, inputs, node.outputs, position);
  made.name = node.name;
  for (core::Attribute& attribute : attributes) made.set_attribute(std::move(attribute));
  if (made.opset() == 0) core::set_imported_version(model.imports, op.domain, 1);
  document_->types().note_new_node(made);
  return document_->handle(&made);
}

void GraphEditor::erase(const NodeView& node) { core::erase_checked(document_->target(node)); }

void GraphEditor::erase_unused() { core::erase_unused(document_->model().graph()); }

void GraphEditor::replace_uses(const ValueView& value, const ValueView& replacement) {
  core::Value *from = &document_->target(value), *to = &document_->target(replacement);
  const uint32_t nodes = document_->model().node_id_limit();
  document_->surgery().replace_uses(from, to);
  document_->types().note_replacement(from, to);
  if (document_->model().node_id_limit() != nodes) document_->types().forget();  // An output needed an Identity.
}

void GraphEditor::set_input(const NodeView& node, int index, const std::optional<ValueView>& value) {
  core::Node& reader = document_->target(node);
  core::Value* operand = value ? &document_->target(*value) : nullptr;
  const core::Value* earlier = index < 0 ? nullptr : reader.input(index);
  document_->surgery().set_input(reader, index, operand);
  document_->types().note_replacement(earlier, operand);
}

void GraphEditor::set_attribute(const NodeView& node, const std::string& name, const AttributeValue& value) {
  core::Node& holder = document_->target(node);
  if (const core::Attribute* earlier = holder.attribute(name); earlier && !earlier->graphs().empty()) {
    throw UsageError(cat("the body ", quote(name), " cannot be replaced; edit its nodes"));
  }
  if (std::holds_alternative<std::monostate>(value)) {
    holder.remove_attribute(name);
  } else {
    holder.set_attribute(attribute_from(name, value, core::schema_of(holder)));
  }
  document_->types().forget();
}

void GraphEditor::rename(const ValueView& value, const std::string& name) {
  core::Value& named = document_->target(value);
  if (named.name != name) core::rename_value(named, document_->surgery().claim_name(name));
}

ValueView GraphEditor::add_constant(const TensorView& tensor, const std::string& name) {
  const core::Tensor content = core::tensor_from_view(tensor);
  core::Surgery& surgery = document_->surgery();
  std::string unique = name.empty() ? surgery.fresh_name("constant") : surgery.claim_name(name);
  return document_->handle(document_->model().graph().add_initializer(std::move(unique), content));
}

void GraphEditor::set_tensor(const ValueView& value, const TensorView& tensor) {
  core::Value& holder = document_->target(value);
  if (!holder.is_initializer() && !holder.producer_if(core::Op::Constant)) {
    throw UsageError(cat(quote(holder.name), " is neither a constant nor an input with a default"));
  }
  const core::Tensor earlier = holder.initializer(), content = core::tensor_from_view(tensor);
  core::set_content(holder, content);
  const bool is_alike = earlier && earlier.type() == content.type() && earlier.dims() == content.dims();
  if (holder.is_input() && !is_alike) {
    std::vector<core::Dim> dims;
    for (const int64_t size : content.dims()) dims.push_back(core::Dim::of(size));
    holder.declared = core::declare(core::Type::tensor(content.type(), dims), holder.declared);
  }
  if (!is_alike || content.size() <= core::kMaxTrackedElements) document_->types().forget();
}

void GraphEditor::import_domain(const std::string& domain, int version) {
  if (domain.empty() || domain == "ai.onnx") throw UsageError("to change the standard opset, convert the model");
  if (version < 1) throw UsageError("an opset's version must be 1 or more");
  core::set_imported_version(document_->edited_model().imports, domain, version);
  document_->types().forget();
}

ValueView GraphEditor::add_input(const std::string& name, const std::string& type) {
  const core::DeclarationPtr declared = core::declare(core::parse_type(type));
  return document_->handle(document_->model().graph().add_input(document_->surgery().claim_name(name), declared));
}

void GraphEditor::remove_input(const ValueView& input) {
  core::Value& value = document_->target(input);
  core::Graph& graph = document_->model().graph();
  const int position = position_among(graph.inputs(), value, "input");
  if (!value.is_unused() && !value.is_initializer())
    throw Error(cat("the input ", quote(value.name), " is still in use"));
  graph.remove_input(position);
  document_->types().forget();
}

void GraphEditor::add_output(const ValueView& value, const std::string& type) {
  core::Value& result = document_->target(value);
  core::Graph& graph = document_->model().graph();
  if (&result.graph() != &graph) throw Error(cat(quote(result.name), " exists only inside a body"));
  const core::DeclarationPtr declared = type.empty() ? result.declared : core::declare(core::parse_type(type));
  if (!core::is_returned(result)) graph.add_output(&result, {result.name, declared});
  if (!type.empty()) graph.port(position_among(graph.outputs(), result, "output")).declared = declared;
}

void GraphEditor::remove_output(const ValueView& value) {
  core::Graph& graph = document_->model().graph();
  graph.remove_output(position_among(graph.outputs(), document_->target(value), "output"));
}

}  // namespace onnxc
