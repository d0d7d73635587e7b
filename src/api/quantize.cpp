// The public Quantizer and apply_quantization_plan().
#include "onnxc/quantize.h"

#include <algorithm>
#include <utility>

#include "api/model_access.h"
#include "format/read.h"
#include "format/write.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ops/dead_code.h"
#include "ops/traits.h"
#include "quantize/apply.h"
#include "quantize/equalize.h"
#include "quantize/observe.h"
#include "quantize/regions.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc {
namespace quantize = core::quantize;
namespace {

constexpr int kPerChannelOpset = 13, kInt4Opset = 21;

// The newer opset also has Gelu, HardSwish and LayerNormalization. Written out, they would hide which values lie
// between layers, and runtimes often fail to fuse them beside integer nodes. A portable model stays as near its own as
// it can.
int opset_for(const core::Target& target, bool int4) {
  return (int4 || target.is_one_runtime()) && target.opsets().contains(kInt4Opset) ? kInt4Opset : kPerChannelOpset;
}

// For no particular target, since fused operators would hide layers. A model that cannot reach `opset` keeps its own.
Model optimize_for_quantizing(Model model, int opset) {
  OptimizeOptions options;
  // What these make has no integer form, or stands between layers. They still reach what stays float, in the end.
  options.skip = {"convolve-before-upsampling", "merge-transposed-convolutions", "normalize-between-convolutions",
                  "lift-convolutions", "sum-before-normalization"};
  for (const int wanted : {opset, kPerChannelOpset}) {
    if (model.opset() == 0 || model.opset() >= wanted) break;
    try {
      options.opset = wanted;
      return optimize(model, options);
    } catch (const Error&) {
      options.opset.reset();  // If the model itself is at fault, the call below says so.
    }
  }
  return optimize(std::move(model), options);
}

}  // namespace

struct Quantizer::State {
  State(Model given, const std::string& target_name, std::optional<int> opset, bool int4)
      : target(target_name),
        forms(*core::Target::load(target_name)),
        model(core::ModelAccess::take(optimize_for_quantizing(
            std::move(given), opset.value_or(opset_for(*core::Target::load(target_name), int4))))),
        facts(*model),
        layers(quantize::find_layers(*model)),
        fingerprint(quantize::fingerprint_of(layers)) {
    facts.infer_model();
  }

  void end_calibration() {
    if (std::exchange(is_calibrating, false) && equalizes) {
      uneven_statistics = statistics.to_model();
      equalize(layers, statistics, facts);
      model->graph().remove_unused_initializers();
      legalize(*model);
    }
  }

  const quantize::Layer& layer_named(const std::string& name) const {
    const auto found = std::ranges::find(layers, name, &quantize::Layer::name);
    if (found != layers.end()) return *found;
    std::vector<std::string> names;
    for (const quantize::Layer& layer : layers) names.push_back(layer.name);
    throw UsageError(core::cat("the model has no layer ", core::quote(name), core::suggest(name, names)));
  }

  void require_possible(const std::string& name, quantize::Scheme scheme) const {
    const std::string obstacle = obstacle_to(scheme, layer_named(name), forms, statistics);
    if (!obstacle.empty())
      throw UsageError(core::cat("the layer ", core::quote(name), " cannot be ", name_of(scheme), ": ", obstacle));
  }

  quantize::Choices read(const QuantizeChoices& given) const {
    quantize::Choices choices{{}, quantize::parse_range_method(given.ranges), given.integers_between};
    for (const auto& [name, scheme] : given.schemes)
      require_possible(name, choices.schemes[name] = quantize::parse_scheme(scheme));
    return choices;
  }

  Model apply(quantize::Copy copy, const quantize::Choices& choices, bool optimized, OptimizeReport* report = nullptr) {
    const core::Activity activity("quantizing");
    apply_choices(copy.layers, choices, {forms, statistics, weights});
    erase_dead_code(copy.model->graph());
    legalize(*copy.model);
    Model result = core::ModelAccess::wrap(std::move(copy.model));
    OptimizeOptions options;
    options.target = target;
    options.check = false;
    options.chosen = rewrites;
    return optimized ? optimize(std::move(result), options, report) : result;
  }

  std::string target;
  quantize::Forms forms;
  std::shared_ptr<core::Model> model;
  core::Facts facts;
  quantize::Layers layers;
  std::string fingerprint;
  quantize::Statistics statistics;
  quantize::Weights weights{statistics};
  std::unique_ptr<core::Model> uneven_statistics;  // As they were before equalization.
  std::vector<Choice> rewrites;
  bool equalizes = false, is_calibrating = true, has_samples = false;
};

Quantizer::Quantizer(Model model, const QuantizerOptions& options)
    : state_(std::make_unique<State>(std::move(model), options.target, std::nullopt, options.int4)) {
  state_->equalizes = options.integer_arithmetic;
  state_->statistics.watch(state_->layers, state_->facts, options.integer_arithmetic);
}

Quantizer::~Quantizer() = default;

Model Quantizer::prepared() const { return core::ModelAccess::wrap(clone_model(*state_->model)); }

std::string Quantizer::runtime() const { return core::Target::load(state_->target)->primary().name(); }

