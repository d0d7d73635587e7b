// Changing a model's signature, names and metadata. To change its nodes, see graph_editor.h.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "onnxc/model.h"
#include "onnxc/tensor_view.h"

namespace onnxc {

struct DynamicAxis {
  std::string input;  // "*" stands for each input that has this axis and no default.
  int64_t axis = 0;
  std::string name;  // Axes with one name are one size.
};

// Makes an input of one image take uint8[height,width,channels] of any size. For more, see builder/ready_steps.h.
struct ImageInput {
  std::string name;
  std::string fit = "stretch";    // To the input's size. Or "letterbox" or "crop", which keep the aspect ratio.
  int64_t height = 0, width = 0;  // For a side that the model does not fix; 0 leaves it open.
  int64_t multiple_of = 1;
  bool swap_channels = false;  // RGB to BGR or back, before normalizing.
  // The model gets (pixels * scale - mean) / deviation. By default the scale is 1/255; an integer input gets the
  // pixels.
  std::vector<double> mean, deviation;
  std::optional<double> scale;
};

// What is asked for is done to one output, in the order of these fields. The result keeps the output's name.
struct Postprocessing {
  std::string output;     // May be empty if there is only one.
  std::string mean_pool;  // The input that marks the tokens to average.
  bool l2_normalize = false;
  bool softmax = false;
  std::optional<double> threshold;
  int64_t top_k = 0;  // Keeps so many scores, and puts their classes in a further output, OUTPUT_classes.
  std::vector<std::string> labels;
};

// All names are those of the model as it is given.
struct EditOptions {
  std::map<std::string, std::string> rename;  // Values of the main graph, from the old name to the new.
  std::vector<std::string> add_outputs;
  std::vector<std::string> drop_outputs;  // What only they need goes too.
  // Inputs that become constants. Numbers take the input's type, and a scalar or a flat list takes its shape. A
  // scalar takes dynamic sizes from the other inputs whose dimensions have the same names.
  std::map<std::string, TensorView> freeze;
  bool freeze_defaults = false;  // Every input that has a default becomes a constant.
  // Each size is traced through the constants that hold it. If a node prevents that, the Error names it.
  std::vector<DynamicAxis> dynamic;
  std::optional<ImageInput> image_input;
  std::optional<Postprocessing> postprocessing;
  // New element types by name, such as "int32". "*" stands for all that are integers, or all that are floats, as it is.
  std::map<std::string, std::string> input_types, output_types;
  std::vector<std::string> input_order, output_order;  // These come first; the others keep their order.
  std::map<std::string, std::string> metadata;         // An empty value removes the key.
  std::optional<std::string> doc_string;
  bool strip_names = false;  // Nodes lose their names, and inner values get short ones.
  bool strip_docs = false;
  bool strip_metadata = false;
};

Model edit(Model model, const EditOptions& options);

}  // namespace onnxc
