"""An item's buckets as Poisson counts: how much each was exposed, and how many clicks' worth it earned."""

import math

from ennui.compiled import Table, as_bool, inner
from ennui.evidence.conditions import CLICKED, POSITION, REPEAT, SIGNAL, SILENT, WORTH, count_of
from ennui.evidence.counting import delay_bin
from ennui.evidence.fast_math import exp
from ennui.evidence.records import DELAY_BINS, DELAY_EDGES, INSTANT, LARGEST_REWARDS, Bucket, History, Totals
from ennui.evidence.signals import LEVEL_STARTS, SIGNALS
from ennui.evidence.silences import silent_share
from ennui.policies.auto.state import Belief, Model, Posterior

FACTORS = ((POSITION, REPEAT), (REPEAT, CLICKED), (CLICKED, SILENT))
LEAST_OBSERVED = 0.1  # limits the correction for rewards that have had no time to arrive
LEAST_DISPERSION = 0.05  # of `size`
LATEST_CLUMP = 3  # times the last one's wait
DELAY_ERROR, SILENCE_ERROR = 0.2, 1.3  # how wrong the exposure of a bucket that is wholly in flight, or silent, may be
RARELY_SEEN = 20  # times less often than the slot's other impressions
TINY = 1e-100


@inner
def fit_delay(model: Model, totals: Totals) -> None:
    """In a young slot, slow rewards have had less chance to be seen, and count for more."""
    slower, area = model.slower, model.slower_area
    slower[DELAY_BINS] = total = model.longest_delay = 0.0
    for place in range(DELAY_BINS - 1, -1, -1):
        if totals.delays[place] > 0:
            observed = 1 - DELAY_EDGES[place] / (totals.now - totals.first_at + INSTANT)
            total += totals.delays[place] / max(observed, LEAST_OBSERVED)
            model.longest_delay = max(model.longest_delay, DELAY_EDGES[place + 1])
        slower[place] = total
    slower[0] = 1.0
    for place in range(DELAY_BINS):
        slower[place + 1] /= total + TINY
        width = DELAY_EDGES[place + 1] - DELAY_EDGES[place]
        area[place + 1] = area[place] + (slower[place] + slower[place + 1]) / 2 * width


