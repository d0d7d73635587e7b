// Reads the flags of the ready-made steps.
#include "cli/processing_flags.h"

#include <cmath>

#include "cli/text_file.h"
#include "support/files.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

double finite_number(const std::string& text, std::string_view flag) {
  double number = 0;
  if (core::parse_number(text, number) && std::isfinite(number)) return number;
  throw UsageError(core::cat(flag, " needs a number, not ", core::quote(text)));
}

std::vector<double> finite_numbers(const Arguments& arguments, std::string_view flag) {
  std::vector<double> numbers;
  for (const std::string& text : arguments.list(flag)) numbers.push_back(finite_number(text, flag));
  return numbers;
}

std::vector<std::string> read_labels(const std::string& path) {
  std::string text = read_text_file(path);
  while (text.ends_with('\n')) text.pop_back();
  if (text.empty()) core::fail_on_file(path, "the file holds no labels");
  return core::split(text, '\n');
}

}  // namespace

std::vector<Flag> processing_flags() {
  return {
      {"--image-input", "INPUT", "make this input take a uint8 image [height,width,channels] of any size"},
      {"--fit", "HOW", "fit the image to the input: stretch (default), letterbox or crop"},
      {"--image-size", "HEIGHT,WIDTH", "the size to fit it to, if the model does not fix one"},
      {"--multiple-of", "N", "round each side of the image to a multiple of this"},
      {"--swap-channels", "", "turn RGB into BGR, or back"},
      {"--mean", "X,...", "give the model (pixels * scale - mean) / std"},
      {"--std", "X,...", "one number, or one for each channel"},
      {"--pixel-scale", "X", "the scale (default: 1/255, or none for an integer input)"},
      {"--on-output", "OUTPUT", "the output for the following steps, if there are several"},
      {"--mean-pool", "MASK", "average over the tokens that this input marks"},
      {"--l2-normalize", "", "scale the last axis to a length of 1"},
      {"--softmax", "", "turn scores into probabilities"},
      {"--threshold", "X", "return whether each score is above X"},
      {"--top-k", "K", "return the best K scores, and their classes as OUTPUT_classes"},
      {"--labels", "FILE", "name those classes, one on each line"},
  };
}

std::optional<ImageInput> image_input_of(const Arguments& arguments) {
  if (!arguments.has("--image-input")) {
    for (const char* flag :
         {"--fit", "--image-size", "--multiple-of", "--swap-channels", "--mean", "--std", "--pixel-scale"}) {
      if (arguments.has(flag)) throw UsageError(core::cat(flag, " needs --image-input"));
    }
    return std::nullopt;
  }
  ImageInput image{.name = arguments.required("--image-input"),
                   .multiple_of = arguments.integer("--multiple-of", 1).value_or(1),
                   .swap_channels = arguments.has("--swap-channels"),
                   .mean = finite_numbers(arguments, "--mean"),
                   .deviation = finite_numbers(arguments, "--std")};
  image.fit = arguments.value("--fit").value_or(image.fit);
  if (const auto scale = arguments.value("--pixel-scale")) image.scale = finite_number(*scale, "--pixel-scale");
  if (arguments.has("--image-size")) {
    const std::vector<std::string> sides = arguments.list("--image-size");
    if (sides.size() != 2) throw UsageError("--image-size needs HEIGHT,WIDTH");
    image.height = parse_integer(sides[0], "--image-size", 0);
    image.width = parse_integer(sides[1], "--image-size", 0);
  }
  return image;
}

std::optional<Postprocessing> postprocessing_of(const Arguments& arguments) {
  Postprocessing steps{.output = arguments.value("--on-output").value_or(""),
                       .mean_pool = arguments.value("--mean-pool").value_or(""),
                       .l2_normalize = arguments.has("--l2-normalize"),
                       .softmax = arguments.has("--softmax"),
                       .top_k = arguments.integer("--top-k", 1).value_or(0)};
  if (const auto limit = arguments.value("--threshold")) steps.threshold = finite_number(*limit, "--threshold");
  if (const auto path = arguments.value("--labels")) {
    if (steps.top_k == 0) throw UsageError("--labels needs --top-k");
    steps.labels = read_labels(*path);
  }
  if (arguments.has("--mean-pool") || steps.l2_normalize || steps.softmax || steps.threshold || steps.top_k != 0)
    return steps;
  if (arguments.has("--on-output")) throw UsageError("--on-output needs a step, such as --softmax");
  return std::nullopt;
}

}  // namespace onnxc::cli
