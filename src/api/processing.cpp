// Chooses the steps from what the model declares, and joins them to it without touching its functions or defaults.
#include "api/processing.h"

#include <algorithm>
#include <functional>

#include "api/builder/access.h"
#include "api/model_access.h"
#include "api/steps/common.h"
#include "cut/lookup.h"
#include "edit/signature.h"
#include "ir/locate.h"
#include "onnxc/merge.h"
#include "support/text.h"

namespace onnxc {
namespace {

namespace step = builder::step;

// 0 stands for a size that is not fixed.
struct ImageLayout {
  int64_t channels, height, width;
  bool channels_last;
};

ImageLayout layout_of(const core::Model& model, const core::Value& input) {
  const core::Type* type = input.declared_type();
  core::Ints sizes;
  for (const core::Dim& dim : type && type->dims ? *type->dims : std::vector<core::Dim>())
    sizes.push_back(std::max<int64_t>(dim.size.value_or(0), 0));
  const auto counts_channels = [&](int axis) { return sizes[axis] == 1 || sizes[axis] == 3 || sizes[axis] == 4; };
  if (sizes.size() == 4 && sizes[0] <= 1 && counts_channels(1) != counts_channels(3))
    return counts_channels(1) ? ImageLayout{sizes[1], sizes[2], sizes[3], false}
                              : ImageLayout{sizes[3], sizes[1], sizes[2], true};
  throw Error(core::diagnose(
      model,
      core::cat("the input ", core::quote(input.name), " is ", type ? to_string(*type) : "untyped",
                ", which is not plainly one image with 1, 3 or 4 channels; write the steps out in Python or C++")));
}

builder::Step fitted_to(const ImageLayout& layout, const ImageInput& options) {
  if (options.fit != "stretch" && options.fit != "letterbox" && options.fit != "crop")
    throw UsageError(
        core::cat("an image is fitted by 'stretch', 'letterbox' or 'crop', not ", core::quote(options.fit)));
  const int64_t height = options.height > 0 ? options.height : layout.height;
  const int64_t width = options.width > 0 ? options.width : layout.width;
  if (options.fit == "stretch") {
    if (height == 0 && width == 0 && options.multiple_of == 1) return builder::Step(std::identity());
    return step::resize_image({.height = height, .width = width, .multiple_of = options.multiple_of});
  }
  if (height == 0 || width == 0)
    throw UsageError(core::cat("the model's input has no fixed size, so ", core::quote(options.fit), " needs one"));
  if (options.multiple_of != 1) throw UsageError("a multiple goes only with 'stretch'");
  if (options.fit == "letterbox") return step::letterbox({height, width});
  return step::resize_image({.shorter_side = std::max(height, width)}) | step::center_crop(height, width);
}

}  // namespace

Model with_image_input(const Model& model, const ImageInput& options) {
  const core::Model& whole = core::ModelAccess::read(model);
  const core::Value& input = *core::find_model_input(whole, options.name);
  const ImageLayout layout = layout_of(whole, input);
  const auto dtype = static_cast<builder::DType>(input.declared_type()->elem);
  const bool takes_pixels = core::is_integer(input.declared_type()->elem);
  const bool normalizes = !options.mean.empty() || !options.deviation.empty() || options.scale || !takes_pixels;

  builder::Step steps = step::image_input(options.name, layout.channels) | fitted_to(layout, options);
  if (options.swap_channels) steps = steps | step::swap_channels();
  if (normalizes) {
    steps = steps | step::normalize(options.mean.empty() ? std::vector{0.0} : options.mean,
                                    options.deviation.empty() ? std::vector{1.0} : options.deviation,
                                    options.scale.value_or(1.0 / 255));
  }
  if (layout.channels_last) steps = steps | step::channels_last();
  if (takes_pixels) steps = steps | builder::OperatorStep{{"Round"}}();
  const std::string joint = options.name + "_prepared";
  steps =
      steps | step::apply([dtype](const builder::Value& image) { return to_type(image, dtype); }) | step::output(joint);

  const core::Extras fields = whole.extras, graph_fields = whole.graph().extras;
  const std::string graph_name = whole.graph().name;
  const std::vector<std::string> order = core::names_of(whole.graph().true_inputs());
  const bool keeps_fields = whole.pinned_names.empty();  // Otherwise merge() has dropped some, with a warning.
  const Model merged = merge({steps.build(model.opset()), model}, {.connections = {{joint, options.name}}});
  const std::shared_ptr<core::Model> joined = core::ModelAccess::take(merged);
  if (keeps_fields) {
    joined->extras = fields;
    joined->graph().extras = graph_fields;
  }
  joined->graph().name = graph_name;
  core::reorder_signature(*joined, {.input_order = order});
  return core::ModelAccess::wrap(joined, merged.warnings());
}

Model with_postprocessing(const Model& model, const Postprocessing& options) {
  if (!options.labels.empty() && options.top_k == 0) throw UsageError("labels go with the top classes");
  if (options.top_k != 0 && options.threshold) throw UsageError("give either the top classes or a threshold");
  const core::Graph& graph = core::ModelAccess::read(model).graph();
  std::vector<std::string> names(graph.output_count());
  for (int i = 0; i < graph.output_count(); ++i) names[i] = graph.port(i).name;
  if (options.output.empty() && names.size() != 1)
    throw UsageError(core::cat("name the output to process; the model has ", core::join(names)));
  const std::string chosen = options.output.empty() ? names.front() : options.output;
  if (std::find(names.begin(), names.end(), chosen) == names.end())
    throw Error(core::diagnose(graph.model(),
                               core::cat("there is no output ", core::quote(chosen), core::suggest(chosen, names))));

  builder::Step steps = step::recall(chosen);
  if (!options.mean_pool.empty()) steps = steps | step::mean_pool(options.mean_pool);
  if (options.l2_normalize) steps = steps | step::l2_normalize();
  if (options.softmax) steps = steps | step::probabilities();
  if (options.threshold) steps = steps | step::threshold(*options.threshold);
  if (options.top_k != 0) steps = steps | step::top_classes(options.top_k, options.labels);
  steps = steps | (options.top_k != 0 ? step::outputs({chosen + "_classes", chosen}) : step::output(chosen));

  std::vector<builder::Step> branches;
  for (int i = 0; i < graph.output_count(); ++i) {
    const core::Type* type = graph.port(i).declared_type();
    const auto declared = type ? std::optional(builder::Access::wrap(*type)) : std::nullopt;
    branches.push_back(names[i] == chosen ? steps : step::recall(names[i]) | step::output(names[i], declared));
  }
  return (builder::Flow(model) | step::fork(branches)).build();
}

}  // namespace onnxc
