"""`onnxc merge`: of the parts of a partition, or of two halves whose inner names collide."""

import onnxc

from ._parts import check_parts, halves, options, random_partition

__all__ = ["check", "options"]


def _joined_again(rng, model):
    if rng.random() < 0.5:
        return [random_partition(rng, model).merge()]
    parts = [onnxc.edit(part, strip_names=True) for part in halves(rng, model)]
    return [onnxc.merge(*parts, outputs=[value.name for value in model.graph.output])]


def check(case):
    return check_parts(case, _joined_again)
