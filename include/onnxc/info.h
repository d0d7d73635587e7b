// What a model holds, and what running it costs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "onnxc/inputs.h"
#include "onnxc/model.h"

namespace onnxc {

// An amount that may depend on the sizes of the inputs.
struct Quantity {
  std::string formula;           // "3091008*batch", or just a number. Empty if it is too long to be of use.
  std::optional<int64_t> value;  // If it is a number.
};

struct PortInfo {
  std::string name, type;  // The type is as in "float[batch,3]".
};

struct DataFileInfo {
  std::string path;              // Absolute.
  std::optional<int64_t> bytes;  // Nothing if the file is missing.
};

struct ModelInfo {
  int64_t ir_version = 0;
  std::string producer;
  std::map<std::string, int64_t> opsets;  // By domain; the standard one is "".
  std::vector<PortInfo> inputs, outputs;

  // As the file has them, with subgraphs and each function once. `nodes` leaves out Constant nodes.
  int64_t nodes = 0, functions = 0;
  std::map<std::string, int64_t> operators;
  int64_t parameters = 0, weight_bytes = 0;  // Of initializers and Constant nodes.

  // Multiply-accumulates of one run in matrix products, convolutions, recurrences and attention.
  Quantity macs;
  std::map<std::string, Quantity> macs_by_operator;
  // The most bytes that inputs and computed tensors hold at once, when the nodes run in order.
  Quantity peak_activation_bytes;
  std::vector<std::string> not_counted;  // What those two leave out.

  std::string doc_string;
  std::map<std::string, std::string> metadata;  // The model's metadata_props.
  std::vector<DataFileInfo> data_files;         // The external data that it was loaded with.
};

// Needs no weights, so a model's data file may be missing.
ModelInfo info(const Model& model, const InputSizes& sizes = {});

}  // namespace onnxc
