// Checks of a step's operands, and small pieces of graph that work in any opset.
#include "api/steps/common.h"

#include "support/text.h"

namespace onnxc::builder {

Step ready_step(StepNeeds needs, std::function<Values(const Flow&, const Values&)> compute) {
  return Step([needs = std::move(needs), compute = std::move(compute)](const Flow& flow) {
    const Values& current = flow.values();
    if (current.size() < needs.values) {
      throw Error(core::cat(needs.name, " needs ", core::counted(static_cast<int64_t>(needs.values), "current value"),
                            ", not ", current.size()));
    }
    const auto rest = current.begin() + static_cast<ptrdiff_t>(needs.values);
    const Values read(current.begin(), rest);
    for (const Value& value : read) {
      require_opset(needs.name, value, needs.opset);
      if (needs.axes.empty() ? rank_of(value) > 0 : rank_of(value) == std::ssize(needs.axes)) continue;
      const std::string wanted =
          needs.axes.empty() ? "a known rank" : core::cat("the axes [", core::join(needs.axes, ","), "]");
      throw Error(core::cat(needs.name, " needs a tensor with ", wanted, ", but ", core::quote(value.name()), " is ",
                            value.type().to_string()));
    }
    Values results = compute(flow, read);
    results.insert(results.end(), rest, current.end());
    return flow.with_values(std::move(results));
  });
}

Step ready_step(StepNeeds needs, std::function<Value(const Value&)> compute) {
  return ready_step(std::move(needs), [compute = std::move(compute)](const Flow& /*flow*/, const Values& read) {
    return Values{compute(read.front())};
  });
}

void require_opset(std::string_view what, const Value& value, int opset) {
  if (value.builder().opset() >= opset) return;
  throw Error(core::cat(what, " needs opset ", opset, ", not ", value.builder().opset(),
                        "; build the chain at that opset, or first run `onnxc convert --opset ", opset, "`"));
}

void require_positive(std::string_view what, int64_t number) {
  if (number < 1 || number > INT32_MAX) throw UsageError(core::cat(what, " must be a positive size, not ", number));
}

int rank_of(const Value& value) {
  const auto shape = value.type().shape();
  return shape ? static_cast<int>(shape->size()) : -1;
}

std::optional<int64_t> fixed_size(const Value& value, int axis) {
  return value.type().shape()->at(axis < 0 ? axis + rank_of(value) : axis).size;
}

Value size_at_run_time(const Value& value, int axis) {
  return op::Gather(op::Shape(value), axis < 0 ? axis + rank_of(value) : axis);
}

Value slice_along(const Value& value, int axis, const Arg& start, const Arg& end) {
  return op::Slice(value, Args{start}, Args{end}, std::vector<int>{axis});
}

Value to_type(const Value& value, DType dtype) {
  return value.type().dtype() == dtype ? value : op::Cast(value, "to"_a = dtype);
}

Value at_least(const Value& value, const Arg& low) { return op::Where(value < low, low, value); }
Value at_most(const Value& value, const Arg& high) { return op::Where(value > high, high, value); }

Value labelled(const Value& classes, const std::vector<std::string>& labels, std::optional<int64_t> count) {
  if (labels.empty()) return classes;
  if (count && *count != std::ssize(labels))
    throw Error(core::cat("there are ", core::counted(std::ssize(labels), "label"), " for ", *count, " classes"));
  return op::Gather(Tensor::from_strings({std::ssize(labels)}, labels), classes);
}

}  // namespace onnxc::builder
