"""The packages that only some features need."""

import importlib

from ._errors import MissingDependencyError


def require(package: str, purpose: str) -> None:
    """Make sure that `import package` will work, or say how to install it."""
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise MissingDependencyError(f"{purpose} needs {package}; install it with: pip install {package}") from None
