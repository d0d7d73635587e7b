"""`onnxc extract`: the nodes before a random cut and those after it."""

from ._parts import check_parts, halves, options

__all__ = ["check", "options"]


def check(case):
    return check_parts(case, halves)
