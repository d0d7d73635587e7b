"""Two carried values without local annotations; with no trips the result is 0 / 0."""

import numpy as np

from onnxc.script import DOUBLE, INT64, script
from onnxc.script import opset15 as op


@script()
def main(signal: DOUBLE["K"], steps: INT64) -> DOUBLE["K"]:
    mass = op.Constant(value=np.zeros(1))
    moment = op.Identity(mass)
    for step in range(steps):
        factor = op.Cast(step, to=11)
        moment = moment + signal * factor * factor
        mass = mass + factor
    return op.Div(moment, mass)


X = np.array([3.0, -0.5])
TRIALS = [
    ((X, np.array(4)), (X * 14 / 6,)),
    ((X[:1], np.array(0)), (np.array([np.nan]),)),
    ((X[:1], np.array(-2)), (np.array([np.nan]),)),
]
