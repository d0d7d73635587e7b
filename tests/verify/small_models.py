"""Small text models for the tests of `verify` and `run`."""

import onnx

HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'


def proto(text):
    return onnx.parser.parse_model(HEADER + text)


def write(folder, name, text):
    onnx.save(proto(text), folder / name)
    return folder / name


def chain(middle):
    return f"g (float[N,3] x) => (float[N,3] y) {{ a = Neg (x)  b = {middle} (a)  y = Add (b, x) }}"


# Its scale folds into the weights, which rounds differently; the nodes around it go without a trace.
SCALED = """g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {0.1, 0.7, -0.3, 0.9}, float s = {0.3}> {
  a = Identity (x)  b = Identity (a)  p = MatMul (b, w)  q = Mul (p, s)  c = Identity (q)  d = Identity (c)  y = Abs (d)
}"""

NEVER_RUNS = "g (float[N,3] x) => (float[N,3] y) <int64[1] i = {999999}> { y = Gather (x, i) }"
