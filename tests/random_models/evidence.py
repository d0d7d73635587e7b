"""Decides, value by value, whether a difference between two runs is the doing of the command under test.

The right values come from the original model. Each kind names the elements that it accounts for, and no others.
"""

import ctypes
import functools
import itertools

import numpy as np

from . import oracle, perturb
from .reference import Reference, is_misfit

_NOISY_RUNS = 12
_M_PERTURB = -6


class Evidence:
    """About one run of the original, which gave `want`. Methods take a tensor's place and what was `got` there.

    `result(feed)` runs what the command made on the reference.
    """

    def __init__(self, original, feed, want, *, exact, precision, result):
        self._original, self._result, self._feed, self._want = original, result, feed, oracle.tensors(want)
        self._exact, self._precision = exact, precision
        self._reference, self._steps = Reference(original), perturb.Recorder()
        self._plain = self._reference.run(feed, self._steps)

    def breaks_the_standard(self):
        return is_misfit(self._plain)

    def runtime_is_wrong(self, place, got):
        """The reference computes from the original what the result gave."""
        want, right = self._want[place], self._tensor(self._plain, place)
        if right is None or not oracle.same_layout(right, got):
            return False
        close = ~self._differing(right, got)
        if not self._exact or not oracle.same_layout(right, want):
            return close
        return ~oracle.differing(right, got, exact=True) | (close & self._differing(right, want))

    def runtime_is_unsteady(self, place, got):
        """The reference computes one value from the original and the result, and the runtime has a known reason not to.

        It misses that value on the original already, or the value depends on a point where it departs from the
        reference or where the standard leaves it a choice.
        """
        want, right = self._want[place], self._tensor(self._plain, place)
        kept = self._tensor(self._of_result, place) if self._result and right is not None else None
        if kept is None or not oracle.same_layout(right, kept):
            return False
        agrees = ~oracle.differing(right, kept, exact=self._exact, precision=self._precision)
        if want.shape != got.shape:
            return self._steps.stacks_nothing and want.ndim == got.ndim > 1 and want.size == got.size == 0
        if not oracle.same_layout(right, want):
            return False
        departs = self._differing(right, want) | self._moved(right, self._by_runtime_nodes, place, exact=False)
        return agrees & (departs | self._moved_in_reference(self._other_readings, place))

    def not_deterministic(self, place, _got):
        """The original gives another value when run again: it draws numbers, or reads memory that was never set."""
        return self._moved(self._want[place], self._reruns, place, exact=True) | self._moved_in_reference(
            self._redrawn, place
        )

    def ill_conditioned(self, place, got):
        """The value moves as far when the original's own roundings are off by a few last bits.

        So does one that is not finite only by the order of the original's arithmetic.
        """
        want, plain = self._want[place], self._tensor(self._plain, place)
        if self._exact or plain is None or not (oracle.same_layout(want, got) and oracle.same_layout(want, plain)):
            return False
        runs = [t for run in self._noisy if (t := self._tensor(run, place)) is not None and t.shape == want.shape]
        explained = ~np.isfinite(want) & self._moved_in_reference(self._in_other_orders, place)
        for noisy in runs:
            explained |= ~self._differing(noisy, got)
            if want.dtype.kind == "f":
                move, error = np.abs(noisy.astype(float) - plain), np.abs(got.astype(float) - want)
                explained |= (
                    ~np.isfinite(got) & ~np.isfinite(want) & (np.isfinite(noisy) != np.isfinite(plain))
                )  # A pole.
                explained |= np.isfinite(got) & np.isfinite(noisy) & (~np.isfinite(plain) | (error <= 2 * move))
        return explained

    def _differing(self, a, b):
        return oracle.differing(a, b, exact=False, precision=self._precision)

    def _tensor(self, run, place):
        tensors = [] if isinstance(run, Exception) else oracle.tensors(run)
        if len(tensors) != len(self._want):
            return None
        is_widened = self._want[place].dtype == "f2" and tensors[place].dtype == "f4"
        return tensors[place].astype("f2") if is_widened else tensors[place]

    def _moved(self, base, runs, place, *, exact):
        moved = False
        for other in (self._tensor(run, place) for run in runs):
            if other is not None and oracle.same_layout(base, other):
                moved = moved | oracle.differing(base, other, exact=exact, precision=self._precision)
        return moved

    def _moved_in_reference(self, runs, place):
        plain = self._tensor(self._plain, place)
        fits = plain is not None and oracle.same_layout(plain, self._want[place])
        return fits and self._moved(plain, runs, place, exact=self._exact)

    @functools.cached_property
    def _of_result(self):
        return self._result(self._feed)

    @functools.cached_property
    def _reruns(self):
        # With glibc, M_PERTURB chooses the byte that fills new allocations.
        mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
        runs = []
        for filler in (0x33, 0xBE, 0) * (_NOISY_RUNS if self._steps.draws_numbers else 1):
            mallopt(_M_PERTURB, filler)
            runs += oracle.run(self._original, [self._feed])
        return runs

    @functools.cached_property
    def _redrawn(self):
        # ONNX Runtime seeds an operator that has no seed with its position in the graph, so its runs all agree.
        return [self._reference.run(self._feed) for _ in range(_NOISY_RUNS * self._steps.draws_numbers)]

    @functools.cached_property
    def _other_readings(self):
        return [self._reference.run(self._feed, reading) for reading in perturb.OTHER_READINGS]

    @functools.cached_property
    def _by_runtime_nodes(self):
        """An extreme may hide that the runtime's earlier nodes give a NaN where the reference's do not."""
        return [self._reference.run(self._feed, reading, on_runtime=True) for reading in perturb.NAN_READINGS]

    @functools.cached_property
    def _in_other_orders(self):
        return [self._reference.run(self._feed, reading) for reading in perturb.OTHER_ORDERS]

    @functools.cached_property
    def _noisy(self):
        rng = np.random.default_rng(0)
        hooks = [
            perturb.Noise(rng, self._precision, recorder, ulps)
            for recorder, ulps in itertools.product((None, self._steps), (4, 1))
            for _ in range(_NOISY_RUNS)
        ]
        if self._precision == "float16":
            # Noise as coarse as float16's may overflow, and then says nothing of a runtime that computes in float.
            fine = perturb.Noise(rng, None, None, 4)
            hooks += [
                lambda node, run, operands: perturb.with_halves_as_floats(node, lambda *x: fine(node, run, x), operands)
            ] * _NOISY_RUNS
        return [self._reference.run(self._feed, hook) for hook in hooks]


KINDS = {
    "runtime is wrong": Evidence.runtime_is_wrong,
    "runtime is unsteady": Evidence.runtime_is_unsteady,
    "ill-conditioned": Evidence.ill_conditioned,
    "not deterministic": Evidence.not_deterministic,
}
