#include "passes/opset/steps.h"

#include <cmath>
#include <map>

#include "support/text.h"

namespace onnxc::core {

const Step* find_step(Op op, int version) {
  static const auto by_version = [] {
    std::map<std::pair<Op, int>, const Step*> all;
    for (const std::span<const Step> table :
         {axis_steps(), movement_steps(), numeric_steps(), image_steps(), legacy_steps()}) {
      for (const Step& step : table) all[{step.op, step.version}] = &step;
    }
    return all;
  }();
  const auto found = by_version.find({op, version});
  return found == by_version.end() ? nullptr : found->second;
}

void list_to_input(Lowering& cx, const std::string& name, int position) {
  if (!cx.subject().attribute(name)) return;
  cx.subject().set_input(position, cx.ints(cx.integers(name)));
  cx.subject().remove_attribute(name);
}

void list_to_attribute(Lowering& cx, const std::string& name, int position) {
  if (!cx.input(position)) return;
  cx.subject().set_attribute({name, cx.ints_input(position)});
  cx.subject().set_input(position, nullptr);
}

void keep_inputs(Lowering& cx, int count) {
  Values inputs = cx.subject().inputs();
  if (std::ssize(inputs) > count) inputs.resize(count);
  cx.subject().set_inputs(std::move(inputs));
}

float float_input(Lowering& cx, int position) {
  const Tensor tensor = cx.constant_input(position);
  const bool is_number = tensor.size() == 1 && tensor.type() != ElemType::string && !is_complex(tensor.type());
  const double number = is_number ? tensor.to_doubles().front() : 0;
  if (!is_number || (static_cast<float>(number) != number && !std::isnan(number)))
    refuse(cat("its input ", quote(cx.schema().input(position)->name), " must be a float there"));
  return static_cast<float>(number);
}

void forbid(Lowering& cx, std::string_view attribute, std::string_view value) {
  if (cx.text(attribute) == value) refuse(cat("its ", attribute, " cannot be ", quote(value), " there"));
}

}  // namespace onnxc::core
