"""The conditions that an item was shown in, kept so that its exposure can be restated as their weights are learned.

They are the tide's phases, the logarithms of position and repeat, and the logarithm of the weight given at the time.
"""

import math
from typing import Final

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CONDITIONS, CURVES, WAVES, Record
from ennui.policies.auto.tide import WIDEST
from ennui.policies.auto.weights import LOGS

POSITION: Final = WAVES
REPEAT: Final = WAVES + 1
WEIGHT: Final = WAVES + 2


@inner
def note_conditions(slot: Record, history: Record, exposure: float, position: int, repeat: int) -> None:
    """Keep their mean over the exposure that has yet to settle, which already includes this much."""
    share, recent = min(exposure / (history.exposure - history.settled + 1e-9), 1.0), history.recent
    weight = slot.tide.height - slot.positions.exponent * LOGS[position] - slot.repeats.exponent * LOGS[repeat]
    history.recent_clock += share * (slot.clock - history.recent_clock)
    for wave in range(WAVES):
        recent[wave] += share * (slot.tide.phase[wave] - recent[wave])
    recent[POSITION] += share * (LOGS[position] - recent[POSITION])
    recent[REPEAT] += share * (LOGS[repeat] - recent[REPEAT])
    recent[WEIGHT] += share * (weight - recent[WEIGHT])


@inner
def absorb_conditions(history: Record, exposure: float) -> None:
    share = exposure / (min(history.evidence, history.settled) + exposure + 1e-9)
    for condition in range(CONDITIONS):
        history.usual[condition] += share * (history.recent[condition] - history.usual[condition])


@inner
def restate(slot: Record, history: Record) -> None:
    usual, height = history.usual, slot.tide.offset
    for wave in range(WAVES):
        height += slot.tide.applied[wave] * usual[wave]
    weight = min(max(height, -WIDEST), WIDEST)
    weight -= slot.positions.exponent * usual[POSITION] + slot.repeats.exponent * usual[REPEAT]
    revision = weight - usual[WEIGHT]
    if history.settled <= 0 or abs(revision) < 0.005:
        return
    factor = math.exp(revision)
    usual[WEIGHT] += revision
    history.recent[WEIGHT] += revision
    history.exposure *= factor
    history.settled *= factor
    history.retest_exposure *= factor
    history.mean /= factor
    history.peak /= factor
    history.retest_rate /= factor
    for span in range(history.waiting.count):
        history.waiting.exposure[span] *= factor
    for curve in range(CURVES):
        history.worn[curve] *= factor
    for window in range(history.marks):
        history.mark_exposure[window] *= factor
