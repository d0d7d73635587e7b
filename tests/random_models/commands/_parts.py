"""What the commands that cut and join share: a chain of parts must compute exactly what the whole model does."""

import random

import onnx

import onnxc

from .. import oracle
from ..check import DECLINED, DROPPED, Verdict, breaks_the_standard, compare, complete
from ..graphs import graphs, reads
from ..reference import run_reference
from ..worker import Stage, enter


class DeclinedError(Exception):
    """The command refused, and was right to."""


def options(rng, model):
    """The choices are made later from this seed, so that they still apply to a model that has been shrunk."""
    return {"seed": rng.randrange(1 << 30)}


def _run_on_reference(encoded, feeds):
    return [run_reference(encoded, feed) for feed in feeds]


def _run_chain(parts, feeds, outputs, run=oracle.run):
    known = [dict(feed) for feed in feeds]
    for encoded in parts:
        graph = onnx.ModelProto.FromString(encoded).graph
        live = [values for values in known if "" not in values]
        given = [{value.name: values[value.name] for value in graph.input if value.name in values} for values in live]
        for values, results in zip(live, run(encoded, given), strict=True):
            failed = isinstance(results, Exception)  # It is kept under the empty name, which no value has.
            values.update({"": results} if failed else zip((out.name for out in graph.output), results, strict=True))
    return [values.get("") or [values[name] for name in outputs] for values in known]


def all_nodes(model):
    return [node for root in (model.graph, *model.functions) for body in graphs(root) for node in body.node]


def _objects_to_true_ranks(model, feed, parts):
    """Whether the checker rejects the whole model too, once it is told the ranks that its values have when it runs."""
    probed = onnx.ModelProto.FromString(model.SerializeToString())
    inner = {name for node in model.graph.node for name in node.output} - {out.name for out in model.graph.output}
    names = sorted(inner & {out.name for part in parts for out in onnx.ModelProto.FromString(part).graph.output})
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    (results,) = oracle.run(probed.SerializeToString(), [feed])
    if isinstance(results, Exception):
        return False
    del probed.graph.output[len(model.graph.output) :]
    for name, result in zip(names, results[len(model.graph.output) :], strict=True):
        if seen := oracle.type_of(result):
            probed.graph.value_info.append(onnx.helper.make_value_info(name, seen))
    return oracle.checker_error(probed.SerializeToString()) is not None


def _same_on_reference(case, parts, feed):
    outputs = [value.name for value in case.model.graph.output]
    (whole,) = _run_chain([case.model.SerializeToString()], [feed], outputs, _run_on_reference)
    (chain,) = _run_chain(parts, [feed], outputs, _run_on_reference)
    has_failed = isinstance(whole, Exception) or isinstance(chain, Exception)
    return not has_failed and not oracle.difference(whole, chain, exact=True)


def draws_numbers(model):
    nodes = all_nodes(model)
    return any(node.op_type.startswith("Random") or (node.op_type == "Dropout" and node.input[2:]) for node in nodes)


def check_parts(case, cut):
    """`cut(rng, model)` gives models that, run one after another, stand for `model`."""
    nodes = all_nodes(case.model)
    if draws_numbers(case.model):
        return Verdict(DROPPED, "its draws depend on the other nodes in its session")
    if any(node.op_type == "Concat" for node in nodes):
        # The runtime lets empty operands pass that do not fit, and then gives a shape that the standard does not.
        case = case._replace(feeds=[feed for feed in case.feeds if all(array.size for array in feed.values())])
    completed = complete(case) if case.feeds else "all its inputs are empty"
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
    outputs = [value.name for value in case.model.graph.output]
    # The runtime keeps float16 values wider between nodes, and rounds them at a cut.
    exact = oracle.coarsest_float(case.model) != "float16"
    if error := next(filter(None, map(oracle.checker_error, encoded)), None):
        verdict = Verdict("invalid result", error)
    else:
        verdict = compare(
            case,
            expected,
            _run_chain(encoded, case.feeds, outputs),
            lambda feed: _run_chain(encoded, [feed], outputs, _run_on_reference)[0],
            exact=exact,
        )
    if "InferenceError" in verdict.detail and _objects_to_true_ranks(case.model, case.feeds[0], encoded):
        return Verdict(DROPPED, "the whole model is valid only while the ranks inside it are unknown")
    if verdict.kind == "invalid result" and breaks_the_standard(case):
        return Verdict(DROPPED, "the inputs break the standard")
    # The runtime picks its kernels by a node's neighbours, so a cut may change the last bits.
    differs = verdict.kind in ("wrong values", "not bit for bit")
    if differs and _same_on_reference(case, encoded, case.feeds[verdict.trial]):
        return Verdict("runtime is wrong", verdict.detail)
    return verdict


def halves(rng, model):
    """Two extracted models: the nodes up to a random one, and the others."""
    whole, graph = onnxc.load(model), model.graph
    count = rng.randint(1, max(len(graph.node), 1))
    early = {name for node in graph.node[:count] if node.op_type != "Constant" for name in node.output if name}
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
        if oracle.coarsest_float(model) == "float16":  # The runtime stands in for the accelerator, and lacks these.
            supported = [name for name in supported if not name.startswith("Scatter")]
        return onnxc.partition(model, supported=supported, min_nodes=rng.choice((1, 1, 2)))
    for stages in range(rng.randint(2, 4), 1, -1):
        try:
            return onnxc.partition(model, stages=stages, balance=rng.choice(("bytes", "flops")))
        except onnxc.Error as error:
            if "can be cut into at most" not in str(error):
                raise
    return onnxc.partition(model, stages=1)
