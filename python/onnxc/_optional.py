"""The packages that only some features need."""

import importlib
import importlib.util
from collections.abc import Sequence

from ._errors import MissingDependencyError

# Earlier wheels of pygraphviz do not hold Graphviz.
_REQUIREMENTS = {"pygraphviz": '"pygraphviz>=2"', "cv2": "opencv-python-headless"}


def _is_missing(package: str) -> bool:
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        return True
    return False


def _refuse(missing: list[str], purpose: str) -> None:
    plain = [_REQUIREMENTS.get(package, package) for package in missing if package != "openvino"]
    lines = [" ".join(["pip install", *plain])] if plain else []
    if "openvino" in missing:  # Its dependencies are NumPy, which we have, and a package that sends telemetry.
        lines.append("pip install --no-deps openvino")
    if missing:
        raise MissingDependencyError(f"{purpose} needs {' and '.join(missing)}; run: {' && '.join(lines)}")


def require(packages: str | Sequence[str], purpose: str) -> None:
    """Make sure that each package can be imported, or give the one line that installs all that are missing."""
    _refuse(list(filter(_is_missing, [packages] if isinstance(packages, str) else packages)), purpose)


def require_installed(packages: Sequence[str], purpose: str) -> None:
    """Like `require`, without importing the packages, as for those that only a child process uses."""
    _refuse([package for package in packages if not importlib.util.find_spec(package)], purpose)
