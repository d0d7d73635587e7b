"""The patterns, one module per subject. Importing this package lists them all in the catalog."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{_module.name}", __name__)
