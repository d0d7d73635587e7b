"""Reads tests/rewrite/examples: for each rule, a model on which it fires and near misses on which it must not.

    collapse-casts 17: int32[N] x       the rule, the opset and the inputs
      a = Cast <to = 7> (x)             nodes in ONNX's text syntax; the results are the values named y, y2...
      y = Cast <to = 1> (a)
      unless to = 7 -> to = 3           a replacement in the text above, after which the rule must not fire

After the opset may stand the name of a target, or "preferred" for a rule that is applied only under --prefer.

Constants are written in place: f{0.5} and n{3} are a float and an int64 scalar, i{0,1} is an int64 list,
uint8[2]{1,2} is any other tensor, and w[4,3] stands for weights between 0.5 and 1.5.
"""

import functools
import math
import random
import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent.parent / "rewrite" / "examples"
_SHORT_TYPES = {"f": "float", "n": "int64"}
_LITERAL = re.compile(r"(?<=[(,] )w(\[[\d,]*\])|(?<=[(,] )(\w+)(\[[\d,]*\])?\{([^{}]*)\}")


class Example(NamedTuple):
    rule: str
    text: str  # A whole model, whose outputs have no types.
    fires: bool
    options: dict
    file: Path


def _model_text(header, body):
    opset, inputs = re.fullmatch(r"\S+ (\d+)(?: \w+)?: (.*)", header).groups()
    constants = []

    def declare(match):
        weight_dims, kind, dims, numbers = match.groups()
        if weight_dims:
            rng = random.Random(len(constants))
            count = math.prod(int(dim) for dim in re.findall(r"\d+", weight_dims))
            kind, dims, numbers = "f", weight_dims, ",".join(str(rng.randint(8, 24) / 16) for _ in range(count))
        elif kind == "i":
            kind, dims = "n", f"[{numbers.count(',') + 1}]"
        constants.append(f"{_SHORT_TYPES.get(kind, kind)}{dims or ''} k{len(constants)} = {{{numbers}}}")
        return f"k{len(constants) - 1}"

    body = _LITERAL.sub(declare, body.replace("(", "( "))
    outputs = ", ".join(dict.fromkeys(re.findall(r"\by\d?\b", body)))
    head = f'<ir_version: {8 if int(opset) < 19 else 11}, opset_import: ["" : {opset}]>'
    return f"{head}\ng ({inputs}) => ({outputs}) <{', '.join(constants)}> {{\n{body}\n}}"


def _options(header):
    rule, _, *words = header.partition(":")[0].split()
    return {} if not words else {"prefer": [rule]} if words == ["preferred"] else {"target": words[0]}


@functools.cache
def rule_examples():
    """By a name that starts with the rule's."""
    examples = {}
    for file in sorted(FOLDER.glob("*.txt")):
        for block in file.read_text("utf-8").strip().split("\n\n"):
            lines = [line.strip() for line in block.splitlines() if not line.startswith("#")]
            source = "\n".join(line for line in lines if not line.startswith("unless "))
            variants = [source]
            for line in lines:
                if line.startswith("unless "):
                    old, new = line.removeprefix("unless ").split(" -> ")
                    assert old in source, f"{file.name}: {old!r} is not in the example of {lines[0]}"
                    variants.append(source.replace(old, new))
            rule = lines[0].split()[0]
            for variant in variants:
                number = sum(example.rule == rule for example in examples.values())
                header, body = variant.split("\n", 1)
                text = _model_text(header, body)
                examples[f"{rule}-{number}"] = Example(rule, text, variant is source, _options(header), file)
    return examples
