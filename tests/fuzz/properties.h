// What must hold for any model that a reader accepts. A breach aborts, which the fuzzer reports.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "format/print.h"
#include "format/read.h"
#include "format/tensor_data.h"
#include "format/write.h"
#include "ir/verify.h"

namespace onnxc::fuzz {

// In a folder that does not exist, so that no input reaches a real data file.
inline const std::string kModelPath = "no-such-folder/model";

inline void require(bool holds, const std::string& property) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", property.c_str());
  std::abort();
}

// Errors from `write` are answers; errors from reading back what it wrote are findings.
template <class Write, class Read>
void require_stable(const core::Model& model, const Write& write, const Read& read, const std::string& format) {
  std::string written;
  try {
    written = write(model);
  } catch (const Error&) {
    return;
  }
  const core::Loaded again = read(written, kModelPath, core::OnFault::raise);
  require(write(*again.model) == written, format + " changes when it is read and written again");
}

inline void exercise(const core::Loaded& loaded) {
  const core::Model& model = *loaded.model;
  const std::string broken = core::broken_invariant(model);
  require(broken.empty(), broken);
  for (const core::Value* value : model.graph().initializers()) {
    const core::Tensor& tensor = value->initializer();
    if (tensor && core::bit_width(tensor.type()) > 0 && core::data_fault(tensor).empty()) tensor.bytes();
  }
  try {
    core::print_model(model, true);
  } catch (const Error&) {
    return;  // Damage inside the extras shows only when they are read.
  }
  if (!loaded.diagnostics.empty()) return;
  require_stable(
      model, [](const core::Model& each) { return core::serialize(each); }, core::read_binary, "binary");
  require_stable(
      model, [](const core::Model& each) { return core::print_model(each); }, core::read_text, "text");
}

template <class Read>
int read_and_exercise(const Read& read, const uint8_t* data, size_t size) {
  core::Loaded loaded;
  try {
    loaded = read(std::string(data, data + size), kModelPath, core::OnFault::report);
  } catch (const Error&) {
    return 0;
  }
  exercise(loaded);
  return 0;
}

}  // namespace onnxc::fuzz
