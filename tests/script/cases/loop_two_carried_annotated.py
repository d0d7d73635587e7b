"""A counted loop carries two values, one growing from shape [1] to [K]; locals are annotated."""

import numpy as np

from onnxc.script import DOUBLE, INT64, script
from onnxc.script import opset15 as op


@script()
def main(signal: DOUBLE["K"], steps: INT64) -> DOUBLE["K"]:
    mass = op.Constant(value=np.array([0.5]))
    moment = op.Identity(mass)
    for step in range(steps):
        factor: DOUBLE[...] = op.Cast(step, to=11)
        term: DOUBLE[...] = signal * factor
        moment = moment + term
        mass = mass + factor
    return op.Div(moment, mass)


X = np.array([1.5, -2.0, 0.25])
TRIALS = [
    ((X, np.array(5)), ((0.5 + X * 10) / 10.5,)),
    ((X, np.array(1)), (np.ones(3),)),
    ((X[:1], np.array(0)), (np.ones(1),)),
]
