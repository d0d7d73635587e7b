// Writes a model as a chain of steps, of which there is one for every operator.
//
//   using namespace onnxc::builder;
//   const Step bin = step::cast(DType::float32) | step::less_or_equal({1, 5, 10}) | step::cast(DType::int32) |
//                    step::argmax("axis"_a = 1);
//   (Flow() | step::input("x", "int64[N,1]") | bin | step::output("bin")).build().save("bin.onnx");
#pragma once

#include "onnxc/builder/flow.h"
#include "onnxc/builder/operator_steps.h"
#include "onnxc/builder/ready_steps.h"
