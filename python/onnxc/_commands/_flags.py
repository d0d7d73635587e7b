"""The flags and output that the commands share."""

from __future__ import annotations

import argparse
import difflib
import json
import math
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .._model import Model, ModelLike, load, parse


def named_shape(text: str) -> tuple[str, list[int]]:
    name, separator, dims = text.rpartition(":")
    if not name or not separator or not all(dim.isdecimal() for dim in dims.split(",") if dims):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME:D0,D1,...")
    return name, [int(dim) for dim in dims.split(",") if dims]


def comma_list(text: str) -> list[str]:
    return [item.replace("\0", ",") for item in text.replace("\\,", "\0").split(",")]


def _dims(text: str) -> list[tuple[str, int]]:
    items = [item.rpartition("=") for item in comma_list(text)]
    if not all(name and size.isdecimal() for name, _, size in items):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=SIZE")
    return [(name, int(size)) for name, _, size in items]


def _seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


class _Parser(argparse.ArgumentParser):
    """Answers an unknown option with the nearest known one, as the native command does."""

    def error(self, message: str) -> NoReturn:
        if unknown := re.match(r"unrecognized arguments: .*?(--[\w-]+)", message):
            nearest = difflib.get_close_matches(unknown[1], re.findall(r"--[\w-]+", self.format_help()), 1)
            message += "".join(f"; did you mean {name!r}?" for name in nearest)
        super().error(message)


def new_parser(command: str, summary: str | None, examples: Sequence[str] = ()) -> argparse.ArgumentParser:
    return _Parser(
        prog=f"onnxc {command}",
        description=summary,
        epilog="\n  ".join(["examples:", *examples]) if examples else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def add_generation_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input", type=named_shape, action="append", default=[], metavar="NAME:D0,D1,...", help="the shape of an input"
    )
    add("--dim", type=_dims, action="extend", default=[], metavar="NAME=SIZE", help="the size of a named dimension")
    add("--seed", type=int, default=0, metavar="N", help="for generated inputs (default 0)")
    add("--timeout", type=_seconds, default=600, metavar="SECONDS", help="for the runtime (default 600)")
    add("--json", action="store_true", help="report as JSON")


def add_comparison_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", action="append", metavar="FILE.npz", help="inputs by name, instead of generated ones (repeatable)")
    add("--exact", action="store_true", help="compare bit for bit")
    add("--rtol", type=float, metavar="X", help="the relative tolerance (default: by type)")
    add("--atol", type=float, metavar="X", help="the absolute tolerance (default: rtol times the largest magnitude)")
    add("--assume-nonempty", action="store_true", help="generate no input with a dimension of 0")


def generation_keywords(flags: argparse.Namespace) -> dict[str, Any]:
    return {"input_shapes": dict(flags.input), "dims": dict(flags.dim), "seed": flags.seed, "timeout": flags.timeout}


def model_operand(word: str) -> ModelLike:
    return _read_pipe() if word == "-" else word


def _read_pipe() -> Model:
    content = sys.stdin.buffer.read()
    is_text = content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"<", b"#"))
    return parse(content.decode("utf-8-sig", errors="replace")) if is_text else load(content)


def print_json(value: Any) -> None:
    print(json.dumps(_finite(value), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
