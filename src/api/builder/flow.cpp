// Implements onnxc/builder/flow.h.
#include <algorithm>

#include "api/builder/access.h"
#include "api/model_access.h"
#include "author/sketch.h"
#include "ops/schema.h"
#include "support/text.h"

namespace onnxc::builder {

struct FlowAccess {
  using Output = Flow::Output;
  static const WorkspacePtr& workspace(const Flow& flow) { return flow.sketch_; }
  static core::Sketch& sketch(const Flow& flow) { return static_cast<core::Sketch&>(*flow.sketch_); }

  static void add_input(Flow& flow, const Value& input) {
    const auto is_namesake = [name = input.name()](const Value& other) { return other.name() == name; };
    const auto earlier = std::find_if(flow.inputs_.begin(), flow.inputs_.end(), is_namesake);
    if (earlier == flow.inputs_.end()) return flow.inputs_.push_back(input);
    if (earlier->is(input)) return;
    throw Error(core::cat("the input ", core::quote(input.name()), " is both ", earlier->type().to_string(), " and ",
                          input.type().to_string()));
  }

  static Value find_or_add_input(Flow& flow, const std::string& name, const Type& type) {
    for (const Value& input : flow.inputs_) {
      if (input.name() == name && input.type() == type) return input;
    }
    Value input = Access::wrap(flow.sketch_, sketch(flow).shared_input(name, Access::read(type)));
    add_input(flow, input);
    return input;
  }

  static void add_output(Flow& flow, const Output& output) {
    for (const Output& earlier : flow.outputs_) {
      if (earlier.name != output.name) continue;
      if (earlier.value.is(output.value)) return;
      throw Error(core::cat(core::quote(output.name), " is already an output"));
    }
    flow.outputs_.push_back(output);
  }

  static void absorb(Flow& flow, const Flow& other) {
    if (other.sketch_ != flow.sketch_) throw UsageError("only flows that come from one root can be merged");
    for (const Value& input : other.inputs_) add_input(flow, input);
    for (const Output& output : other.outputs_) add_output(flow, output);
    flow.values_.insert(flow.values_.end(), other.values_.begin(), other.values_.end());
  }

