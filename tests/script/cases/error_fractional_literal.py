"""A literal that the integer tensor beside it cannot hold is refused, not truncated to 0."""

from onnxc.script import INT64, script
from onnxc.script import opset18 as op


@script()
def main(counts: INT64["K"]) -> INT64["K"]:
    return op.Abs(counts) * 0.5  # error: int64
