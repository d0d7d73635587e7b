"""Makes case number N of a seed, always the same: plants patterns or takes a golden case, then disturbs it."""

import functools
import json
import random
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from support.rule_examples import FOLDER, rule_examples

from .builder import Builder
from .case import Case
from .catalog import PATTERNS, plant
from .commands import command
from .disturb import disturb, record_shapes
from .feeds import make_feeds
from .graphs import remove_dead_code
from .oracle import OPSETS
from .patterns.transposes import between_transposes

# Every opset, and twice those that exporters write most or that bring fused operators.
_OPSETS = (*OPSETS, 11, 13, 17, 18, 20, 23, 24)
_ONE_GOLDEN_IN = 3
_AROUND = next(entry for entry in PATTERNS if entry.write is between_transposes)


class Recipe(NamedTuple):
    seed: int = 0
    transposes: bool = False
    goldens: tuple = ()  # Paths of text models, and names of the rules' examples.
    converts: bool = True  # Sometimes ask for a newer opset.
    reuses_names: bool = True  # Sometimes feed different sizes to dimensions that share a name.
    command: str = "opt"  # A module of `commands`.


def golden_folders(transposes):
    tests = Path(__file__).resolve().parent.parent
    return [tests / "layout"] if transposes else [tests / "rewrite", tests / "layout"]


def usable_goldens(folders):
    """The text models whose results can be compared and whose tensors stay small."""
    unusable = re.compile(
        r"^# (refuse|compare: (none|shapes))|Random|Bernoulli|Multinomial|Dropout",
        re.MULTILINE,
    )
    files = (file for folder in folders for file in sorted(Path(folder).rglob("*.onnxtxt")))
    texts = {str(file): file.read_text("utf-8") for file in files if "huge" not in file.name}
    if any(FOLDER.parent == Path(folder).resolve() for folder in folders):
        texts |= {name: example.text for name, example in rule_examples().items() if example.fires}
    return tuple(name for name, text in texts.items() if not unusable.search(text))


@functools.cache
def _read_golden(path):
    text = rule_examples()[path].text if path in rule_examples() else Path(path).read_text("utf-8")
    model = onnx.parser.parse_model(text)
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    return model.SerializeToString(), [json.loads(line) for line in re.findall(r"^# trial: (.*)$", text, re.MULTILINE)]


def _planted(rng, transposes):
    b = Builder(rng, rng.choice(_OPSETS), transposes=transposes)
    for _ in range(b.pick(1, 1, 2)):
        plant(b, _AROUND if transposes else None)
    if b.chance(0.9):
        remove_dead_code(b.graph)
    return b.model


def generate(recipe, number):
    """The case, with outputs that have no type yet; None if a disturbance left nothing that can be fed."""
    turn, place = divmod(number, _ONE_GOLDEN_IN)
    if recipe.goldens and place == 0:
        # Seeded by name, so that a new golden case does not change what becomes of the others.
        visit, which = divmod(turn, len(recipe.goldens))
        rng = random.Random(f"{recipe.seed} {Path(recipe.goldens[which]).name} {visit}")
        encoded, hints = _read_golden(recipe.goldens[which])
        model, count = (
            onnx.ModelProto.FromString(encoded),
            rng.choice((1, 1, 2, 3)) if visit else 0,
        )
    else:
        rng = random.Random(f"{recipe.seed} {number}")
        model, hints, count = (
            _planted(rng, recipe.transposes),
            [],
            rng.choice((0, 0, 1, 1, 1, 2, 3)),
        )
    if not all(value.type.HasField("tensor_type") for value in model.graph.input):
        return None
    disturb(rng, model, count)
    if rng.random() < 0.15:
        record_shapes(model)
    options = command(recipe.command).options(rng, model)
    if options is None:
        return None
    if not recipe.converts:
        options.pop("opset", None)
    try:
        with np.errstate(all="ignore"):
            believes_names = recipe.command != "opt" or "assume_names" in options or not recipe.reuses_names
            feeds = make_feeds(
                rng, model, nonempty="assume_nonempty" in options, hints=hints, one_size_a_name=believes_names
            )
            return Case(model, feeds, options) if feeds else None
    except KeyError:  # An element type for which there are no values to draw.
        return None
