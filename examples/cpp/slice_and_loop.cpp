// Writes a model whose Transpose is read by a Slice and, from outside, by a Loop's body: slice_and_loop [OUT]
#include <onnxc/builder.h>

using namespace onnxc::builder;

int main(int argc, char** argv) {
  const Builder model(17);
  const Value x = model.input("x", "float[2,2,2]");
  const Value state = model.input("state", "float[1]");

  const Value t = op::Transpose(x, "perm"_a = {1, 0, 2});
  model.output("plane", op::Squeeze(op::Slice(t, {0}, {1}), {0}));

  const auto body = [&](const Value& /*i*/, const Value& keep_going, const Value& carried) {
    return Values{keep_going, t + carried};
  };
  const Value looped = op::Loop({1}, {true}, state, "body"_a = body)[0];
  model.output("looped", looped, "float[2,2,2]");  // The loop changes the rank of its state, so this is stated.

  model.build().save(argc > 1 ? argv[1] : "slice_and_loop.onnx");
}
