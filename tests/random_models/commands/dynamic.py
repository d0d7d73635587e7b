"""`onnxc edit --dynamic`: a model's sizes are fixed and perhaps folded in, and then one of them is freed again.

At the old size the results must stay. A size of 1 must become a batch, whose results are those of its samples one by
one. Any other size must behave as it did before it was fixed, unless the model had read it into a value.
"""

import random

import numpy as np
import onnx

import onnxc

from .. import oracle
from ..case import Case
from ..check import DECLINED, DROPPED, Verdict, breaks_the_standard, compare, complete, structural_fault
from ..feeds import make_feeds
from ..reference import on_reference, run_reference
from ..worker import Stage, enter
from ._parts import all_nodes, draws_numbers, options

__all__ = ["check", "options"]

# No pattern has a constant of either size, so none is taken for the old size by chance.
_OLD_LENGTH, _NEW_LENGTH = 19, 17


def _axes_to_free(rng, model):
    """Places (input, axis) that have one symbol, or else one place of size 1."""
    defaults, groups = {tensor.name for tensor in model.graph.initializer}, {}
    for value in model.graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if value.name not in defaults and (dim.dim_param or dim.dim_value == 1):
                groups.setdefault(dim.dim_param or (value.name, axis), []).append((value.name, axis))
    symbols = [key for key in groups if isinstance(key, str)]
    key = rng.choice(symbols if symbols and rng.random() < 0.85 else list(groups)) if groups else None
    return groups.get(key, []), isinstance(key, str)


def _with_sizes(model, feed, places, size, *, keeps_symbols):
    fixed = onnx.ModelProto.FromString(model.SerializeToString())
    for value in fixed.graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if (value.name, axis) in places:
                dim.dim_value = size
            elif value.name in feed and not (keeps_symbols and dim.dim_param):
                dim.dim_value = feed[value.name].shape[axis]
    return fixed


