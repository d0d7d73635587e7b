#include "quantize/statistics.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/locate.h"
#include "ops/views.h"
#include "quantize/integer_ops.h"
#include "quantize/observe.h"
#include "support/text.h"

namespace onnxc::core::quantize {
namespace {

bool is_calibrated(const Layer& layer) {
  const bool is_computed = !layer.input()->is_constant() && is_observable(layer.node->graph());
  return layer.is_linear() && is_computed && layer.weight().type() == ElemType::float32 && !layer.decides_size;
}

// A shared weight is rounded once, for all its readers.
bool has_moments(const Layer& layer) {
  return is_calibrated(layer) && layer.kind != LayerKind::transposed_convolution && layer.shape.groups == 1 &&
         !layer.is_shared;
}

template <class T>
Tensor raw_tensor(ElemType type, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return Tensor::from_bytes(type, {std::ssize(values)}, std::vector(bytes.begin(), bytes.end()));
}

constexpr std::array kChannelFields{
    std::pair{"lows:", &ChannelStatistics::lows}, std::pair{"highs:", &ChannelStatistics::highs},
    std::pair{"means:", &ChannelStatistics::means}, std::pair{"mean_squares:", &ChannelStatistics::mean_squares}};

}  // namespace

void Statistics::watch(const Layers& layers, const Facts& facts, bool results) {
  Values pending;
  for (const Layer& layer : layers) {
    if (!is_calibrated(layer)) continue;
    values_.try_emplace(layer.input_name, layer.channel_axis(), layer.shape.input_channels());
    if (results && layer.kind == LayerKind::convolution) pending.push_back(after_clamp(layer.output()));
  }
  const auto add = [&](const Value* value) {
    const Fact& fact = facts.of(value);
    const auto channels = fact.rank() >= 2 ? constants_of({(*fact.shape)[1]}) : std::nullopt;
    const bool by_channel = channels && channels->front() > 0;
    values_.try_emplace(value->name, by_channel ? 1 : 0, by_channel ? channels->front() : 1);
  };
  std::vector<bool> seen(layers.empty() ? 0 : layers.front().node->model().value_id_limit());
  while (!pending.empty()) {
    Value* value = pending.back();
    pending.pop_back();
    if (seen[value->id()]) continue;
    seen[value->id()] = true;
    add(value);
    for (const Use& use : value->uses()) {
      const Values operands = integer_operands(use.user());
      if (&use.user().graph() != &value->graph() || std::count(operands.begin(), operands.end(), value) == 0) continue;
      std::for_each(operands.begin(), operands.end(), add);
      pending.push_back(after_clamp(use.user().output()));
    }
  }
}

std::vector<std::string> Statistics::watched() const {
  std::vector<std::string> names;
  for (const auto& [name, statistics] : values_) names.push_back(name);
  return names;
}

void Statistics::observe(const Layers& layers, const std::string& name, const Ints& dims,
                         std::span<const float> elements) {
  const auto found = values_.find(name);
  if (found == values_.end()) throw UsageError(cat("calibration does not observe ", quote(name)));
  const auto size = std::ssize(elements);
  if (size == 0) return;
  ChannelStatistics& statistics = found->second;
  const auto has_channels = [&](int axis, int64_t channels) {
    return std::ssize(dims) > std::max(axis, 0) && (axis < 0 ? dims.back() : dims[axis]) == channels;
  };
  if (element_count(dims) != size || (statistics.axis != 0 && !has_channels(statistics.axis, statistics.channels())))
    throw UsageError(cat("the value ", quote(name), " cannot have the shape [", join(dims, ","), "]"));
  const int64_t outer = statistics.axis == 0 ? 1 : statistics.axis == 1 ? dims[0] : size / dims.back();
  statistics.add(elements.data(), outer, size / outer / statistics.channels());

  for (const Layer& layer : layers) {
    if (layer.input_name != name || !has_moments(layer) ||
        !has_channels(layer.channel_axis(), layer.shape.input_channels()))
      continue;
    const Ints weight_dims = layer.weight().dims(), kernel(weight_dims.begin() + 2, weight_dims.end());
    if (layer.kind == LayerKind::matmul) {
      moments_[layer.name].add(elements.data(), {size / dims.back(), dims.back()}, {}, {});
    } else if (dims.size() == weight_dims.size()) {
      moments_[layer.name].add(elements.data(), dims, kernel, op::Conv(*layer.node).dilations(kernel.size()));
    }
  }
}

ChannelStatistics* Statistics::of(const std::string& value) {
  return const_cast<ChannelStatistics*>(std::as_const(*this).of(value));
}

const ChannelStatistics* Statistics::of(const std::string& value) const {
  const auto found = values_.find(value);
  return found != values_.end() && found->second.count > 0 ? &found->second : nullptr;
}

const ChannelStatistics* Statistics::of_input(const Layer& layer) const {
  const ChannelStatistics* input = layer.is_linear() ? of(layer.input_name) : nullptr;
  return input && input->axis == layer.channel_axis() && input->channels() == layer.shape.input_channels() ? input
                                                                                                           : nullptr;
}

const Moments* Statistics::moments(const Layer& layer) const {
  const auto found = moments_.find(layer.name);
  const bool fits = found != moments_.end() && std::ssize(found->second.sums) == layer.shape.columns * kMomentBlock;
  return fits && of_input(layer) ? &found->second : nullptr;
}

double Statistics::work(const Layer& layer) const {
  const ChannelStatistics* input = of_input(layer);
  if (!input) return 0;
  const Ints strides = layer.kind == LayerKind::convolution ? op::Conv(*layer.node).strides(0) : Ints();
  return static_cast<double>(input->count) * static_cast<double>(layer.weight().size()) /
         static_cast<double>(element_count(strides).value_or(1));
}

std::unique_ptr<Model> Statistics::to_model() const {
  auto model = std::make_unique<Model>();
  model->ir_version = 8;
  set_imported_version(model->imports, "", 13);
  Graph& graph = model->graph();
  graph.name = "statistics";
  for (const auto& [name, statistics] : values_) {
    graph.add_initializer("value:" + name,
                          Tensor::int64_list(Ints{statistics.axis, statistics.channels(), statistics.count}));
    for (const auto& [prefix, field] : kChannelFields)
      graph.add_initializer(prefix + name, raw_tensor(ElemType::float32, statistics.*field));
    graph.add_initializer("histograms:" + name, raw_tensor(ElemType::uint32, statistics.histograms));
  }
  for (const auto& [name, moments] : moments_) {
    graph.add_initializer("layer:" + name, Tensor::int64_list(Ints{std::ssize(moments.sums), moments.count}));
    graph.add_initializer("moments:" + name, raw_tensor(ElemType::float32, moments.sums));
  }
  return model;
}

Statistics Statistics::from_model(const Model& model) {
  std::map<std::string, Tensor> tensors;
  for (const Value* value : model.graph().initializers()) tensors[value->name] = value->initializer();
  const auto tensor = [&](const std::string& name, ElemType type, int64_t size) {
    const auto found = tensors.find(name);
    if (found == tensors.end() || !found->second || found->second.type() != type || found->second.size() != size ||
        size == 0)
      throw Error(
          diagnose(model, cat("the statistics are damaged: ", quote(name), " is missing or has the wrong size")));
    return found->second;
  };
  Statistics result;
  for (const auto& entry : tensors) {
    const std::string& key = entry.first;
    const std::string name = key.substr(key.find(':') + 1);
    if (key.starts_with("layer:")) {
      const Ints sizes = tensor(key, ElemType::int64, 2).to_ints();
      result.moments_[name] = {sizes[1], floats_of(tensor("moments:" + name, ElemType::float32, sizes[0]))};
    } else if (key.starts_with("value:")) {
      const Ints sizes = tensor(key, ElemType::int64, 3).to_ints();
      const int64_t channels = tensor("lows:" + name, ElemType::float32, sizes[1]).size();
      ChannelStatistics statistics(static_cast<int>(sizes[0]), channels);
      statistics.count = sizes[2];
      for (const auto& [prefix, field] : kChannelFields) {
        statistics.*field = floats_of(tensor(prefix + name, ElemType::float32, channels));
        if (std::ranges::any_of(statistics.*field, [](float x) { return std::isnan(x); }))
          throw Error(diagnose(model, cat("the statistics are damaged: ", quote(prefix + name), " holds a NaN")));
      }
      const Ints counts = tensor("histograms:" + name, ElemType::uint32, channels * kHistogramBins).to_ints();
      std::copy(counts.begin(), counts.end(), statistics.histograms.begin());
      result.values_[name] = std::move(statistics);
    }
  }
  return result;
}

}  // namespace onnxc::core::quantize
