"""A variable that only one branch assigns is reported where it is read."""

from onnxc.script import BOOL, FLOAT, script
from onnxc.script import opset18 as op


@script()
def main(x: FLOAT["K"], flag: BOOL) -> FLOAT["K"]:
    if flag:
        offset = op.Abs(x)
    else:
        x = op.Neg(x)
    return x + offset  # error: offset
