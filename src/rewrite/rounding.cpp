#include "rewrite/rounding.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ir/model.h"
#include "ops/traits.h"
#include "ops/views.h"
#include "rewrite/match.h"

namespace onnxc::core {
namespace {

// What counts as ordinary in one floating-point type.
struct Margins {
  double largest_term;    // Adding it to a number near 1 loses few bits.
  double term_error;      // The share of a term that merging may lose.
  double largest_factor;  // Scaling by it, or by its reciprocal, keeps a run-time value in range.
};

Margins margins_of(ElemType type) {
  if (type == ElemType::float64) return {0x1p16, 0x1p-35, 0x1p64};
  return type == ElemType::float32 ? Margins{64, 0x1p-15, 0x1p24} : Margins{4, 0x1p-7, 16};
}

double stored_as(ElemType type, double number) {
  if (type == ElemType::float32) return static_cast<float>(number);
  return type == ElemType::float64 ? number : Tensor::scalar(type, number).to_doubles().front();
}

bool is_ordinary_factor(double factor, ElemType type) {
  const double largest = margins_of(type).largest_factor;
  return std::abs(factor) <= largest && std::abs(factor) >= 1 / largest;
}

// Whether an operand's last bit can change the node's result by a whole unit, or change its shape.
bool rounds_to_integers(const Node& node, int operand) {
  switch (node.op()) {
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Mod:
    case Op::Range:
    case Op::OneHot:
    case Op::OneHotEncoder:
    case Op::LabelEncoder:
    case Op::TreeEnsemble:
    case Op::TreeEnsembleClassifier:
    case Op::TreeEnsembleRegressor:
      return true;
    case Op::Cast:
      return !is_float(static_cast<ElemType>(int_attribute(node, "to")));
    case Op::CastLike:
      return operand == 0;  // Until the type is known, and it has become a Cast.
    case Op::Resize:
    case Op::Upsample:
      return operand > 0;
    default:
      return false;
  }
}

bool compares(const Node& node) {
  switch (node.op()) {
    case Op::Equal:
    case Op::Less:
    case Op::LessOrEqual:
    case Op::Greater:
    case Op::GreaterOrEqual:
    case Op::Sign:
    case Op::Shrink:
    case Op::ThresholdedRelu:
    case Op::Binarizer:
    case Op::NonZero:
    case Op::Unique:
    case Op::ArgMax:
    case Op::ArgMin:
    case Op::TopK:
    case Op::Hardmax:
    case Op::NonMaxSuppression:
    case Op::QuantizeLinear:
      return true;
    case Op::GridSample:
      return string_attribute(node, "mode") == "nearest";
    default:
      return false;
  }
}

// Whether the node passes numbers on without blurring them by an error of its own.
bool hands_on(const Node& node, Arithmetic arithmetic) {
  switch (node.op()) {
    case Op::Identity:
    case Op::Cast:
    case Op::Dropout:
    case Op::Neg:
    case Op::Abs:
    case Op::Relu:
    case Op::Clip:
    case Op::Reciprocal:
    case Op::Sqrt:
    case Op::Transpose:
    case Op::Concat:
    case Op::Split:
    case Op::Slice:
    case Op::Gather:
    case Op::GatherElements:
    case Op::GatherND:
    case Op::ScatterElements:
    case Op::ScatterND:
    case Op::Compress:
    case Op::Expand:
    case Op::Tile:
    case Op::Pad:
    case Op::ReduceMax:
    case Op::ReduceMin:
    case Op::SequenceConstruct:
    case Op::SequenceInsert:
    case Op::SequenceAt:
    case Op::SplitToSequence:
    case Op::ConcatFromSequence:
    case Op::ArrayFeatureExtractor:
    case Op::FeatureVectorizer:
    case Op::Imputer:
    case Op::Scaler:
      return true;
    default:
      // Functions and sums are exact where models rely on them, as in Floor(Log(x / 8)) at x = 8.
      return is_broadcasting(node.op()) || is_reshape_like(node.op()) ||
             (arithmetic == Arithmetic::plain && (is_unary_elementwise(node.op()) || is_reduction(node.op())));
  }
}

// The values in which an operand of a call or of control flow, or the result of a body, may turn up.
Values across_bodies(const Node& user) {
  const Node* owner = user.is(Op::Return) ? user.graph().owner() : &user;
  if (!owner) return {};
  Values values = owner->outputs();
  std::vector<Graph*> bodies = owner->subgraphs();
  if (const Function* callee = owner->callee()) bodies.push_back(callee->body);
  for (const Graph* body : bodies) values.insert(values.end(), body->inputs().begin(), body->inputs().end());
  return values;
}

// Whether `result` is computed from a number next to the largest float, where one bit decides whether it overflows: a
// mask's fill value, or the bound that a Clip takes for an omitted one.
bool may_hold_extremes(const Value* result) {
  constexpr size_t kMaxValuesVisited = 16;
  std::vector<const Value*> reached{result};
  for (size_t next = 0; next < reached.size() && next < kMaxValuesVisited; ++next) {
    const Tensor tensor = reached[next]->constant();
    if (tensor && tensor.size() == 1 && is_computable_float(tensor.type())) {
      const double number = tensor.to_doubles().front();
      if (std::isfinite(number) && std::abs(number) > 1 && !fits_float(number * 4, tensor.type())) return true;
    }
    const Node* node = tensor ? nullptr : reached[next]->producer();
    if (!node || node->has_attribute_references() || !hands_on(*node, Arithmetic::approximated)) continue;
    if (const std::optional<ClipBounds> bounds = node->is(Op::Clip) ? op::Clip(*node).bounds() : std::nullopt) {
      if (std::isinf(bounds->low) || std::isinf(bounds->high)) return true;
      continue;
    }
    for (const Value* input : std::span(node->inputs()).first(std::min(node->inputs().size(), kMaxValuesVisited))) {
      if (input) reached.push_back(input);
    }
  }
  return false;
}

}  // namespace

std::string_view obstacle_to_rounding(const Value* result, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::plain && may_hold_extremes(result))
    return "an operand may be next to the largest number of its type";
  // Nearest readers come first. After this many the way is no longer straight, and a rule must stay local.
  int budget = 4 * kMaxReadersScanned;
  std::vector<const Value*> reached{result};
  std::unordered_set<const Value*> seen{result};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Use& use : reached[next]->uses()) {
      if (--budget < 0) return {};
      const Node& user = use.user();
      const bool is_plain = arithmetic == Arithmetic::plain;
      const bool leaves_function = user.is(Op::Return) && !user.graph().owner() && user.graph().function();
      if (user.has_attribute_references() || (leaves_function && is_plain))
        return "what becomes of the result depends on the caller";
      if (rounds_to_integers(user, use.index()) || (is_plain && compares(user)))
        return "the result leads to a step function, which a different last bit could move";
      const bool crosses = user.is(Op::Return) || user.has_subgraphs() || user.callee();
      for (const Value* value : crosses                      ? across_bodies(user)
                                : hands_on(user, arithmetic) ? user.outputs()
                                                             : Values()) {
        if (value && seen.insert(value).second) reached.push_back(value);
      }
    }
  }
  return {};
}

