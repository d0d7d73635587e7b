// Type and shape inference.
#pragma once

#include "onnxc/inputs.h"
#include "onnxc/model.h"

namespace onnxc {

struct InferOptions {
  InputSizes sizes;
  bool assume_nonempty = false;  // Promise that no dimension of an input is 0.
  bool check = true;             // Refuse a broken model.
  bool assume_names = false;     // Promise that dimensions of inputs with one name have one size.
};

// `model` with the type and shape of every value declared. A size that is not a number is named by its formula over the
// inputs' dimensions, such as "past + seq", if there is one. The nodes stay as they are.
Model infer(Model model, const InferOptions& options = {});

}  // namespace onnxc
