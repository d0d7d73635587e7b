// Implements onnxc/builder/flow.h.
#include <algorithm>
#include <set>

#include "api/builder/access.h"
#include "api/builder/splice.h"
#include "api/model_access.h"
#include "author/call.h"
#include "author/sketch.h"
#include "cut/lookup.h"
#include "format/metadata.h"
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
    flow.model_outputs_.insert(flow.model_outputs_.end(), other.model_outputs_.begin(), other.model_outputs_.end());
    add_metadata(flow, other.metadata_);
  }

  // An earlier model's entry wins.
  static void add_metadata(Flow& flow, const core::Properties& entries) {
    for (const auto& entry : entries) {
      const auto has_key = [&](const auto& earlier) { return earlier.first == entry.first; };
      if (std::none_of(flow.metadata_.begin(), flow.metadata_.end(), has_key)) flow.metadata_.push_back(entry);
    }
  }

  static void set_model_outputs(Flow& flow, const core::Graph& source, const core::Values& outputs) {
    flow.values_ = Access::wrap(flow.sketch_, outputs);
    for (int i = 0; i < source.output_count(); ++i)
      flow.model_outputs_.push_back({source.port(i).name, flow.values_[i], std::nullopt});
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

// A Split that is told neither its sizes nor their number gives one part for each position along its axis.
int parts_implied_by_shape(const Flow& flow, const Args& arguments) {
  int64_t axis = 0;
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (Access::is_omitted(arguments[i])) continue;
    if (Access::name_of(arguments[i]) != "axis") return 0;
    axis = core::to_attribute("axis", to_operand(FlowAccess::workspace(flow), arguments[i]), core::AttrKind::integer)
               .integer();
  }
  if (flow.values().size() != 1) return 0;
  const Type type = flow.values().front().type();
  const std::vector<Dim> shape = type.shape().value_or(std::vector<Dim>());
  const std::optional<int> place = core::normalize_axis(axis, static_cast<int>(shape.size()));
  const int64_t size = place ? shape[*place].size.value_or(0) : 0;
  if (size < 1 || size > core::kMostOutputs)
    throw Error(core::cat("split cannot tell how many parts axis ", axis, " of ", type.to_string(),
                          " has; give their sizes or number"));
  return static_cast<int>(size);
}

// The value for each input of `source`: a current one, or else a new input of the flow.
core::Values feed_model(Flow& flow, const core::Model& source, const std::vector<std::string>& names) {
  const core::Values& inputs = source.graph().inputs();
  core::Values fed;
  for (const std::string& name : names) fed.push_back(core::find_model_input(source, name));
  if (names.empty())
    fed.assign(inputs.begin(), inputs.begin() + std::min(std::ssize(inputs), std::ssize(flow.values())));
  if (fed.size() != flow.values().size() || std::set(fed.begin(), fed.end()).size() != fed.size()) {
    throw Error(core::cat("there are ", core::counted(std::ssize(flow.values()), "current value"),
                          " for the model's inputs ", core::list_names(fed)));
  }
  core::Values values;
  for (const core::Value* input : inputs) {
    const core::Type* type = input->declared_type();
    if (!type) throw Error(core::cat("the model's input ", core::quote(input->name), " has no type"));
    const size_t position = std::find(fed.begin(), fed.end(), input) - fed.begin();
    const Value given = position < fed.size() ? flow.values()[position]
                                              : FlowAccess::find_or_add_input(flow, input->name, Access::wrap(*type));
    values.push_back(Access::read(FlowAccess::workspace(flow), given));
    core::require_compatible(FlowAccess::sketch(flow).fact(values.back()), *type,
                             core::cat("the value for the model's input ", core::quote(input->name)));
  }
  return values;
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
  if (outputs == 0 && schema && schema->op == core::Op::Split) outputs = parts_implied_by_shape(flow, arguments);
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
  for (auto output = model_outputs_.rbegin(); output != model_outputs_.rend(); ++output) {
    if (output->name == name) return output->value;
  }
  core::Value* found = sketch_->find(name);
  if (&found->graph() != &sketch_->model().graph())
    throw Error(core::cat(core::quote(name), " is not an input or an output of this flow"));
  return Access::wrap(sketch_, found);
}

std::string Flow::fresh_name(const std::string& stem) const {
  const core::Values& inputs = sketch_->model().graph().inputs();
  for (;;) {
    std::string name = sketch_->fresh_name(stem);
    if (std::none_of(inputs.begin(), inputs.end(), [&](const core::Value* input) { return input->name == name; }) &&
        std::none_of(outputs_.begin(), outputs_.end(), [&](const Output& output) { return output.name == name; }))
      return name;
  }
}

Model Flow::build() const {
  Flow marked = *this;
  for (size_t i = 0; outputs_.empty() && i < values_.size(); ++i)
    FlowAccess::add_output(marked, {values_[i].name(), values_[i], std::nullopt});
  core::Values inputs;
  for (const Value& input : inputs_) inputs.push_back(Access::read(sketch_, input));
  std::vector<core::Sketch::Output> outputs;
  for (const Output& output : marked.outputs_) outputs.push_back(FlowAccess::to_core(*this, output));
  const std::shared_ptr<core::Model> built = FlowAccess::sketch(*this).extract(inputs, outputs);
  marked.metadata_ = core::metadata_props(built->extras, core::Holder::model);
  FlowAccess::add_metadata(marked, metadata_);
  if (!metadata_.empty()) core::set_metadata_props(built->extras, core::Holder::model, marked.metadata_);
  return core::ModelAccess::wrap(built);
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
  both.opset_ = std::max(opset_, next.opset_);
  return both;
}

Model Step::build(int opset) const {
  return (*this)(Flow(opset != 0 ? opset : opset_ != 0 ? opset_ : kDefaultOpset)).build();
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
  int opset = 0;
  for (const Step& branch : branches) opset = std::max(opset, branch.opset());
  const auto apply_each = [branches](const Flow& flow) {
    std::vector<Flow> flows;
    flows.reserve(branches.size());
    for (const Step& branch : branches) flows.push_back(branch(flow));
    return merge(flows);
  };
  return Step(apply_each, opset);
}

Step model(const Model& model, const std::vector<std::string>& inputs) {
  const auto splice = [model, inputs](Flow flow) {
    const std::shared_ptr<core::Model> source = core::ModelAccess::take(model);
    core::Sketch& sketch = FlowAccess::sketch(flow);
    prepare_for_splicing(*source, sketch.opset());
    const core::Values fed = feed_model(flow, *source, inputs);
    FlowAccess::set_model_outputs(flow, source->graph(), splice_model(sketch, *source, fed));
    FlowAccess::add_metadata(flow, core::metadata_props(source->extras, core::Holder::model));
    return flow;
  };
  // The builder knows no older opset, so such a model is converted.
  return Step(splice, model.opset() == 0 ? 0 : std::max(model.opset(), core::kOldestOpset));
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
