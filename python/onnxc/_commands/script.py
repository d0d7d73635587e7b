"""Compile a function that is decorated with @script() to a model. The file is run first, as a module."""

import contextlib
import importlib.machinery
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from .._errors import Error, UsageError
from ..script import OnnxFunction
from ._flags import Flags


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise Error(f"{path}: there is no such file")
    loader = importlib.machinery.SourceFileLoader("__script__", str(path))
    module = sys.modules[loader.name] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(loader.name, loader)
    )
    module.__file__ = str(path)
    sys.path.insert(0, str(path.resolve().parent))
    try:
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    except Error:
        raise
    except Exception as error:
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        raise Error(
            f"{path} failed:\n{''.join(traceback.format_exception(type(error), error, frames)).rstrip()}"
        ) from None
    return module


def _choose(module: ModuleType, path: Path, name: str) -> OnnxFunction:
    found = {key: value for key, value in vars(module).items() if isinstance(value, OnnxFunction)}
    name = name or (next(iter(found)) if len(found) == 1 else "main")
    if name not in found:
        offer = f"it has {', '.join(found)}" if found else "decorate one with @script()"
        raise Error(f"{path} has no script function {name!r}; {offer}")
    return found[name]


def main(flags: Flags) -> int:
    file, _, name = flags.operands[0].rpartition(":")
    path, name = (Path(file), name) if file and name.isidentifier() else (Path(flags.operands[0]), "")
    if flags.output == "-" and (flags.external_data or sys.stdout.isatty()):
        raise UsageError("-o - needs a pipe, and cannot be used with --external-data")
    if Path(flags.output).resolve() == path.resolve():
        raise UsageError("the output would replace the script")
    with contextlib.redirect_stdout(sys.stderr):
        model = _choose(_run_file(path), path, name).to_model()
    if flags.output == "-":
        sys.stdout.buffer.write(model.to_bytes())
    else:
        model.save(flags.output, external_data=flags.external_data or None)
    return 0