bool tolerates_rounding(Rewriter& rw, const Node& root, Arithmetic arithmetic) {
  const auto obstacle = obstacle_to_rounding(root.output(), arithmetic);
  return obstacle.empty() || rw.decline(obstacle);
}

std::string_view obstacle_to_merging_terms(double first, double second, ElemType type) {
  if (first == 0 || second == 0) return {};
  const Margins margins = margins_of(type);
  const double sum = stored_as(type, first + second), largest = std::max(std::abs(first), std::abs(second));
  if (!std::isfinite(sum)) return "the sum of the terms is not finite";
  const bool is_large = largest > margins.largest_term;
  // Adding and subtracting a large number is a way to round.
  if (std::abs(first) > margins.largest_term && std::abs(sum) < std::abs(first)) return "large terms would cancel";
  // An epsilon counts where x cancels the first term. A small first term is lost in x + first already.
  const double kept = is_large ? std::min(std::abs(first), std::abs(second)) : std::abs(second);
  const double lost = std::abs(std::abs(first) < std::abs(second) ? sum - second - first : sum - first - second);
  return lost > margins.term_error * kept ? "a small term would be absorbed by a large one" : "";
}

std::string_view obstacle_to_merging_biases(std::span<const double> biases, std::span<const double> shifts,
                                            ElemType type) {
  const bool is_uniform = std::ranges::adjacent_find(shifts, std::not_equal_to()) == shifts.end();
  size_t harmed = 0;
  for (size_t c = 0; c < shifts.size(); ++c) {
    const double sum = biases[c] + shifts[c];
    if (!(std::abs(sum) < 1) && !fits_float(sum, type)) return "the bias would not be finite";
    const auto obstacle = obstacle_to_merging_terms(biases[c], shifts[c], type);
    if (!obstacle.empty() && (is_uniform || 2 * ++harmed > shifts.size())) return obstacle;
  }
  return {};
}

std::string_view obstacle_to_distributing(double term, double factor, ElemType type) {
  const double largest = margins_of(type).largest_term;
  return std::abs(term) <= largest && std::abs(term * factor) <= largest ? "" : "large terms would cancel";
}

std::string_view obstacle_to_merging_factors(double first, double second, ElemType type) {
  const double product = first * second;
  if (product == 0 || !fits_float(product, type)) return "the product of the factors is out of range";
  // Otherwise x * first may overflow or vanish, and the model's result with it, where x * product does not.
  const bool is_on_the_way = (std::abs(first) >= 1) == (std::abs(second) >= 1);
  return is_on_the_way || is_ordinary_factor(first, type) ? "" : "the value between the factors may be out of range";
}

std::string_view obstacle_to_moving_factor(double factor, ElemType type) {
  const bool may_overflow = type == ElemType::float16 && std::abs(factor) > 1;
  return is_ordinary_factor(factor, type) && !may_overflow ? "" : "a value on the way could leave its type's range";
}

std::string_view obstacle_to_scaling_weights(const Tensor& weights, std::span<const double> factors) {
  const ElemType type = weights.type();
  const auto is_extreme = [&](double factor) {
    return !fits_float(factor, type) || (factor != 0 && (std::abs(factor) < 1e-15 || std::abs(factor) > 1e15));
  };
  if (std::ranges::any_of(factors, is_extreme)) return "a factor is extreme";
  // A large tensor holds trained weights, which such factors keep far from the limits of float. It is not read.
  constexpr int64_t kMaxWeightsRead = 1024;
  if (type != ElemType::float16 && weights.size() > kMaxWeightsRead) return {};
  double smallest = INFINITY, largest = 0;
  for (const double weight : weights.to_doubles()) {
    largest = std::max(largest, std::abs(weight));
    if (weight != 0 && fits_float(weight, type)) smallest = std::min(smallest, std::abs(weight));
  }
  // The smallest weight may meet the largest input, so it may lose only a few bits by becoming subnormal.
  constexpr double kFewBits = 16;
  const auto stays_in_range = [&](double factor) {
    const auto fits = [&](double size) { return fits_float(size, type) || fits_float(size * kFewBits, type); };
    return fits(factor * largest) && (smallest > largest || fits(factor * smallest));
  };
  return std::ranges::all_of(factors, stays_in_range) ? "" : "the weights would leave their type's range";
}

}  // namespace onnxc::core
