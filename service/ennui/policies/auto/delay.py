"""How long clicks take: a mixture of exponential delays, from a millisecond to a day and a half."""

import math

import numpy as np

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import DELAY_BINS, DELAYS, Floats, Record

SCALES = 0.001 * 3.0 ** np.arange(DELAYS)
FIRST_EDGE = 0.0005
_EDGES = np.concatenate([[0.0], FIRST_EDGE * 2.0 ** np.arange(DELAY_BINS - 1), [np.inf]])
BIN_CHANCES = -np.diff(np.exp(-_EDGES[:, None] / SCALES), axis=0)
LEAST_OBSERVED = 0.1  # limits the correction for clicks that have had no time to arrive


@inner
def decay(pending: Floats, seconds: float) -> None:
    left = math.exp(-seconds / SCALES[DELAYS - 1])
    for scale in range(DELAYS - 1, -1, -1):
        pending[scale] = pending[scale] * left if pending[scale] > 1e-9 else 0.0
        left = left * left * left if left > 1e-9 else 0.0


@inner
def await_clicks(pending: Floats, exposure: float) -> None:
    for scale in range(DELAYS):
        pending[scale] += exposure


@inner
def still_awaited(slot: Record, pending: Floats) -> float:
    total = 0.0
    for scale in range(DELAYS):
        total += slot.delay_share[scale] * pending[scale]
    return total


@inner
def catch_up(slot: Record, history: Record) -> None:
    seconds = slot.now - history.stamp
    if seconds > 0:
        decay(history.pending, seconds)
        if history.unconfirmed > 0:
            history.unconfirmed *= math.exp(-seconds / slot.mean_delay)
        history.stamp = slot.now


@inner
def count_delay(slot: Record, seconds: float) -> None:
    doublings = math.log2(seconds / FIRST_EDGE) + 1 if seconds > FIRST_EDGE else 0.0
    slot.delay_counts[int(min(doublings, DELAY_BINS - 1.0))] += 1


@inner
def fit_delay(slot: Record) -> None:
    """A step of expectation-maximisation. Slow clicks have had less chance to be seen, and count for more."""
    shares, counts = slot.delay_share, slot.likelihood
    for scale in range(DELAYS):
        observed = max(1 - slot.pending[scale] / (slot.clock + 1e-9), 0.0)
        shares[scale] = (shares[scale] + 1e-4) * (observed + 1e-9)
        counts[scale] = 0.0
    for span in range(DELAY_BINS):
        if slot.delay_counts[span] > 0:
            chance = 1e-300
            for scale in range(DELAYS):
                chance += shares[scale] * BIN_CHANCES[span, scale]
            for scale in range(DELAYS):
                counts[scale] += slot.delay_counts[span] * shares[scale] * BIN_CHANCES[span, scale] / chance
    total = 1e-300
    for scale in range(DELAYS):
        counts[scale] /= max(1 - slot.pending[scale] / (slot.clock + 1e-9), LEAST_OBSERVED)
        total += counts[scale]
    slot.mean_delay = SCALES[0]
    for scale in range(DELAYS):
        shares[scale] = counts[scale] / total
        slot.mean_delay += shares[scale] * SCALES[scale]


def median_delay(shares: Floats) -> float:
    seconds = np.geomspace(SCALES[0] / 10, SCALES[-1] * 10, 200)
    return float(np.interp(0.5, (1 - np.exp(-seconds[:, None] / SCALES)) @ shares, seconds))