std::vector<std::string> Quantizer::linear_outputs() const {
  std::vector<std::string> names;
  const core::Graph& graph = state_->model->graph();
  for (int i = 0; i < graph.output_count(); ++i) {
    const core::Value* value = graph.output(i);
    while (value->producer() && is_reshape_like(value->producer()->op())) value = value->producer()->input(0);
    const auto computes = [&](const quantize::Layer& layer) { return layer.is_linear() && layer.output() == value; };
    if (std::ranges::any_of(state_->layers, computes)) names.push_back(graph.port(i).name);
  }
  return names;
}

std::vector<std::string> Quantizer::observed_values() const { return state_->statistics.watched(); }

Model Quantizer::observing() const {
  std::shared_ptr<core::Model> model = clone_model(*state_->model);
  quantize::expose(*model, observed_values());
  legalize(*model);
  return core::ModelAccess::wrap(std::move(model));
}

void Quantizer::observe(const std::string& value, const std::vector<int64_t>& shape, std::span<const float> elements) {
  if (!state_->is_calibrating) throw UsageError("calibration has ended");
  state_->statistics.observe(state_->layers, value, shape, elements);
  state_->has_samples = true;
}

std::vector<QuantizableLayer> Quantizer::layers() {
  state_->end_calibration();
  const std::vector<int> regions = number_regions(state_->layers);
  std::vector<QuantizableLayer> result;
  for (const quantize::Layer& layer : state_->layers) {
    QuantizableLayer entry{.name = layer.name,
                           .op_type = std::string(layer.node->op_type()),
                           .weight_shape = layer.weight().dims().to_vector(),
                           .region = regions[result.size()],
                           .work = state_->statistics.work(layer),
                           .is_depthwise = layer.shape.groups > 1 && layer.shape.columns == layer.shape.taps,
                           .decides_size = layer.decides_size};
    for (const std::string_view name : quantize::kSchemeNames) {
      const quantize::Scheme scheme = quantize::parse_scheme(name);
      std::string obstacle = obstacle_to(scheme, layer, state_->forms, state_->statistics);
      if (obstacle.empty()) {
        entry.bytes.emplace(name, stored_bytes(scheme, layer));
      } else {
        entry.obstacles.emplace(name, std::move(obstacle));
      }
    }
    result.push_back(std::move(entry));
  }
  return result;
}

std::vector<Choice> Quantizer::choose_rewrites(std::vector<Choice> rewrites) {
  state_->end_calibration();
  state_->rewrites = std::move(rewrites);
  OptimizeReport report;
  state_->apply(copy_whole(*state_->model, state_->layers), {}, true, &report);
  return report.choices;
}

Model Quantizer::apply(const QuantizeChoices& choices, bool optimized) {
  state_->end_calibration();
  return state_->apply(copy_whole(*state_->model, state_->layers), state_->read(choices), optimized);
}

std::optional<Model> Quantizer::apply_around(const std::vector<std::string>& layers, const QuantizeChoices& choices) {
  state_->end_calibration();
  quantize::Layers chosen;
  for (const std::string& name : layers) chosen.push_back(state_->layer_named(name));
  std::optional<quantize::Copy> window = copy_window(*state_->model, state_->layers, chosen, state_->facts);
  if (!window) return std::nullopt;
  // A convolution at the window's edge may have lost the clamp after which its result was observed.
  quantize::Choices possible = state_->read(choices);
  for (const quantize::Layer& layer : window->layers) {
    quantize::Scheme& scheme = possible.schemes[layer.name];
    if (!obstacle_to(scheme, layer, state_->forms, state_->statistics).empty()) scheme = quantize::Scheme::unchanged;
  }
  return state_->apply(std::move(*window), possible, true);
}

void Quantizer::save_plan(const std::filesystem::path& path, const QuantizeChoices& choices) {
  state_->end_calibration();
  const std::string file = core::from_path(path), statistics = state_->has_samples ? file + ".statistics" : "";
  quantize::Plan plan{state_->target,      state_->model->graph().opset(),
                      state_->fingerprint, core::file_name_of(statistics),
                      state_->equalizes,   state_->read(choices)};
  for (const Choice& choice : state_->rewrites) plan.rewrites[{choice.rule, choice.site}] = choice.apply;
  if (!statistics.empty())
    write_file(state_->equalizes ? *state_->uneven_statistics : *state_->statistics.to_model(), statistics);
  core::write_whole_file(file, to_json(plan, state_->layers).to_text());
}

Model apply_quantization_plan(Model model, const std::filesystem::path& path) {
  const std::string file = core::from_path(path);
  const core::Json json = core::parse_json(core::read_whole_file(file), file);
  const quantize::Plan plan = quantize::read_plan(json);
  Quantizer::State state(std::move(model), plan.target, plan.opset, false);
  if (state.fingerprint != plan.fingerprint)
    json.at("fingerprint")
        .fail("the plan was made for another model, or by another version of onnxc; quantize with samples again");
  if (!plan.statistics.empty())
    state.statistics =
        quantize::Statistics::from_model(*core::read_file(core::folder_of(file) + plan.statistics).model);
  for (const auto& [key, apply] : plan.rewrites) state.rewrites.push_back({key.first, key.second, apply});
  state.equalizes = plan.equalize;
  state.end_calibration();
  for (const auto& [name, scheme] : plan.choices.schemes) {
    try {
      state.require_possible(name, scheme);
    } catch (const UsageError& error) {
      json.at("layers").at(name).fail(error.diagnostics().front().message);
    }
  }
  return state.apply(copy_whole(*state.model, state.layers), plan.choices, true);
}

}  // namespace onnxc
