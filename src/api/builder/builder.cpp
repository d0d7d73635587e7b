// Implements onnxc/builder.h and onnxc/builder/operator.h.
#include <algorithm>

#include "api/builder/access.h"
#include "api/model_access.h"
#include "author/bodies.h"
#include "author/call.h"
#include "format/metadata.h"
#include "support/text.h"

namespace onnxc::builder {
namespace {

bool is_variadic_input(const OperatorName& op, size_t position) {
  const auto versions = core::schema_versions(core::find_op(op.domain, op.name));
  const core::Parameter* parameter = versions.empty() ? nullptr : versions.back().input(static_cast<int>(position));
  return parameter && parameter->arity == core::Arity::variadic;
}

}  // namespace

void start_model(core::Workspace& workspace, const std::string& name) {
  if (name.empty()) throw UsageError("the model's name cannot be empty");
  workspace.model().graph().name = name;
  core::set_model_field(workspace.model(), core::ModelField::producer_name, "onnxc");
}

Builder::Builder(int opset, const std::string& name) : workspace_(std::make_shared<core::Workspace>(opset)) {
  start_model(*workspace_, name);
}

Builder::Builder(const Model& model) : workspace_(std::make_shared<core::Workspace>(core::ModelAccess::take(model))) {}

int Builder::opset(std::string_view domain) const {
  return core::imported_version(workspace_->model().imports, domain);
}
Values Builder::inputs() const { return Access::wrap(workspace_, workspace_->model().graph().true_inputs()); }
Value Builder::operator[](const std::string& name) const { return Access::wrap(workspace_, workspace_->find(name)); }

std::vector<std::pair<std::string, Value>> Builder::outputs() const {
  const core::Graph& graph = workspace_->model().graph();
  std::vector<std::pair<std::string, Value>> outputs;
  outputs.reserve(graph.output_count());
  for (int i = 0; i < graph.output_count(); ++i)
    outputs.emplace_back(graph.port(i).name, Access::wrap(workspace_, graph.output(i)));
  return outputs;
}

Values Builder::results() const {
  core::Values results;
  for (const core::Node& node : workspace_->model().graph().nodes())
    results.insert(results.end(), node.outputs().begin(), node.outputs().end());
  return Access::wrap(workspace_, results);
}

Value Builder::input(const std::string& name, const Type& type) const {
  return Access::wrap(workspace_, workspace_->add_input(name, Access::read(type)));
}

Value Builder::constant(const Arg& value, DType dtype) const {
  const core::Operand operand = to_operand(workspace_, value);
  if (!operand.is_literal() && !operand.tensor) throw UsageError("a constant needs a literal or a tensor");
  const auto elem = static_cast<core::ElemType>(dtype == DType::undefined ? dtype : Type(dtype, {}).dtype());
  if (operand.tensor && dtype != DType::undefined && operand.tensor.type() != elem)
    throw UsageError(
        core::cat("the tensor is ", core::to_string(operand.tensor.type()), ", not ", core::to_string(elem)));
  return Access::wrap(workspace_, workspace_->materialize(operand, {elem}));
}

Values Builder::call(const OperatorName& op, const Args& arguments, int outputs) const {
  if (op.name.empty()) throw UsageError("an operator needs a name");
  if (outputs < 0 || outputs > core::kMostOutputs)
    throw UsageError(core::cat("a node cannot have ", outputs, " outputs"));
  const OperatorName plain{op.name, op.domain == "ai.onnx" ? "" : op.domain};
  core::Call call{
      .name = {std::string(plain.domain), std::string(op.name), {}}, .outputs = outputs, .version = op.version};
  for (const Arg& argument : arguments) {
    const auto& content = Access::read(argument);
    const std::string& name = Access::name_of(argument);
    const auto is_namesake = [&](const core::NamedOperand& other) { return other.name == name; };
    if (std::any_of(call.named.begin(), call.named.end(), is_namesake))
      throw UsageError(core::cat("the argument ", core::quote(name), " of ", op.name, " is given twice"));
    if (!name.empty()) {
      call.named.push_back({name, to_operand(workspace_, argument)});
    } else if (content.owner && !content.items.empty() && is_variadic_input(plain, call.positional.size())) {
      for (const Arg& item : content.items) call.positional.push_back(to_operand(workspace_, item));
    } else {
      call.positional.push_back(to_operand(workspace_, argument));
    }
  }
  return Access::wrap(workspace_, core::call_operator(*workspace_, call));
}

void Builder::output(const std::string& name, const Arg& value, const std::optional<Type>& type) const {
  workspace_->add_output(name, to_operand(workspace_, value), type ? std::optional(Access::read(*type)) : std::nullopt);
}

void Builder::remove_output(const std::string& name) const { workspace_->remove_output(name); }

void Builder::replace(const Value& old, const Arg& replacement) const {
  workspace_->replace(Access::read(workspace_, old), to_operand(workspace_, replacement));
}

Model Builder::build() const { return core::ModelAccess::wrap(workspace_->build()); }

template <class Result>
Result BasicOperator<Result>::operator()(const Arg& a, const Arg& b, const Arg& c, const Arg& d, const Arg& e,
                                         const Arg& f, const Arg& g, const Arg& h, const Arg& i, const Arg& j,
                                         const Arg& k, const Arg& l) const {
  const Args arguments{a, b, c, d, e, f, g, h, i, j, k, l};
  Values results = Access::wrap(owner_of(arguments, name)).call(*this, arguments);
  if constexpr (std::is_same_v<Result, Value>) {
    return results.front();
  } else {
    return results;
  }
}
template struct BasicOperator<Value>;
template struct BasicOperator<Values>;

Function::Function(std::string domain, std::string name, Arg body)
    : domain_(std::move(domain)), name_(std::move(name)), body_(std::move(body)) {
  if (!Access::read(body_).body) throw UsageError("the body of a function must be a lambda");
}

Values Function::call(const Args& inputs) const {
  const WorkspacePtr workspace = owner_of(inputs, name_);
  core::Operands operands;
  for (const Arg& input : inputs) operands.push_back(to_operand(workspace, input));
  const core::Operand body = to_operand(workspace, body_);
  return Access::wrap(workspace, core::call_traced(*workspace, {domain_, name_, {}}, *body.body, operands));
}

}  // namespace onnxc::builder
