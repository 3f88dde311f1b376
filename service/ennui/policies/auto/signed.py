"""Slots whose rewards have no natural zero, since many are negative.

exposure.py raises them all by an offset, and the same model fits them, with no wear. But one such reward says so little
that no long shot is cheap to check, and the prior's upper end is learned late. So optimism is scaled until an untried
item's index is just above what the slot has lately earned, as in a bandit with endless items, whose best threshold
nears that at the rate t^(−1/3).
"""

import math
from typing import Final

from ennui.compiled import Table, inner
from ennui.evidence.records import Bucket, Totals
from ennui.policies.auto.exposure import is_signed
from ennui.policies.auto.selector import assess
from ennui.policies.auto.state import Model, Posterior

MARGIN: Final = 0.45  # in deviations of one reward, over the cube root of the slot's impressions
RECENCY: Final = 3  # earnings are those of about the last third of its impressions
LOG_SCALES: Final = (-8.0, 4.0)


@inner
def scale_bonus(model: Model, totals: Totals, buckets: Table[Bucket], item: Posterior) -> None:
    """`item` must hold the posterior of an untried item."""
    seen, fresh = totals.seen - model.earnings_seen, model.fresh
    if seen > 0:
        lately = (totals.reward - model.earnings_reward) / seen
        model.earnings += (lately - model.earnings) * min(RECENCY * seen / totals.seen, 1.0)
        model.earnings_reward, model.earnings_seen = totals.reward, totals.seen
    if not is_signed(model):
        model.bonus_scale = 1.0
        return
    rarity = min(max((model.earnings - fresh.mean) / fresh.deviation, 1.0), 4.0)  # rare finds leave more room above
    margin = MARGIN * rarity * math.sqrt(item.dispersion * (fresh.mean + model.offset)) / (totals.seen + 1) ** (1 / 3)
    low, high = LOG_SCALES
    for _ in range(8):
        middle = (low + high) / 2
        model.bonus_scale = math.exp(middle)
        assess(model, totals, item.no_history, buckets, fresh, item)
        low, high = (low, middle) if fresh.index > model.earnings + margin else (middle, high)
