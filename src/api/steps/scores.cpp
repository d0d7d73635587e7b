// The steps that turn a model's features and scores into embeddings, classes and masks.
#include "api/steps/common.h"
#include "support/text.h"

namespace onnxc::builder {
namespace {

// Sums of many elements overflow the 16-bit types.
Value widened_for_sums(const Value& value) {
  return value.type().dtype() == DType::float64 ? value : to_type(value, DType::float32);
}

}  // namespace

namespace step {

Step mean_pool(const std::string& mask) {
  return ready_step({"mean_pool", {"batch", "tokens", "features"}, 8}, [mask](const Flow& flow, const Values& read) {
    const Value tokens = widened_for_sums(read.front()), given = flow[mask];
    if (rank_of(given) != 2)
      throw Error(core::cat("mean_pool needs a mask [batch,tokens], but ", core::quote(mask), " is ",
                            given.type().to_string()));
    const Value weights = op::Unsqueeze(to_type(to_type(given, DType::boolean), tokens.type().dtype()), "axes"_a = {2});
    const auto summed = [](const Value& value) { return op::ReduceSum(value, "axes"_a = {1}, "keepdims"_a = 0); };
    return Values{to_type(summed(tokens * weights) / op::Max(summed(weights), 1), read.front().type().dtype())};
  });
}

Step l2_normalize() {
  return ready_step({"l2_normalize", {}, 8}, [](const Value& given) {
    const Value vectors = widened_for_sums(given);
    const Value lengths = op::ReduceL2(vectors, "axes"_a = {rank_of(vectors) - 1});
    return to_type(vectors / op::Max(lengths, 1e-12), given.type().dtype());
  });
}

Step probabilities() {
  return ready_step({"probabilities"},
                    [](const Value& scores) { return op::Softmax(scores, "axis"_a = rank_of(scores) - 1); });
}

Step top_classes(int64_t count, const std::vector<std::string>& labels) {
  require_positive("the number of classes", count);
  return ready_step({"top_classes"}, [count, labels](const Flow& /*flow*/, const Values& read) {
    const Value& scores = read.front();
    const std::optional<int64_t> classes = fixed_size(scores, -1);
    if (classes && count > *classes)
      throw Error(core::cat("there are only ", *classes, " classes to take ", count, " from"));
    const Arg wanted = scores.builder().opset() < 10 ? ("k"_a = count) : Arg(std::vector{count});
    const Values best = op::TopK(scores, wanted, "axis"_a = rank_of(scores) - 1);
    return Values{labelled(best[1], labels, classes), best[0]};
  });
}

Step threshold(double limit) {
  return ready_step({"threshold"}, [limit](const Value& scores) { return scores > limit; });
}

}  // namespace step
}  // namespace onnxc::builder
