"""What the commands that cut and join share: a chain of parts must compute exactly what the whole model does."""

import random

import onnx

import onnxc

from .. import oracle
from ..check import DECLINED, DROPPED, Verdict, compare, complete
from ..graphs import reads
from ..worker import Stage, enter


class DeclinedError(Exception):
    """The command refused, and was right to."""


def options(rng, model):
    """The choices are made later from this seed, so that they still apply to a model that has been shrunk."""
    return {"seed": rng.randrange(1 << 30)}


def _run_chain(parts, feeds, outputs):
    known = [dict(feed) for feed in feeds]
    for encoded in parts:
        graph = onnx.ModelProto.FromString(encoded).graph
        given = [{value.name: values[value.name] for value in graph.input if value.name in values} for values in known]
        for values, results in zip(known, oracle.run(encoded, given), strict=True):
            if isinstance(results, Exception):
                return [results] * len(feeds)
            values.update(zip((value.name for value in graph.output), results, strict=True))
    return [[values[name] for name in outputs] for values in known]


def check_parts(case, cut):
    """`cut(rng, model)` gives models that, run one after another, stand for `model`."""
    completed = complete(case)
    if isinstance(completed, str):
        return Verdict(DROPPED, completed)
    case, expected = completed
    enter(Stage.OPTIMIZER)
    try:
        parts = cut(random.Random(case.options.get("seed", 0)), case.model)
    except DeclinedError as reason:
        return Verdict(DECLINED, str(reason))
    except Exception as error:  # Whatever else the command raises is a finding.
        return Verdict("refused", f"{type(error).__name__}: {error}")
    encoded = [part.to_bytes() for part in parts]
    enter(Stage.RESULT)
    for part in encoded:
        if error := oracle.checker_error(part):
            return Verdict("invalid result", error)
    outputs = [value.name for value in case.model.graph.output]
    # The runtime keeps float16 values wider between nodes, and rounds them at a cut.
    exact = oracle.coarsest_float(case.model) != "float16"
    return compare(case, expected, _run_chain(encoded, case.feeds, outputs), exact=exact)


def halves(rng, model):
    """Two extracted models: the nodes up to a random one, and the others."""
    whole, graph = onnxc.load(model), model.graph
    count = rng.randint(1, max(len(graph.node), 1))
    early = {name for node in graph.node[:count] for name in node.output if name}
    outputs = [value.name for value in graph.output]
    crossing = sorted(early & {*outputs, *(name for node in graph.node[count:] for name in reads(node))})
    inputs = [value.name for value in onnxc.GraphView(whole).inputs]
    if not crossing:
        raise DeclinedError("nothing crosses the cut")
    try:
        first = onnxc.extract(whole, outputs=crossing)
        second = onnxc.extract(whole, inputs=inputs + crossing, outputs=outputs)
    except onnxc.Error as error:
        if "cannot be inferred" not in str(error) and "is not known" not in str(error):
            raise
        raise DeclinedError(str(error)) from error
    for warning in (*first.warnings, *second.warnings):
        if "rank" in warning.message:  # Such a part runs, but the official checker rejects it.
            raise DeclinedError(warning.message)
    return [first, second]


def random_partition(rng, model):
    if rng.random() < 0.5:
        operators = sorted({node.op_type for node in model.graph.node})
        supported = [name for name in operators if rng.random() < 0.6]
        return onnxc.partition(model, supported=supported, min_nodes=rng.choice((1, 1, 2)))
    for stages in range(rng.randint(2, 4), 1, -1):
        try:
            return onnxc.partition(model, stages=stages, balance=rng.choice(("bytes", "flops")))
        except onnxc.Error as error:
            if "can be cut into at most" not in str(error):
                raise
    return onnxc.partition(model, stages=1)
