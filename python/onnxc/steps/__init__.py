"""Write a model as a chain of steps, of which there is one for every operator, named in snake case.

>>> to_bin = cast(FLOAT) | less_or_equal([1, 5, 10]) | cast(INT32) | argmax(axis=1)
>>> (Flow() | input("x", INT64["N", 1]) | to_bin | output("bin")).build().save("bin.onnx")

An operator's step reads the current values, followed by the arguments that it was given. Its results become the current
values, or are added to them if it takes no inputs. A positional argument that the operator has no input for is its main
attribute: the only required one, else `axis`, `axes`, `value` or the only one.
"""

from typing import TYPE_CHECKING

from ._flow import Flow as Flow
from ._flow import Step as Step
from ._flow import merge as merge
from ._steps import apply as apply
from ._steps import fork as fork
from ._steps import input as input
from ._steps import output as output
from ._steps import recall as recall
from ._steps import select as select

if TYPE_CHECKING:
    from ._operator_steps import *  # noqa: F403
else:
    from ._steps import operator_steps as _operator_steps

    globals().update(_operator_steps())
