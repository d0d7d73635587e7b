"""`onnxc partition`, by a random list of supported operators or into stages."""

from ._parts import check_parts, options, random_partition

__all__ = ["check", "options"]


def check(case):
    return check_parts(case, lambda rng, model: [part.model for part in random_partition(rng, model).parts])
