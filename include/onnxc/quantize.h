// Quantization, step by step. The library never runs a model: the caller does, and so decides what is best.
// `onnxc quantize` and Python's onnxc.quantize() are such callers; docs/quantize.md explains the terms.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "onnxc/model.h"
#include "onnxc/optimize.h"

namespace onnxc {

struct QuantizerOptions {
  std::string target = "portable";  // The name of a built-in target, or the path of a target file.
  // Prepare for the "static" and "dynamic" schemes: observe more values, and equalize channels.
  bool integer_arithmetic = true;
  bool int4 = false;  // Prepare for the "int4" scheme, which on most targets takes opset 21.
};

// A use of a weight that quantization can change.
struct QuantizableLayer {
  std::string name, op_type;
  std::vector<int64_t> weight_shape;
  int region = 0;   // Layers with the same number are best decided on together.
  double work = 0;  // Multiplications in all samples together; 0 if it was not calibrated.
  bool is_depthwise = false;
  bool decides_size = false;                     // Its result is rounded to the size of a later tensor.
  std::map<std::string, int64_t> bytes;          // For each scheme that it can take, about what its weight then takes.
  std::map<std::string, std::string> obstacles;  // For each other scheme, why not.
};

struct QuantizeChoices {
  // By layer: "float", "static", "dynamic", "dynamic-rows", "float16", "int8" or "int4". One that is not listed stays
  // float.
  std::map<std::string, std::string> schemes;
  std::string ranges = "least-error";  // Or "percentile" or "min-max".
  bool integers_between = true;        // Sums, pools and activations between static layers run on integers too.
};

class Quantizer {
 public:
  // Optimizes `model`, and finds its layers.
  explicit Quantizer(Model model, const QuantizerOptions& options = {});
  ~Quantizer();

  // The float model that all names refer to. The first call of a function below observe() changes its inner values.
  Model prepared() const;
  // The name of the runtime that the target stands for.
  std::string runtime() const;
  // The outputs that a fully connected layer computes.
  std::vector<std::string> linear_outputs() const;

  // To calibrate, run observing() on each sample, and pass each of these values to observe(). Each is one of its inputs
  // or outputs; one from a Loop or If body is a sequence, whose tensors are passed one by one.
  std::vector<std::string> observed_values() const;
  Model observing() const;
  void observe(const std::string& value, const std::vector<int64_t>& shape, std::span<const float> elements);

  // Any of the following ends calibration.
  std::vector<QuantizableLayer> layers();
  // Decides on the rewrites of float layers that are not always faster, for all models and plans from now on. Returns
  // every such decision that optimizing the float model then makes.
  std::vector<Choice> choose_rewrites(std::vector<Choice> rewrites);
  // The quantized model. It has the same answers, sooner, if it is not `optimized` for the target afterwards.
  Model apply(const QuantizeChoices& choices, bool optimized = true);
  // For timing: only the `layers` and their neighbours. Its inputs are values of prepared(); nothing if one has no
  // type.
  std::optional<Model> apply_around(const std::vector<std::string>& layers, const QuantizeChoices& choices);
  // Writes the plan as JSON and, if there was calibration, its statistics to `path` plus ".statistics".
  void save_plan(const std::filesystem::path& path, const QuantizeChoices& choices);

 private:
  friend Model apply_quantization_plan(Model model, const std::filesystem::path& plan);
  struct State;
  std::unique_ptr<State> state_;
};

// The model that Quantizer::apply() gave for the plan, if nobody has edited it since.
Model apply_quantization_plan(Model model, const std::filesystem::path& plan);

}  // namespace onnxc
