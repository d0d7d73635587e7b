// The steps that turn a detector's raw predictions into boxes in the pixels of the image.
#include "api/steps/common.h"
#include "support/text.h"

namespace onnxc::builder {
namespace {

constexpr int kBoxOpset = 11;

void require_four_coordinates(std::string_view name, const Value& boxes) {
  if (fixed_size(boxes, -1).value_or(4) == 4) return;
  throw Error(core::cat(name, " needs 4 coordinates along the last axis, but ", core::quote(boxes.name()), " is ",
                        boxes.type().to_string()));
}

// Two of the four numbers of each anchor.
Tensor anchor_pairs(DType dtype, const std::vector<double>& anchors, size_t first) {
  std::vector<double> pairs;
  for (size_t i = first; i < anchors.size(); i += 4) pairs.insert(pairs.end(), {anchors[i], anchors[i + 1]});
  return Tensor::from_reals(dtype, {std::ssize(anchors) / 4, 2}, pairs);
}

}  // namespace

namespace step {

Step split_predictions(bool transposed, bool objectness) {
  const StepNeeds needs{"split_predictions", {"batch", "boxes", "numbers"}, kBoxOpset};
  return ready_step(needs, [transposed, objectness](const Flow& /*flow*/, const Values& read) {
    const Value rows = transposed ? op::Transpose(read.front(), "perm"_a = {0, 2, 1}) : read.front();
    const int64_t first_class = objectness ? 5 : 4;
    if (fixed_size(rows, 2).value_or(INT64_MAX) <= first_class)
      throw Error(core::cat("the rows of ", rows.type().to_string(), " are too short to hold a box and a score"));
    const Value scores = slice_along(rows, 2, first_class, INT64_MAX);
    return Values{slice_along(rows, 2, 0, 4), objectness ? scores * slice_along(rows, 2, 4, 5) : scores};
  });
}

Step decode_boxes(const std::vector<double>& anchors, double center_variance, double size_variance) {
  if (anchors.size() % 4 != 0) throw UsageError("each anchor needs 4 numbers");
  return ready_step({"decode_boxes", {"batch", "boxes", "4"}, kBoxOpset}, [=](const Value& boxes) {
    require_four_coordinates("decode_boxes", boxes);
    Value centers = slice_along(boxes, 2, 0, 2), sizes = slice_along(boxes, 2, 2, 4);
    if (!anchors.empty()) {
      const DType dtype = boxes.type().dtype();
      centers = centers * center_variance * anchor_pairs(dtype, anchors, 2) + anchor_pairs(dtype, anchors, 0);
      sizes = op::Exp(sizes * size_variance) * anchor_pairs(dtype, anchors, 2);
    }
    return op::Concat(centers - sizes * 0.5, centers + sizes * 0.5, "axis"_a = 2);
  });
}

Step suppress_boxes(const Suppression& suppression, const std::vector<std::string>& labels) {
  require_positive("max_boxes", suppression.max_boxes);
  if (!(suppression.max_overlap >= 0 && suppression.max_overlap <= 1))
    throw UsageError("max_overlap must lie in [0, 1]");
  const StepNeeds needs{"suppress_boxes", {"1", "boxes", "4 or classes"}, kBoxOpset, 2};
  return ready_step(needs, [suppression, labels](const Flow& /*flow*/, const Values& read) {
    require_four_coordinates("suppress_boxes", read[0]);
    if (fixed_size(read[0], 0).value_or(1) != 1)
      throw Error("suppress_boxes takes the boxes of one image, not of a batch");
    const Value boxes = to_type(read[0], DType::float32);
    const Value scores = op::Transpose(to_type(read[1], DType::float32), "perm"_a = {0, 2, 1});
    const Value kept = op::NonMaxSuppression(boxes, scores, std::vector{suppression.max_boxes},
                                             std::vector{suppression.max_overlap}, std::vector{suppression.min_score});
    const Value classes = op::Gather(kept, 1, "axis"_a = 1), places = op::Gather(kept, 2, "axis"_a = 1);
    const Value kept_scores = op::Gather(op::Reshape(scores, {-1}), classes * size_at_run_time(scores, 2) + places);
    const Values best = op::TopK(kept_scores, Args{at_most(size_at_run_time(kept, 0), suppression.max_boxes)});
    return Values{op::Gather(op::Squeeze(boxes, "axes"_a = {0}), op::Gather(places, best[1])), best[0],
                  labelled(op::Gather(classes, best[1]), labels, fixed_size(scores, 1))};
  });
}

Step restore_boxes(const Letterbox& box, const std::string& image, bool stretched) {
  for (const int64_t side : {box.height, box.width}) require_positive("a side", side);
  return ready_step({"restore_boxes", {}, kBoxOpset}, [box, image, stretched](const Flow& flow, const Values& read) {
    const Value &boxes = read.front(), pixels = flow[image];
    require_four_coordinates("restore_boxes", boxes);
    if (rank_of(pixels) < 3)
      throw Error(core::cat(core::quote(image), " is no image: it is ", pixels.type().to_string()));
    const Value height = size_at_run_time(pixels, -3), width = size_at_run_time(pixels, -2);
    const auto number = [&](int64_t size) { return boxes.builder().constant(size); };
    const Placement place = stretched ? Placement{number(box.height), number(box.width), number(0), number(0)}
                                      : place_in(box, height, width);
    const auto corners = [&](const Value& x, const Value& y) {
      const Value pair = op::Concat(op::Reshape(x, {1}), op::Reshape(y, {1}), "axis"_a = 0);
      return to_type(op::Concat(pair, pair, "axis"_a = 0), boxes.type().dtype());
    };
    const Value whole = corners(width, height);
    const Value moved = (boxes - corners(place.left, place.top)) * (whole / corners(place.width, place.height));
    return Values{op::Min(op::Relu(moved), whole)};
  });
}

}  // namespace step
}  // namespace onnxc::builder
