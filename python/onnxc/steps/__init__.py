"""Write a model as a chain of steps, of which there is one for every operator, named in snake case.

>>> to_bin = cast(FLOAT) | less_or_equal([1, 5, 10]) | cast(INT32) | argmax(axis=1)
>>> (Flow() | input("x", INT64["N", 1]) | to_bin | output("bin")).build().save("bin.onnx")

An operator's step reads the current values, followed by the arguments that it was given. Its results become the current
values, or are added to them if it takes no inputs. A positional argument that the operator has no input for is its main
attribute: the only required one, else `axis`, `axes`, `value` or the only one.

Ready-made steps chain with a model:

>>> (image_input() | resize_image(224, 224) | normalize(0.5, 0.5) | onnxc.load("net.onnx") | top_classes(5)).build()
"""

from typing import TYPE_CHECKING

from ._flow import Flow as Flow
from ._flow import Step as Step
from ._flow import merge as merge
from ._flow import model as model
from ._ready import center_crop as center_crop
from ._ready import channels_last as channels_last
from ._ready import ctc_decode as ctc_decode
from ._ready import decode_boxes as decode_boxes
from ._ready import image_input as image_input
from ._ready import join_text as join_text
from ._ready import l2_normalize as l2_normalize
from ._ready import letterbox as letterbox
from ._ready import mean_pool as mean_pool
from ._ready import normalize as normalize
from ._ready import pad_to_multiple as pad_to_multiple
from ._ready import probabilities as probabilities
from ._ready import resize_image as resize_image
from ._ready import restore_boxes as restore_boxes
from ._ready import split_predictions as split_predictions
from ._ready import suppress_boxes as suppress_boxes
from ._ready import swap_channels as swap_channels
from ._ready import threshold as threshold
from ._ready import top_classes as top_classes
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
