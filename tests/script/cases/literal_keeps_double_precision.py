"""A float literal that meets a DOUBLE tensor is not rounded to float32 on the way."""

import numpy as np

from onnxc.script import DOUBLE, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(x: DOUBLE["K"]) -> (DOUBLE["K"], DOUBLE["K"]):
    return x * 0.1, x + 1e200


X = np.array([1.0, -7.0])
TRIALS = [((X,), (X * 0.1, X + 1e200))]
