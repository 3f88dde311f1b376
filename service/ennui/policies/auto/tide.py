"""The daily rise and fall that all of a slot's rates share: two harmonics, followed by a Kalman filter.

An item's estimate has absorbed the tide at the hours when it was shown, so its surprises tell of the tide only as far
as the present hour departs from those. That keeps one item's wear from passing for nightfall.
"""

import math

from ennui.policies.auto.constants import TIDE_DRIFT, TIDE_NOISE, TIDE_PROOF, TIDE_SWING
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import WAVES, Record

DAY_SECONDS = 86_400
STEP_SECONDS = 60  # the level is worked out this often
WIDEST = 2.5  # in logarithms


@inner
def follow_tide(tide: Record, now: float) -> None:
    angle = 2 * math.pi * (now / DAY_SECONDS % 1)
    height = tide.offset
    for wave in range(WAVES):
        tide.phase[wave] = math.sin(angle * (1 + wave // 2) + math.pi / 2 * (wave % 2))
        height += tide.applied[wave] * tide.phase[wave]
    tide.height = min(max(height, -WIDEST), WIDEST)
    tide.level, tide.at = math.exp(tide.height), now


@inner
def read_tide(slot: Record, history: Record, exposure: float) -> None:
    """Learn from the surprise in newly settled exposure."""
    tide = slot.tide
    borrowed = min(slot.fresh.evidence / history.evidence, 1.0) if history.settled > 0 else 1.0
    forecast = history.mean * exposure
    surprise = history.new_reward - forecast
    for wave in range(WAVES):
        usual = borrowed * tide.usual_phase[wave] + (1 - borrowed) * history.usual[wave]
        tide.departure[wave] = history.recent[wave] - usual
        surprise -= forecast * (tide.estimate[wave] - tide.applied[wave]) * tide.departure[wave]
    weight = 1 / (TIDE_NOISE * slot.noise)
    variance = forecast / weight + (history.deviation * exposure) ** 2
    for wave in range(WAVES):
        tide.gain[wave] = 0.0
        for other in range(WAVES):
            tide.gain[wave] += tide.covariance[wave, other] * tide.departure[other]
    spread = 0.0
    for wave in range(WAVES):
        spread += tide.gain[wave] * tide.departure[wave]
    # In a short stretch the weight must not depend on its length, since a click is what ends it.
    if forecast > 5 * slot.noise:
        weight = forecast / variance
    # A forecast that leans on the prior, or that a window overruled, errs for reasons of its own.
    weight *= (1 - 0.8 * borrowed) * (history.index == history.estimated_index)
    weight /= 1 + weight * forecast * spread
    for wave in range(WAVES):
        tide.estimate[wave] += tide.gain[wave] * weight * min(surprise, 3 * forecast + 3 * slot.noise)
        for other in range(WAVES):
            tide.covariance[wave, other] -= tide.gain[wave] * tide.gain[other] * weight * forecast


@inner
def fit_tide(slot: Record, served: float) -> None:
    """Put the estimate to use, given the exposure served since the last time. The slot's average level stays at 1."""
    tide, now = slot.tide, slot.now
    share = min(served / (slot.earned_exposure + slot.awaited + 1e-9) / 2, 1.0)
    tide.offset = 0.0
    days = min((now - tide.fitted_at) / DAY_SECONDS, 1.0)
    first = tide.covariance[0, 0] == 0
    power = tide.estimate[0] ** 2 + tide.estimate[1] ** 2
    trust = power / (power + TIDE_PROOF**2)  # a faint tide is more likely chance, and is left out
    for wave in range(WAVES):
        prior = (TIDE_SWING / (1 + wave // 2 * 2)) ** 2
        if tide.covariance[wave, wave] < prior:
            tide.covariance[wave, wave] += prior * (1.0 if first else TIDE_DRIFT * days)
        tide.usual_phase[wave] += (1.0 if first else share) * (tide.phase[wave] - tide.usual_phase[wave])
        before = tide.applied[wave] * (tide.usual_phase[wave] - tide.mean_phase[wave])
        tide.mean_phase[wave] += (1.0 if first else served / slot.exposure) * (tide.phase[wave] - tide.mean_phase[wave])
        tide.applied[wave] = trust * tide.estimate[wave]
        tide.offset -= tide.applied[wave] * tide.mean_phase[wave]
        slot.centre -= tide.applied[wave] * (tide.usual_phase[wave] - tide.mean_phase[wave]) - before
    tide.fitted_at = now
    follow_tide(tide, now)
