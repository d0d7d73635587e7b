"""One test: a model, the inputs to run it on, and the optimizer's options."""

import json
from typing import NamedTuple

import onnx


class Case(NamedTuple):
    model: onnx.ModelProto
    feeds: list
    options: dict

    def to_text(self, what, verb="opt"):
        """The model in the text syntax, under comment lines that say how to repeat the test."""
        flags = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f" {value}") for key, value in self.options.items()
        ]
        lines = [f"# what: {' '.join(what.split())}", " ".join([f"# verb: {verb}", *flags])]
        lines += ["# compare: exact"] * ("exact" in self.options)
        lines += [f"# trial: {json.dumps(self._trial(feed))}" for feed in self.feeds]
        return "\n".join([*lines, onnx.printer.to_text(self.model), ""])

    def _trial(self, feed):
        trial = {}
        for value in self.model.graph.input:
            if value.name in feed:
                array, dims = feed[value.name], value.type.tensor_type.shape.dim
                trial |= {dim.dim_param: size for dim, size in zip(dims, array.shape, strict=False) if dim.dim_param}
                if array.size:
                    trial[value.name] = array.tolist()
        return trial
