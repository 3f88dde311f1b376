"""The ways in which an item may wear out: not at all, with exposure or with age, at half-lives that double.

Each history is scored against every curve. Items of one slot wear alike, so what the others did sets the odds.
"""

import math

import numpy as np

from ennui.policies.auto.constants import AGE_HANDICAP, LIFE_SPREAD, WEAR_FLOOR
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CURVES, LIVES, Record

INTACT = 0.6
LONGEST_WEAR = 2.0**22
LONGEST_AGE = 2.0**25
_HALVINGS = math.log(2) * 2.0 ** np.arange(LIVES)
SPEEDS = np.concatenate([[0.0], _HALVINGS / LONGEST_WEAR, _HALVINGS / LONGEST_AGE])


def _kinship() -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """The chance of each curve for one item (columns), given the curve that is typical of its slot (rows)."""
    steps = np.arange(LIVES)
    near = np.exp(-0.5 * ((steps[:, None] - steps) / LIFE_SPREAD) ** 2)
    kinship = np.full((CURVES, CURVES), 2e-4)
    kinship[0, 0] += 1
    kinship[1:, 1:] += np.kron(np.eye(2), near / near.sum(axis=1, keepdims=True))
    return np.asarray(kinship / kinship.sum(axis=1, keepdims=True))


KINSHIP = _kinship()
FIRST_ODDS = np.concatenate([[0.3], np.tile(0.35 * 0.85 ** np.arange(LIVES) / 6, 2)])


@inner
def trace_curves(slot: Record, exposure: float, age: float) -> None:
    """Set `slot.curve` to the share of its fresh rate that each curve leaves an item."""
    by_exposure, by_age = math.exp(-exposure * SPEEDS[1]), math.exp(-age * SPEEDS[1 + LIVES])
    slot.curve[0] = 1.0
    for life in range(LIVES):
        slot.curve[1 + life] = WEAR_FLOOR + (1 - WEAR_FLOOR) * by_exposure
        slot.curve[1 + LIVES + life] = WEAR_FLOOR + (1 - WEAR_FLOOR) * by_age
        by_exposure = by_exposure * by_exposure if by_exposure > 1e-9 else 0.0
        by_age = by_age * by_age if by_age > 1e-9 else 0.0


@inner
def score_curves(slot: Record, history: Record, exposure: float, reward: float, memory: float) -> None:
    """Add newly settled exposure and its reward to the evidence."""
    shown = history.shown * (history.settled + exposure / 2) / (history.exposure + 1e-9)
    trace_curves(slot, shown, max(history.recent_clock - history.born, 0.0))
    history.kept_reward = history.kept_reward * memory + reward
    for curve in range(CURVES):
        history.worn[curve] = history.worn[curve] * memory + exposure * slot.curve[curve]
        history.fit[curve] *= memory
    if reward > 0:
        for curve in range(CURVES):
            history.fit[curve] += reward * math.log(slot.curve[curve])


@inner
def support_curves(slot: Record, fall_likelihood: float, clicks: float) -> None:
    """Count the item whose `slot.likelihood` was just worked out towards the slot's typical curve."""
    # Wrongly blaming age is never found out, since rested items are not tried again. So age must win by a margin.
    handicap = math.exp(-AGE_HANDICAP * clicks / (clicks + 50))
    for curve in range(1 + LIVES, CURVES):
        slot.likelihood[curve] *= handicap
    for curve in range(CURVES):
        slot.likelihood[curve] += fall_likelihood * (1.0 if slot.curve[curve] > INTACT else 0.003)
    for typical in range(CURVES):
        chance = 0.0
        for curve in range(CURVES):
            chance += KINSHIP[typical, curve] * slot.likelihood[curve]
        slot.curve_support[typical] += math.log(chance + 1e-300) * clicks / (clicks + 3)


@inner
def fit_curves(slot: Record) -> None:
    best, total = -math.inf, 0.0
    for curve in range(CURVES):
        best = max(best, slot.curve_support[curve])
        slot.curve_prior[curve] = 0.0
    for typical in range(CURVES):
        odds = FIRST_ODDS[typical] * math.exp(slot.curve_support[typical] - best)
        total += odds
        for curve in range(CURVES):
            slot.curve_prior[curve] += odds * KINSHIP[typical, curve]
    for curve in range(CURVES):
        slot.curve_prior[curve] /= total
        slot.curve_support[curve] = 0.0
