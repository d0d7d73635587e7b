"""The packages that only some features need."""

import importlib
from collections.abc import Sequence

from ._errors import MissingDependencyError

# Earlier wheels of pygraphviz do not hold Graphviz.
_REQUIREMENTS = {"pygraphviz": '"pygraphviz>=2"'}


def _is_missing(package: str) -> bool:
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        return True
    return False


def require(packages: str | Sequence[str], purpose: str) -> None:
    """Make sure that each package can be imported, or give the one line that installs all that are missing."""
    if missing := list(filter(_is_missing, [packages] if isinstance(packages, str) else packages)):
        line = " ".join(["pip install", *(_REQUIREMENTS.get(package, package) for package in missing)])
        raise MissingDependencyError(f"{purpose} needs {' and '.join(missing)}; run: {line}")
