"""The Python half of reading and writing JSON and protobuf text: `recode FROM TO`, each in the form of its name."""

from .._errors import UsageError
from .._model import load


def main(words: list[str]) -> int:
    if len(words) != 2:
        raise UsageError("recode needs FROM and TO")
    load(words[0]).save(words[1])
    return 0
