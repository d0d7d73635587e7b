// Statistics: what calibration learns of a model's activations from samples.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "quantize/kernels/channels.h"
#include "quantize/kernels/moments.h"
#include "quantize/layer.h"
#include "shape/facts.h"

namespace onnxc::core::quantize {

class Statistics {
 public:
  // Chooses the values to observe: the inputs of the layers and, with `results`, what static quantization
  // may also round.
  void watch(const Layers& layers, const Facts& facts, bool results);
  std::vector<std::string> watched() const;
  // One sample's value of one of them. `layers` are those given to watch().
  void observe(const Layers& layers, const std::string& name, const Ints& dims, std::span<const float> elements);

  // Null if the value was not observed, or was always empty.
  const ChannelStatistics* of(const std::string& value) const;
  ChannelStatistics* of(const std::string& value);
  // Also null if they are not by the layer's input channels.
  const ChannelStatistics* of_input(const Layer& layer) const;
  const Moments* moments(const Layer& layer) const;
  // Multiplications in all samples together; 0 if unknown.
  double work(const Layer& layer) const;

  // As the initializers of a model without nodes, so that they need no file format of their own.
  std::unique_ptr<Model> to_model() const;
  static Statistics from_model(const Model& model);

 private:
  std::map<std::string, ChannelStatistics> values_;
  std::map<std::string, Moments> moments_;  // By layer.
};

}  // namespace onnxc::core::quantize
