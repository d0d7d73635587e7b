"""`Opset17(builder)`, `MlOpset3(builder)` and so on: the operators of one opset, with exact types for a checker.

Using one whose meaning differs in the builder's own opset is an error.
"""

from .._native import builder as _native
from ._operators import ML_DOMAIN, Operators


def _opset_class(name, domain, version):
    def initialize(self, builder):
        Operators.__init__(self, builder, domain, version)

    members = {"__init__": initialize, "__doc__": Operators.__doc__, "__module__": __name__}
    return type(name, (Operators,), members)


def _classes():
    for prefix, domain in (("Opset", ""), ("MlOpset", ML_DOMAIN)):
        for version in range(1, _native.newest_opset(domain) + 1):
            made = _opset_class(f"{prefix}{version}", domain, version)
            yield made.__name__, made
        yield f"Newest{prefix}", made


globals().update(_classes())
