"""The Python half of reading and writing JSON and protobuf text. Each file is in the form that its name implies."""

from .._model import load
from ._flags import Flags


def main(flags: Flags) -> int:
    load(flags.source).save(flags.target)
    return 0
