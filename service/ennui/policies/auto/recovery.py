"""Second chances. A fall may have been a bad night, and a worn item may find new readers.

Now and then, the resting item with the most to regain is retested: is it back at its peak, or where it was left?
Retests get a budget that shrinks as they fail, so they cost next to nothing where nothing recovers.
"""

import math

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CURVES, Record

BUDGET = 0.03  # of the slot's reward, were every retest to succeed
GIVE_UP = -2.5  # log likelihood ratios that end a retest
RECOVERED = 5.0
LEAST_GAIN = 2.0  # how far the peak must stand above the estimate, in deviations


@inner
def log_odds(slot: Record, history: Record, exposure: float, reward: float) -> float:
    """The evidence that the rate is at its peak rather than where the retest found it."""
    high, low = history.peak, history.retest_rate
    if slot.signed:
        return float((high - low) * (reward - exposure * (high + low) / 2) / slot.noise)
    return float((reward * math.log(high / low) - exposure * (high - low)) / slot.noise)


@inner
def nominate(slot: Record, history: Record, row: int) -> None:
    history.peak = max(history.peak, history.mean - 3 * history.deviation) if history.marks > 2 else -math.inf
    gain = history.peak - slot.threshold
    if history.retesting or history.index >= slot.threshold or gain <= 0 or slot.threshold == -math.inf:
        return
    if history.peak - history.mean < max(LEAST_GAIN * history.deviation, 0.3 * abs(history.peak)):
        return
    rest = slot.clock - history.shown_at
    if rest > history.settled / 16 and gain * rest > slot.nominee_claim:
        slot.nominee, slot.nominee_claim = row, gain * rest


@inner
def can_afford_retest(slot: Record) -> bool:
    success = (slot.recoveries + 1) / (slot.retests + 1)
    return bool(slot.nominee_claim > 0 and (slot.clock - slot.retested_at) * BUDGET * success > slot.retest_cost)


@inner
def start_retest(slot: Record, history: Record) -> None:
    if history.peak <= history.mean:
        return
    history.retesting, history.retest_rate = 1, history.mean
    history.retest_exposure, history.retest_reward = history.settled, history.reward
    length = GIVE_UP / log_odds(slot, history, 1.0, history.mean)
    slot.retest_cost = length * min(max(slot.threshold - history.mean, 0.0) / (abs(slot.threshold) + 1e-300), 1.0)
    slot.retested_at = slot.clock
    slot.retests += 1


@inner
def judge_retest(slot: Record, history: Record) -> float:
    """Return the settled exposure that the retest still needs. A recovered item's history starts at the retest."""
    exposure, reward = history.settled - history.retest_exposure, history.reward - history.retest_reward
    odds = log_odds(slot, history, exposure, reward)
    if GIVE_UP < odds < RECOVERED:
        return min(odds - GIVE_UP + 0.5, -GIVE_UP) / -log_odds(slot, history, 1.0, history.retest_rate)
    history.retesting = 0
    if odds >= RECOVERED and exposure > 0:
        slot.recoveries += 1
        history.exposure -= history.retest_exposure
        history.settled, history.reward, history.kept_reward = exposure, reward, reward
        history.shown, history.born, history.unworn, history.marks = history.exposure, history.shown_at, 1.0, 0
        history.retired_exposure = 1e-9  # its next retirement is news again
        for curve in range(CURVES):
            history.worn[curve], history.fit[curve] = exposure, 0.0
    return 0.0
