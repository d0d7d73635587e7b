// The library's own way in and out of the builder's public classes.
#pragma once

#include "author/arithmetic.h"
#include "author/workspace.h"
#include "onnxc/builder/flow.h"

namespace onnxc::builder {

using WorkspacePtr = std::shared_ptr<core::Workspace>;

// A function whose inputs and results belong to a builder that is not known yet.
struct BodyArg {
  std::function<Arg(const Values&)> write;
  std::optional<std::vector<std::string>> inputs;  // Their names, which may be empty. Absent if it takes any number.
};

struct Arg::Content {
  core::Operand operand;
  WorkspacePtr owner;  // Of a Value, or of the first one in a list.
  Args items;          // Of a list, unless it came as one literal.
  std::optional<BodyArg> body;
};

struct Access {
  static Type wrap(core::Type type);
  static Tensor wrap(core::Tensor tensor);
  static Value wrap(const WorkspacePtr& workspace, core::Value* value);
  static Values wrap(const WorkspacePtr& workspace, const core::Values& values);
  static Builder wrap(WorkspacePtr workspace) { return Builder(std::move(workspace)); }
  static Arg wrap(Arg::Content content);

  static const core::Type& read(const Type& type) { return *type.type_; }
  static const core::Tensor& read(const Tensor& tensor) { return *tensor.tensor_; }
  static const Arg::Content& read(const Arg& arg);
  static const std::string& name_of(const Arg& arg) { return arg.name_; }
  static bool is_omitted(const Arg& arg) { return !arg.content_; }
  static const WorkspacePtr& workspace(const Value& value) { return value.workspace_; }
  static const WorkspacePtr& workspace(const Builder& builder) { return builder.workspace_; }
  // Throws if `value` belongs to another workspace.
  static core::Value* read(const WorkspacePtr& workspace, const Value& value);
};

// Names a new model and its producer.
void start_model(core::Workspace& workspace, const std::string& name);
// The workspace of the first Value among `arguments`. `what` is the callee, for the message if there is none.
WorkspacePtr owner_of(const Args& arguments, std::string_view what);
core::Operand to_operand(const WorkspacePtr& workspace, const Arg& arg);
// Each item of a list, or else `returned` alone.
Args results_in(const Arg& returned);
Value apply_binary(core::Binary op, const Arg& a, const Arg& b);
Value apply_unary(core::Unary op, const Value& a);
Step output_step(std::vector<std::pair<std::string, std::optional<Type>>> outputs);

}  // namespace onnxc::builder
