// Ready-made steps for what comes before and after a model. They write standard operators of the flow's opset.
//
//   const Step chain = step::image_input() | step::resize_image({.height = 224, .width = 224}) |
//                      step::normalize({0.5}, {0.5}) | step::model(classifier) | step::top_classes(5);
//   (chain | step::outputs({"classes", "scores"})).build().save("whole.onnx");
//
// A step works on the first current value unless it says otherwise, and keeps the others. It throws Error if that
// value has the wrong rank, or if the opset is too old.
#pragma once

#include "onnxc/builder/flow.h"

namespace onnxc::builder {

enum class Rounding : uint8_t { nearest, down, up };

struct Resampling {
  std::string interpolation = "linear";  // Or "nearest" or "cubic".
  bool antialias = false;  // Filter when shrinking, as Pillow does and cv2.resize does not. Needs opset 18.
};

// A size of 0 is not given. Unless both `height` and `width` are, the aspect ratio is kept.
struct ImageSize {
  int64_t height = 0, width = 0, shorter_side = 0, longer_side = 0;
  bool enlarge = true;      // Otherwise an image that is smaller than asked keeps its size.
  int64_t multiple_of = 1;  // Each side is rounded to a positive multiple of this.
  Rounding rounding = Rounding::nearest;
};

// Where an image lies in a model's input of this size.
struct Letterbox {
  int64_t height = 0, width = 0;
  bool centered = true;  // Otherwise in the top left corner.
};

struct Suppression {
  double max_overlap = 0.45;  // Intersection over union with a better box of the same class.
  double min_score = 0.25;
  int64_t max_boxes = 300;
};

namespace step {

// Images. Between these steps an image is float[batch,channels,height,width].

// Adds the input uint8[height,width,channels], or with `batched` uint8[batch,height,width,channels]. The image is
// added to the current values.
Step image_input(const std::string& name = "image", int64_t channels = 3, bool batched = false);
Step resize_image(const ImageSize& size, const Resampling& resampling = {});
// Resizes the image to fit the box without distortion, and fills the rest.
Step letterbox(const Letterbox& box, double fill = 114, const Resampling& resampling = {});
Step center_crop(int64_t height, int64_t width);
// Pads at the bottom and on the right.
Step pad_to_multiple(int64_t multiple, double fill = 0);
// RGB to BGR, or back.
Step swap_channels();
// (image * scale - mean) / deviation, with one number for each channel or one for all.
Step normalize(const std::vector<double>& mean, const std::vector<double>& deviation, double scale = 1.0 / 255);
// To [batch,height,width,channels].
Step channels_last();

// Embeddings and classes.

// [batch,tokens,features] to [batch,features]: the mean over the tokens where the input `mask` is not 0.
Step mean_pool(const std::string& mask = "attention_mask");
// Scales the last axis to a length of 1. Zeros stay zeros.
Step l2_normalize();
// Softmax along the last axis, in any opset.
Step probabilities();
// Gives the best `count` classes along the last axis, as numbers or as `labels`, and their scores.
Step top_classes(int64_t count, const std::vector<std::string>& labels = {});
// True where the value is above `limit`.
Step threshold(double limit);

// Boxes. They are [batch,boxes,4], and scores are [batch,boxes,classes].

// Gives boxes and scores from rows of 4 coordinates, an `objectness` if there is one, and a score for each class. The
// rows are the last axis, or with `transposed` the one before it.
Step split_predictions(bool transposed = false, bool objectness = false);
// From (center x, center y, width, height) to (left, top, right, bottom). With `anchors`, four such numbers for each
// box, the boxes are offsets as in SSD, scaled by the two variances.
Step decode_boxes(const std::vector<double>& anchors = {}, double center_variance = 0.1, double size_variance = 0.2);
// Non-maximum suppression for one image. From corners and scores it gives boxes [found,4], their scores, and their
// classes as numbers or as `labels`, the best first.
Step suppress_boxes(const Suppression& suppression = {}, const std::vector<std::string>& labels = {});
// Takes corners in a letterbox back to the pixels of the input `image`, and clips them to it. With `stretched`, the
// image was resized to the whole box instead.
Step restore_boxes(const Letterbox& box, const std::string& image = "image", bool stretched = false);

// Text.

// Greedy CTC decoding of [batch,steps,classes]. Gives string[batch,steps]: the label of each step's best class, or ""
// where that is the blank or repeats the step before. `labels` has one entry for each class but the blank.
Step ctc_decode(const std::vector<std::string>& labels, int64_t blank = 0);
// string[batch,steps] to string[batch]. Needs opset 20, the first in which strings can be joined.
Step join_text();

}  // namespace step
}  // namespace onnxc::builder
