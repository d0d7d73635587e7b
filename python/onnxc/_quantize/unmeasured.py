"""What to do without samples: only what needs no ranges, on the layers where it rarely does harm."""

from collections.abc import Sequence

from .choices import DECIDES_SIZE, TOO_SMALL, Choices, Layer, Outcome, first_possible

# A narrower matrix product spends more on quantizing its input than it saves.
_NARROWEST_PRODUCT = 128
NOTE = (
    "nothing was run, so neither agreement nor latency is known. With --data, the result is held to --agree and timed, "
    "convolutions can run on integers, and rounding is corrected for the real inputs"
)


def choose_unmeasured(layers: Sequence[Layer], goal: str, allowed: Sequence[str]) -> Outcome:
    # Four bits lose too much to be used unjudged, unless nothing else is allowed.
    storage = [scheme for scheme in ("int8", "float16", "int4") if scheme in allowed]
    outcome, schemes = Outcome(), {}
    for layer in layers:
        is_wide = layer.op_type != "Conv" and min(layer.weight_shape) >= _NARROWEST_PRODUCT
        stored = first_possible(layer, storage)
        if layer.decides_size:
            outcome.reasons[layer.name] = DECIDES_SIZE
        elif goal == "latency" and is_wide and "dynamic" in allowed and "dynamic" in layer.bytes:
            schemes[layer.name] = "dynamic"
        elif goal == "latency" and layer.op_type != "Gather":
            outcome.reasons[layer.name] = "only samples can show that it would be faster on integers"
        elif stored and layer.bytes[stored] < layer.bytes["float"]:
            schemes[layer.name] = stored
        elif stored:
            outcome.reasons[layer.name] = TOO_SMALL
    outcome.choices = Choices(schemes)
    return outcome
