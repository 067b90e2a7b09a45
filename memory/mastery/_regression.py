"""Logistic regression on what was known before each attempt."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
_NEWTON_STEPS = 25
_INNER_STEPS = 40


def number(keys: Iterable[Hashable]) -> Codes:
    """Numbers each distinct key in order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


class Groups:
    """Attempts that share a key, such as one learner's at one skill."""

    def __init__(self, keys: Iterable[Hashable]) -> None:
        codes = number(keys)
        self._order = np.argsort(codes, kind="stable")
        ordered = codes[self._order]
        self._place = np.arange(len(codes)) - np.searchsorted(ordered, ordered)

    def before(self, values: Floats, keep: Floats | float = 1.0) -> Floats:
        """For each attempt, the sum of the earlier values in its group. Each attempt scales the sum by its `keep`."""
        # A doubling scan: a few passes over whole arrays in place of a Python loop over attempts.
        first = self._place == 0
        total = np.where(first, 0.0, np.roll(values[self._order], 1))
        scale = np.where(first, 0.0, np.roll(np.broadcast_to(keep, values.shape)[self._order], 1))
        step, longest = 1, self._place.max(initial=0)
        while step < longest:
            total[step:] += scale[step:] * total[:-step]
            scale[step:] = scale[step:] * scale[:-step]
            step *= 2
        result = np.empty_like(total)
        result[self._order] = total
        return result


@dataclass(frozen=True)
class Effect:
    """One weight for each code, multiplied by `values` and pulled towards 0 with the strength `penalty`."""

    codes: Codes
    values: Floats | float
    penalty: float


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    return chances


def fit_logistic(
    features: Floats, targets: Floats, *, prior: Floats, penalty: float, effects: Sequence[Effect] = ()
) -> list[Floats]:
    """The shared weights, then each effect's. Shared weights are pulled towards `prior`, so a tiny log moves little."""
    sizes = [len(prior), *(int(effect.codes.max()) + 1 for effect in effects)]
    cuts = np.cumsum(sizes)[:-1]
    pull = np.repeat([penalty, *(effect.penalty for effect in effects)], sizes)
    centre = np.concatenate([prior, np.zeros(sum(sizes[1:]))])

    # einsum, unlike BLAS, adds in the same order whatever the number of threads.
    def forward(weights: Floats) -> Floats:
        shared, *own = np.split(weights, cuts)
        logits: Floats = np.einsum("ij,j->i", features, shared)
        for effect, part in zip(effects, own, strict=True):
            logits += part[effect.codes] * effect.values
        return logits

    def backward(rows: Floats, power: int = 1) -> Floats:
        shared = np.einsum("ij,i->j", features if power == 1 else features**power, rows)
        return np.concatenate([shared, *(np.bincount(e.codes, rows * e.values**power) for e in effects)])

    def loss(weights: Floats) -> float:
        logits = forward(weights)
        return float((np.logaddexp(0, logits) - targets * logits).sum() + (pull * (weights - centre) ** 2).sum() / 2)

    def newton_step(weights: Floats) -> Floats:
        chance = sigmoid(forward(weights))
        spread = chance * (1 - chance)
        gradient = backward(chance - targets) + pull * (weights - centre)
        return _solve(lambda v: backward(spread * forward(v)) + pull * v, gradient, backward(spread, 2) + pull)

    weights, best = centre, loss(centre)
    for _ in range(_NEWTON_STEPS):
        step = newton_step(weights)
        while (reached := loss(weights - step)) > best:  # a full step overshoots on one-sided logs
            step /= 2
        weights, gain, best = weights - step, best - reached, reached
        if gain < 1e-5 * len(targets):
            break
    return list(np.split(weights.round(4), cuts))


def _solve(times: Callable[[Floats], Floats], right: Floats, diagonal: Floats) -> Floats:
    """Preconditioned conjugate gradients, which never build the matrix."""
    answer, rest = np.zeros_like(right), right.copy()
    direction = rest / diagonal
    size = start = (rest * direction).sum()
    for _ in range(_INNER_STEPS):
        if size <= 1e-3 * start:
            break
        image = times(direction)
        length = size / (direction * image).sum()
        answer += length * direction
        rest -= length * image
        last, size = size, (rest * rest / diagonal).sum()
        direction = rest / diagonal + size / last * direction
    return answer