@inner
def fit_rewards(model: Model, totals: Totals) -> None:
    """Their scale, with the few largest counted as the next largest, so that one freak changes nothing."""
    model.limit = abs(totals.largest[min(totals.rewards // 4, LARGEST_REWARDS - 1)])
    reward, squares, negative_squares = totals.reward, totals.squares, totals.negative_squares
    for largest in totals.largest:
        limited = min(max(largest, -model.limit), model.limit)
        reward -= largest - limited
        squares += limited**2
        negative_squares += min(limited, 0.0) ** 2
    seen = max(totals.seen, totals.rewards)
    model.offset = offset = model.constants.offset * math.sqrt(negative_squares / seen)
    shifted = max(reward + offset * seen, model.limit)
    model.size = max(squares + 2 * offset * reward + offset**2 * seen, model.limit**2) / shifted


@inner
def is_signed(model: Model) -> bool:
    """Whether negative rewards are more than strays."""
    return model.offset > exp(model.centre) / 4


@inner
def _slower_than(model: Model, seconds: float) -> tuple[float, float]:
    """The share of rewards that take longer, and that share's integral up to here."""
    place = delay_bin(seconds)
    width = DELAY_EDGES[place + 1] - DELAY_EDGES[place]
    into = min(seconds - DELAY_EDGES[place], width)
    share = model.slower[place] + (model.slower[place + 1] - model.slower[place]) * into / width
    return share, model.slower_area[place] + (model.slower[place] + share) / 2 * into


@inner
def arrived_share(model: Model, totals: Totals, bucket: Bucket) -> float:
    """Of the rewards of impressions that are spread evenly over the bucket's time."""
    length = bucket.last_at - bucket.first_at
    if totals.rewards == 0:
        return 0.0
    is_prompt = bucket.answered > 0 and bucket.first_step > totals.clumped_step
    if totals.now - totals.clumped_at < LATEST_CLUMP * totals.clump_seconds and not is_prompt:
        awaited = min(max(bucket.last_step - totals.clumped_step, 0) / (bucket.last_step + 1 - bucket.first_step), 1.0)
    elif totals.now - bucket.last_at > model.longest_delay:
        return 1.0
    else:
        awaited, area = _slower_than(model, max(totals.now - bucket.last_at, 0.0))
        if length > INSTANT:
            awaited = (_slower_than(model, totals.now - bucket.first_at)[1] - area) / length
    return min(max(1 - awaited, bucket.answered / max(count_of(bucket.conditions), 1.0)), 1.0)


@inner
def factor_weight(model: Model, bucket: Bucket, start: int, stop: int) -> tuple[float, float]:
    """The sum of one factor's weights over the bucket's impressions, and what it would be if they were all 1."""
    weighted = total = 0.0
    for knot in range(start, stop):
        weighted, total = weighted + model.weights[knot] * bucket.conditions[knot], total + bucket.conditions[knot]
    return weighted, total


@inner
def signal_weight(model: Model, bucket: Bucket, signal: int) -> float:
    """The same sum for a signal, whose level of 0 has a weight of 1 and is not counted."""
    weighted, total = factor_weight(model, bucket, SIGNAL + LEVEL_STARTS[signal], SIGNAL + LEVEL_STARTS[signal + 1])
    return float(weighted + max(bucket.conditions[WORTH] - total, 0.0))


@inner
def mean_weight(model: Model, totals: Totals, bucket: Bucket) -> float:
    positions, seen = factor_weight(model, bucket, POSITION, REPEAT)[0], count_of(bucket.conditions)
    repeats, repeat_total = factor_weight(model, bucket, REPEAT, CLICKED)
    weight = positions * repeats * factor_weight(model, bucket, CLICKED, SILENT)[0] / (repeat_total * seen**2)
    if totals.signalled and bucket.conditions[WORTH]:
        for signal in range(SIGNALS):
            weight *= signal_weight(model, bucket, signal) / bucket.conditions[WORTH]
    return weight


@inner
def heard_share(model: Model, totals: Totals, bucket: Bucket) -> float:
    """What silences leave of its impressions."""
    if model.weights[SILENT] == 1:
        return 1.0
    return float(1 - silent_share(totals, bucket, as_bool(False)) * (1 - model.weights[SILENT]))


@inner
def gather(
    model: Model, totals: Totals, history: History, buckets: Table[Bucket], belief: Belief, item: Posterior
) -> None:
    """Fill in the item's counts, and the belief's exposure."""
    first, end = history.first_bucket, history.first_bucket + history.buckets
    while first < end and (
        buckets[first].first_at < history.revived_at or buckets[first].first_step < belief.since_step
    ):
        first += 1
    item.first, item.count = first, end - first
    began = buckets[first].first_step if item.count else totals.step
    confirmed_share = (totals.confirmed + 100) / (totals.unconfirmed + 100)
    belief.in_flight = reward = exposure = use = 0.0
    for place in range(item.count):
        bucket = buckets[first + place]
        seen, weight, arrived, heard = count_of(bucket.conditions), 1.0, arrived_share(model, totals, bucket), 1.0
        if seen > 0:
            weight = mean_weight(model, totals, bucket)
            heard = heard_share(model, totals, bucket)
        belief.in_flight += (seen + (bucket.served - bucket.seen) * confirmed_share) * weight * (1 - arrived)
        item.exposure[place] = seen * weight * heard * arrived
        freak = bucket.largest - min(max(bucket.largest, -model.limit), model.limit)
        item.clicks[place] = bucket.reward - bucket.muted_reward - freak + model.offset * item.exposure[place]
        item.arrived[place], item.heard[place], item.impressions[place] = arrived, heard, seen * heard
        item.steps[place] = bucket.last_step - bucket.first_step
        item.age[place] = max(bucket.first_step + item.steps[place] / 2 - began, item.age[place - 1] if place else 0.0)
        item.use[place], use = use + seen * heard / 2, use + seen * heard
        reward, exposure = reward + item.clicks[place], exposure + item.exposure[place]
    item.impressions[item.count] = item.steps[item.count] = item.clicks[item.count] = item.exposure[item.count] = 0.0
    item.age[item.count] = max(totals.step - began, item.age[item.count - 1]) if item.count else 0.0
    item.use[item.count], belief.exposure = use, exposure + belief.in_flight
    if history.seen * RARELY_SEEN < history.impressions * confirmed_share:  # it may be broken: let it back off
        rest = (totals.step - buckets[end - 1].last_step) / (RARELY_SEEN * history.impressions)
        belief.in_flight += history.impressions * confirmed_share / (1 + max(rest, 0.0))
        belief.exposure = exposure + belief.in_flight

    rate = (max(reward, 0.0) + 4 * model.size) / (exposure + 4 * model.size * exp(-model.centre))
    item.dispersion = max(model.size - rate, LEAST_DISPERSION * model.size)
    item.total_clicks = reward / item.dispersion
    for place in range(item.count):
        item.clicks[place] /= item.dispersion
        item.exposure[place] /= item.dispersion
        arrived = item.arrived[place]  # until all have, when they come is a matter of chance too
        chance = max((model.size - rate * arrived) / item.dispersion, 1.0)
        straying = (
            model.overdispersion + (DELAY_ERROR * (1 - arrived)) ** 2 + (SILENCE_ERROR * (1 - item.heard[place])) ** 2
        )
        item.weight[place] = 1 / (chance + straying * rate * item.exposure[place])
