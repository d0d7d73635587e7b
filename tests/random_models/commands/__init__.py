"""The commands that can be tested on random models, one module each. A module defines two functions.

`options(rng, model)` gives the command's options for a generated model, as a dict, or None to pass the model over.
`check(case)` runs the command and returns a `Verdict`; `check.py` has the parts to build it from.
"""

import importlib
import pkgutil

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def command(name):
    return importlib.import_module(f".{name}", __name__)
