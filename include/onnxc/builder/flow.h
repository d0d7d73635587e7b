// Flow and Step: a graph under construction, and a function from one such graph to another.
#pragma once

#include "onnxc/builder.h"

namespace onnxc::builder {

// A graph with its current values, which the next step reads. It never changes, so one flow may start many branches.
// Flows that grew from one root share its builder, and so one thread at a time may use them.
class Flow {
 public:
  explicit Flow(int opset = kDefaultOpset, const std::string& name = "main");
  explicit Flow(const Model& model);  // Its outputs become the current values.

  const Values& values() const { return values_; }
  Flow with_values(Values values) const;
  // An input or output of this flow or of a model in it, or a value of the model that it started from.
  Value operator[](const std::string& name) const;
  // For an input, an output or a value: a name that no other has, and that is not given out again.
  std::string fresh_name(const std::string& stem) const;
  // With the outputs that step::output has marked, or else with the current values.
  Model build() const;

 private:
  friend struct FlowAccess;
  struct Output {
    std::string name;
    Value value;
    std::optional<Type> type;
  };
  std::shared_ptr<core::Workspace> sketch_;
  Values inputs_, values_;
  std::vector<Output> outputs_, model_outputs_;
  std::vector<std::pair<std::string, std::string>> metadata_;
};

// The inputs, outputs and current values of all of `flows`, which must come from one root. Shared nodes stay shared.
Flow merge(const std::vector<Flow>& flows);

class Step {
 public:
  explicit Step(std::function<Flow(const Flow&)> function, int opset = 0)
      : functions_{std::move(function)}, opset_(opset) {}
  Flow operator()(Flow flow) const;
  Step operator|(const Step& next) const;  // The step that applies both.
  // The newest among the models in this step; 0 if there are none.
  int opset() const { return opset_; }
  // Applies the step to an empty flow of that opset, by default the step's own, and builds the flow.
  Model build(int opset = 0) const;

 private:
  std::vector<std::function<Flow(const Flow&)>> functions_;
  int opset_;
};
inline Flow operator|(const Flow& flow, const Step& step) { return step(flow); }

// Makes the step that applies an operator to the current values, followed by the arguments given here. Its results
// become the current values, or are added to them if the operator takes no inputs. An unnamed argument that the
// operator has no input for is its main attribute: the only required one, else `axis`, `axes`, `value` or the only one.
struct OperatorStep : OperatorName {
  Step operator()(const Arg& a = {}, const Arg& b = {}, const Arg& c = {}, const Arg& d = {}, const Arg& e = {},
                  const Arg& f = {}, const Arg& g = {}, const Arg& h = {}) const;
  Step with(Args arguments, int outputs = 0) const;
};

namespace step {

// Adds an input to the graph and to the current values.
Step input(const std::string& name, const Type& type);
// Marks the current values as outputs, one name each. They stay current.
Step outputs(const std::vector<std::string>& names);
Step output(const std::string& name, const std::optional<Type>& type = std::nullopt);
// Keeps the current values at these positions, which may repeat or count from the end.
Step select(const std::vector<int>& positions);
// Makes the value of that name the only current one.
Step recall(const std::string& name);
// Applies each of `branches` to the same flow, and merges the results.
Step fork(const std::vector<Step>& branches);
// Calls a lambda on the current values; what it returns becomes current.
Step apply(const Arg& function);
// Feeds the current values to the model's first inputs, or to those named. Its outputs become the current values, its
// other inputs become inputs of the flow, and its metadata is kept. It is converted to the flow's opset, its functions
// are inlined, and its inputs that have defaults become constants.
Step model(const Model& model, const std::vector<std::string>& inputs = {});

}  // namespace step

inline Step operator|(const Step& before, const Model& model) { return before | step::model(model); }
inline Step operator|(const Model& model, const Step& after) { return step::model(model) | after; }
inline Flow operator|(const Flow& flow, const Model& model) { return flow | step::model(model); }

}  // namespace onnxc::builder