  static core::Sketch::Output to_core(const Flow& flow, const Output& output) {
    return {output.name, Access::read(flow.sketch_, output.value),
            output.type ? std::optional(Access::read(*output.type)) : std::nullopt};
  }
};

namespace {

std::string main_attribute(const core::Schema& schema) {
  const auto is_required = [](const core::AttributeSchema& attribute) { return attribute.required; };
  if (std::count_if(schema.attributes.begin(), schema.attributes.end(), is_required) == 1)
    return std::string(std::find_if(schema.attributes.begin(), schema.attributes.end(), is_required)->name);
  for (const char* name : {"axis", "axes", "value"}) {
    if (schema.attribute(name)) return name;
  }
  return schema.attributes.size() == 1 ? std::string(schema.attributes[0].name) : "";
}

Flow apply_operator(const Flow& flow, const OperatorName& op, const Args& given, int outputs) {
  const Builder builder = Access::wrap(FlowAccess::workspace(flow));
  const core::Schema* schema =
      core::find_schema(core::find_op(op.domain, op.name), FlowAccess::workspace(flow)->default_opset(op.domain));
  const bool is_source = schema && schema->max_inputs == 0;
  Args arguments = is_source ? Args() : Args(flow.values().begin(), flow.values().end());
  int64_t position = std::ssize(arguments);
  for (const Arg& argument : given) {
    const bool is_surplus = Access::name_of(argument).empty() && schema && position++ == schema->max_inputs;
    arguments.push_back(is_surplus && !Access::is_omitted(argument) ? argument.named(main_attribute(*schema))
                                                                    : argument);
  }
  Values values = is_source ? flow.values() : Values();
  for (const Value& result : builder.call(op, arguments, outputs)) values.push_back(result);
  return flow.with_values(std::move(values));
}

}  // namespace

Flow::Flow(int opset, const std::string& name) : sketch_(std::make_shared<core::Sketch>(opset)) {
  start_model(*sketch_, name);
}

Flow::Flow(const Model& model) : sketch_(std::make_shared<core::Sketch>(core::ModelAccess::take(model))) {
  inputs_ = Access::wrap(sketch_, sketch_->model().graph().true_inputs());
  values_ = Access::wrap(sketch_, sketch_->model().graph().outputs());
}

Flow Flow::with_values(Values values) const {
  for (const Value& value : values) Access::read(sketch_, value);
  Flow flow = *this;
  flow.values_ = std::move(values);
  return flow;
}

Value Flow::operator[](const std::string& name) const {
  for (const Output& output : outputs_) {
    if (output.name == name) return output.value;
  }
  for (const Value& input : inputs_) {
    if (input.name() == name) return input;
  }
  core::Value* found = sketch_->find(name);
  if (&found->graph() != &sketch_->model().graph())
    throw Error(core::cat(core::quote(name), " is not an input or an output of this flow"));
  return Access::wrap(sketch_, found);
}

Model Flow::build() const {
  Flow marked = *this;
  for (size_t i = 0; outputs_.empty() && i < values_.size(); ++i)
    FlowAccess::add_output(marked, {values_[i].name(), values_[i], std::nullopt});
  core::Values inputs;
  for (const Value& input : inputs_) inputs.push_back(Access::read(sketch_, input));
  std::vector<core::Sketch::Output> outputs;
  for (const Output& output : marked.outputs_) outputs.push_back(FlowAccess::to_core(*this, output));
  return core::ModelAccess::wrap(FlowAccess::sketch(*this).extract(inputs, outputs));
}

Flow merge(const std::vector<Flow>& flows) {
  if (flows.empty()) throw UsageError("there are no flows to merge");
  Flow merged = flows[0];
  for (size_t i = 1; i < flows.size(); ++i) FlowAccess::absorb(merged, flows[i]);
  return merged;
}

Flow Step::operator()(Flow flow) const {
  for (const auto& function : functions_) flow = function(flow);
  return flow;
}

Step Step::operator|(const Step& next) const {
  Step both = *this;
  both.functions_.insert(both.functions_.end(), next.functions_.begin(), next.functions_.end());
  return both;
}

Step OperatorStep::operator()(const Arg& a, const Arg& b, const Arg& c, const Arg& d, const Arg& e, const Arg& f,
                              const Arg& g, const Arg& h) const {
  return with({a, b, c, d, e, f, g, h});
}

Step OperatorStep::with(Args arguments, int outputs) const {
  return Step([op_type = std::string(name), op_domain = std::string(domain), opset = version,
               arguments = std::move(arguments), outputs](const Flow& flow) {
    return apply_operator(flow, {op_type, op_domain, opset}, arguments, outputs);
  });
}

Step output_step(std::vector<std::pair<std::string, std::optional<Type>>> outputs) {
  return Step([outputs = std::move(outputs)](Flow flow) {
    if (outputs.size() != flow.values().size()) {
      throw Error(core::cat("there are ", core::counted(std::ssize(outputs), "output name"), " for ",
                            core::counted(std::ssize(flow.values()), "current value")));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const FlowAccess::Output output{outputs[i].first, flow.values()[i], outputs[i].second};
      const core::Sketch::Output checked = FlowAccess::to_core(flow, output);
      FlowAccess::sketch(flow).make_port(checked.name, checked.value, checked.type);
      FlowAccess::add_output(flow, output);
    }
    return flow;
  });
}

namespace step {

Step input(const std::string& name, const Type& type) {
  return Step([name, type](Flow flow) {
    Values values = flow.values();
    values.push_back(FlowAccess::find_or_add_input(flow, name, type));
    return flow.with_values(std::move(values));
  });
}

Step outputs(const std::vector<std::string>& names) {
  std::vector<std::pair<std::string, std::optional<Type>>> untyped(names.size());
  for (size_t i = 0; i < names.size(); ++i) untyped[i].first = names[i];
  return output_step(std::move(untyped));
}

Step output(const std::string& name, const std::optional<Type>& type) { return output_step({{name, type}}); }

Step select(const std::vector<int>& positions) {
  return Step([positions](const Flow& flow) {
    const int64_t count = std::ssize(flow.values());
    Values kept;
    for (const int position : positions) {
      if (position < -count || position >= count)
        throw Error(core::cat("there is no position ", position, " among ", core::counted(count, "current value")));
      kept.push_back(flow.values()[position < 0 ? position + count : position]);
    }
    return flow.with_values(std::move(kept));
  });
}

Step recall(const std::string& name) {
  return Step([name](const Flow& flow) { return flow.with_values({flow[name]}); });
}

Step fork(const std::vector<Step>& branches) {
  return Step([branches](const Flow& flow) {
    std::vector<Flow> flows;
    flows.reserve(branches.size());
    for (const Step& branch : branches) flows.push_back(branch(flow));
    return merge(flows);
  });
}

Step apply(const Arg& function) {
  if (!Access::read(function).body) throw UsageError("apply needs a lambda");
  return Step([function](const Flow& flow) {
    const BodyArg& body = *Access::read(function).body;
    if (body.inputs && body.inputs->size() != flow.values().size()) {
      throw Error(core::cat("the function takes ", core::counted(std::ssize(*body.inputs), "value"), ", not ",
                            flow.values().size()));
    }
    const WorkspacePtr& workspace = FlowAccess::workspace(flow);
    core::Values results;
    for (const Arg& result : results_in(body.write(flow.values()))) {
      if (Access::is_omitted(result)) throw Error("the function must return values");
      results.push_back(workspace->materialize(to_operand(workspace, result)));
    }
    return flow.with_values(Access::wrap(workspace, results));
  });
}

}  // namespace step
}  // namespace onnxc::builder