def _holds_each_sample(samples, batch, precision):
    """Whether `batch` has the `samples` along one of its axes, or all of them are equal to it."""

    def same(want, got):
        return not oracle.difference([want], [got], exact=False, precision=precision)

    first, count = samples[0], len(samples)
    # Without elements there is nothing to mix, and a Loop of no trips has no defined shape.
    if all(same(sample, batch) or sample.size == batch.size == 0 for sample in samples):
        return True
    if any(sample.shape != first.shape for sample in samples):
        return False
    for axis, size in enumerate(first.shape):
        head, tail = first.shape[:axis], first.shape[axis + 1 :]
        for outer in [outer for outer in range(1, size + 1) if size % outer == 0] or [1]:
            layers = [sample.reshape(*head, outer, 1, size // outer, *tail) for sample in samples]
            if same(np.concatenate(layers, axis + 1).reshape(*head, size * count, *tail), batch):
                return True
    return False


def _check_batch(fixed, places, result):
    freed = dict(places)
    samples = [fixed.feeds[0] | {name: feed[name] for name in freed} for feed in fixed.feeds[:3]]
    enter(Stage.ORIGINAL)
    original = fixed.model.SerializeToString()
    one_by_one = oracle.run(original, samples)
    if len(freed) < len(places) or len(samples) < 2 or any(isinstance(run, Exception) for run in one_by_one):
        return None
    feed = samples[0] | {name: np.concatenate([each[name] for each in samples], axis) for name, axis in places}
    unfixed = onnx.ModelProto.FromString(fixed.model.SerializeToString())
    for value in unfixed.graph.input:
        if value.name in freed:
            value.type.tensor_type.shape.dim[freed[value.name]].dim_param = "freed"
    for value in unfixed.graph.output:
        value.ClearField("type")
    (written,) = oracle.run(unfixed.SerializeToString(), [feed])
    enter(Stage.RESULT)
    (got,) = oracle.run(result, [feed])
    if isinstance(got, Exception):
        return Verdict("does not run on a batch", str(got))
    precision, verdict = oracle.coarsest_float(fixed.model), None
    columns = zip(*map(oracle.tensors, one_by_one), strict=True)
    for place, (column, batch) in enumerate(zip(columns, oracle.tensors(got), strict=True)):
        if _holds_each_sample(column, batch, precision):
            continue
        # A model may number its samples by its own choice.
        as_written = not isinstance(written, Exception) and not oracle.difference(
            [oracle.tensors(written)[place]], [batch], exact=False, precision=precision
        )
        if as_written and _reads_sizes(fixed.model):
            continue
        # The runtime picks its kernels by the sizes, and a sum that cancels shows their different orders.
        right = [*(run_reference(original, sample) for sample in samples), run_reference(result, feed)]
        right = [oracle.tensors(run)[place] for run in right if not isinstance(run, Exception)]
        if len(right) <= len(samples) or not _holds_each_sample(right[:-1], right[-1], precision):
            return Verdict("mixes samples", f"output {place} is not what the samples give one by one")
        verdict = Verdict("runtime is unsteady")
    return verdict


def _reads_sizes(model):
    return any(node.op_type in ("Shape", "Size") for node in all_nodes(model))


def _returns_a_constant(model):
    """Folding an empty tensor leaves no trace of the size that it had."""
    return not {tensor.name for tensor in model.graph.initializer}.isdisjoint(out.name for out in model.graph.output)


def _check_length(rng, case, places, result, old_feed):
    longer = _with_sizes(case.model, old_feed, places, _NEW_LENGTH, keeps_symbols=False)
    completed = complete(Case(longer, make_feeds(rng, longer, nonempty=True)[:2], case.options))
    if isinstance(completed, str):
        return None
    enter(Stage.RESULT)
    verdict = compare(*completed, oracle.run(result, completed[0].feeds), on_reference(result))
    return verdict._replace(kind=f"{verdict.kind} at another size") if verdict.failed else None


def check(case):
    rng = random.Random(case.options.get("seed", 0))
    places, is_symbol = _axes_to_free(rng, case.model)
    if not places or case.model.graph.value_info:
        return Verdict(DROPPED, "there is no dimension to fix and free")
    size, folds = _OLD_LENGTH if is_symbol and rng.random() < 0.4 else 1, rng.random() < 0.5
    model = _with_sizes(case.model, case.feeds[0], places, size, keeps_symbols=size == 1 and rng.random() < 0.3)
    sized = _with_sizes(case.model, case.feeds[0], places, size, keeps_symbols=False)
    completed = complete(Case(model, make_feeds(rng, sized, nonempty=True)[:3], case.options))
    if folds and not isinstance(completed, str):
        enter(Stage.ORIGINAL)
        try:
            folded = onnxc.optimize(onnxc.load(completed[0].model), exact=True).to_proto()
            completed = complete(completed[0]._replace(model=folded))
        except onnxc.Error as error:
            completed = str(error)
    if isinstance(completed, str):
        return Verdict(DROPPED, completed)
    fixed, expected = completed

    enter(Stage.OPTIMIZER)
    request = {}
    for name, axis in places:
        request.setdefault(name, {})[axis] = "freed"
    try:
        result = onnxc.edit(onnxc.load(fixed.model), dynamic=request).to_bytes()
    except onnxc.Error as error:
        names_a_node = "prevents a dynamic size" in str(error)
        return Verdict(DECLINED if names_a_node else "refused", str(error))
    enter(Stage.RESULT)
    verdict = structural_fault(fixed, result) or compare(
        fixed, expected, oracle.run(result, fixed.feeds), on_reference(result)
    )
    # Each run of a random model draws other numbers, so that runs cannot be put side by side.
    if not verdict.failed and not draws_numbers(case.model):
        with np.errstate(all="ignore"):
            if size == 1:
                verdict = _check_batch(fixed, places, result) or verdict
            elif not (folds and (_reads_sizes(case.model) or _returns_a_constant(fixed.model))):
                verdict = _check_length(rng, case, places, result, case.feeds[0]) or verdict
    if verdict.failed and breaks_the_standard(fixed):
        return Verdict(DROPPED, "the inputs break the standard")
    return verdict
