"""Models and helpers that the tests of cutting share."""

import numpy as np
import onnx

from support.models import as_proto
from support.runtime import open_session

HEADER = '<ir_version: 10, opset_import: ["" : 18]>\n'

# The If's branch is two deep, and reads a constant, an overridable initializer and a computed value of the main graph.
NESTED = (
    HEADER
    + """
main (float[N,2] x, int64 trips, float[2] knob = {3.0, 4.0}) => (float[N,2] y) <float[2] fixed = {1.0, 2.0}> {
  computed = Relu (x)
  go = Constant <value = bool {1}> ()
  [steps] y = Loop (trips, go, x) <body = body (int64 i, bool c, float[N,2] state) => (bool c2, float[N,2] next) {
    c2 = Identity (c)
    [choose] next = If (c) <
      then_branch = yes () => (float[N,2] e) <float[2] own = {5.0, 6.0}> {
        a = Add (state, fixed)
        b = Mul (a, knob)
        d = Add (b, computed)
        f = Add (d, own)
        e = Sub (f, fixed)
      },
      else_branch = no () => (float[N,2] n) { n = Neg (state) }>
  }>
}"""
)


def text_model(body, header=HEADER):
    return as_proto(header + body)


def names(values):
    return [value.name for value in values]


def run_chain(models, feeds, outputs):
    """Run each model on what the feed and the earlier ones hold, without any of onnxc's code."""
    values = [dict(feed) for feed in feeds]
    for model in map(as_proto, models):
        session = open_session(model)
        for known in values:
            feed = {name: known[name] for name in names(model.graph.input) if name in known}
            known.update(zip(names(model.graph.output), session.run(None, feed), strict=True))
    return [{name: known[name] for name in outputs} for known in values]


def weight(name, *shape, seed=0):
    return onnx.numpy_helper.from_array(np.random.default_rng(seed).normal(size=shape).astype(np.float32), name)
