// From the summed scores to the outputs: the link function, labels and names.
#include "author/ebm/convert.h"

#include <set>

#include "author/call.h"
#include "author/ebm/scores.h"
#include "format/metadata.h"
#include "support/text.h"

namespace onnxc::core::ebm {
namespace {

int choose_opset(const Machine& machine, const EbmOptions& options) {
  const bool needs_regex = parses_text(machine, options);
  if (options.opset == 0) return needs_regex ? 20 : 16;
  if (options.opset < 11) throw UsageError(cat("the target opset is ", options.opset, "; it must be at least 11"));
  if (needs_regex && options.opset < 20)
    throw Error("a continuous feature of dtype str needs a target opset of at least 20");
  return options.opset;
}

// [N, dims...], filled with `value`.
Value* filled(Builder& builder, Columns& columns, const Ints& dims, const Tensor& value) {
  Value* shape = dims.empty() ? columns.batch_size() : builder.concat({columns.batch_size(), builder.ints(dims)}, 0);
  return builder.emit(Op::ConstantOfShape, {shape}, {{"value", value.reshaped({1})}});
}

Scores compute_scores(Builder& builder, const Machine& machine, Columns& columns, const EbmOptions& options,
                      bool each_term) {
  if (!machine.terms.empty())
    return (options.tree_form ? scores_by_trees : scores_by_search)(builder, machine, columns, each_term);
  const Tensor zero = Tensor::scalar(ElemType::float64, 0);
  return {filled(builder, columns, {machine.width()}, zero), filled(builder, columns, {0, machine.width()}, zero)};
}

Value* predict(Builder& builder, const Machine& machine, Columns& columns, Value* score) {
  if (!machine.classes)
    return builder.reshape(machine.link == Link::log ? builder.emit(Op::Exp, {score}) : score, {-1});
  Value* position = nullptr;
  if (machine.link == Link::monoclassification) {
    position = filled(builder, columns, {}, Tensor::int64_scalar(0));
  } else if (machine.link == Link::logit) {
    position =
        builder.reshape(builder.cast(apply(builder, Op::Greater, {score, Literal::real(0)}), ElemType::int64), {-1});
  } else {
    position = builder.emit(Op::ArgMax, {score}, {{"axis", 1}, {"keepdims", 0}});
  }
  return builder.gather(builder.constant(machine.classes), position, 0);
}

Value* probabilities(Builder& builder, const Machine& machine, Columns& columns, Value* score) {
  if (machine.link == Link::monoclassification)
    return filled(builder, columns, {1}, Tensor::scalar(ElemType::float64, 1));
  if (machine.link == Link::mlogit) return builder.emit(Op::Softmax, {score}, {{"axis", 1}});
  Value* positive = builder.emit(Op::Sigmoid, {score});
  if (machine.link == Link::vlogit) return positive;
  return builder.concat({apply(builder, Op::Sub, {Literal::real(1), positive}), positive}, 1);
}

class Outputs {
 public:
  Outputs(Builder& builder, const EbmOptions& options) : builder_(builder), keeps_double_(options.float64) {
    for (const Value* input : builder.graph().inputs()) taken_.insert(input->name);
  }

  // The inputs must have the features' names, so it is the output that gives way.
  void add(const std::string& name, Value* value, const Ints& row_shape) {
    if (name.empty()) throw UsageError("the name of an output cannot be empty");
    std::string free = name;
    for (int number = 1; !taken_.insert(free).second; ++number) free = cat(name, '_', number);
    if (builder_.elem(value) == ElemType::float64 && !keeps_double_) value = builder_.cast(value, ElemType::float32);
    std::vector<Dim> dims{Dim::named("N")};
    for (const int64_t size : row_shape) dims.push_back(Dim::of(size));
    builder_.graph().add_output(value, {free, declare(Type::tensor(builder_.elem(value), std::move(dims)))});
  }

 private:
  Builder& builder_;
  bool keeps_double_;
  std::set<std::string> taken_;
};

}  // namespace

std::shared_ptr<Model> convert(Machine machine, const EbmOptions& options) {
  if (options.name.empty()) throw UsageError("the model's name cannot be empty");
  merge_equal_bins(machine);
  Builder builder(choose_opset(machine, options));
  Columns columns(builder, machine, options);
  const bool explains = options.explain || !machine.classes;
  const Scores scores = compute_scores(builder, machine, columns, options, explains);
  Value* intercept = builder.constant(Tensor::from_doubles(ElemType::float64, {machine.width()}, machine.intercept));
  Value* score = builder.emit(Op::Add, {scores.sum, intercept});

  Outputs outputs(builder, options);
  outputs.add(options.prediction_name, predict(builder, machine, columns, score), {});
  if (options.predict_proba && machine.classes)
    outputs.add(options.probabilities_name, probabilities(builder, machine, columns, score), {machine.classes.size()});
  if (explains)
    outputs.add(options.explain_name, scores.terms, {static_cast<int64_t>(machine.terms.size()), machine.width()});

  builder.graph().name = options.name;
  set_model_field(builder.model(), ModelField::producer_name, "onnxc");
  finish_model(builder.model());
  return builder.shared_model();
}

}  // namespace onnxc::core::ebm
