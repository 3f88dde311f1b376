"""An item's buckets as Poisson counts: how much each was exposed, and how many clicks' worth it earned."""

import math

from ennui.compiled import Table, as_bool, as_int, inner
from ennui.evidence.conditions import CLICKED, HOUR, POSITION, REPEAT, SILENT, WEEKDAY, count_of
from ennui.evidence.counting import delay_bin
from ennui.evidence.records import DELAY_BINS, DELAY_EDGES, INSTANT, LARGEST_REWARDS, Bucket, History, Totals
from ennui.evidence.silences import silent_share
from ennui.policies.auto.state import Belief, Model, Work

FACTORS = (POSITION, REPEAT, CLICKED, HOUR, WEEKDAY, SILENT)  # each runs up to the next
LEAST_OBSERVED = 0.1  # limits the correction for rewards that have had no time to arrive
LEAST_DISPERSION = 0.05  # of `size`
TINY = 1e-100


@inner
def fit_delay(model: Model, totals: Totals) -> None:
    """In a young slot, slow rewards have had less chance to be seen, and count for more."""
    model.slower[DELAY_BINS] = total = model.longest_delay = 0.0
    for place in range(DELAY_BINS - 1, -1, -1):
        if totals.delays[place] > 0:
            observed = 1 - DELAY_EDGES[place] / (totals.now - totals.first_at + INSTANT)
            total += totals.delays[place] / max(observed, LEAST_OBSERVED)
            model.longest_delay = max(model.longest_delay, DELAY_EDGES[place + 1])
        model.slower[place] = total
    model.slower[0] = 1.0
    for place in range(DELAY_BINS):
        model.slower[place + 1] /= total + TINY
        height = (model.slower[place] + model.slower[place + 1]) / 2
        model.slower_area[place + 1] = model.slower_area[place] + height * (DELAY_EDGES[place + 1] - DELAY_EDGES[place])


@inner
def fit_rewards(model: Model, totals: Totals) -> None:
    """Their scale, with the few largest counted as the next largest, so that one freak changes nothing."""
    model.limit = abs(totals.largest[min(totals.rewards // 4, LARGEST_REWARDS - 1)])
    reward, squares, negative_squares = totals.reward, totals.squares, totals.negative_squares
    for largest in totals.largest:
        limited = min(max(largest, -model.limit), model.limit)
        reward -= largest - limited
        squares -= largest**2 - limited**2
        negative_squares -= (largest**2 - limited**2) * (largest < 0)
    seen = max(totals.seen, totals.rewards)
    model.offset = offset = model.constants.shift * math.sqrt(max(negative_squares, 0.0) / seen)
    shifted = max(reward + offset * seen, model.limit)
    model.size = max(squares + 2 * offset * reward + offset**2 * seen, model.limit**2) / shifted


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
    if totals.rewards == 0:
        return 0.0
    if totals.now - bucket.last_at > model.longest_delay:
        return 1.0
    awaited, area = _slower_than(model, max(totals.now - bucket.last_at, 0.0))
    length = bucket.last_at - bucket.first_at
    if length > INSTANT:
        awaited = (_slower_than(model, totals.now - bucket.first_at)[1] - area) / length
    return min(max(1 - awaited, bucket.answered / max(count_of(bucket.conditions), 1.0)), 1.0)


@inner
def factor_weight(model: Model, bucket: Bucket, start: int, stop: int) -> float:
    """Summed over the bucket's impressions."""
    total = 0.0
    for knot in range(start, stop):
        total += model.weights[knot] * bucket.conditions[knot]
    return total


@inner
def gather(model: Model, totals: Totals, history: History, buckets: Table[Bucket], belief: Belief, work: Work) -> None:
    """Fill in the counts of `work`, and the belief's exposure."""
    work.first, end = history.first_bucket, history.first_bucket + history.buckets
    while work.first < end and (
        buckets[work.first].first_at < history.revived_at or buckets[work.first].first_step < belief.since_step
    ):
        work.first += 1
    work.count = count = end - work.first
    began = buckets[work.first].first_step if count else totals.step
    confirmed_share = (totals.confirmed + 100) / (totals.unconfirmed + 100)
    belief.in_flight = reward = exposure = impressions = 0.0
    for place in range(count):
        bucket = buckets[work.first + place]
        seen, weight, arrived, heard = count_of(bucket.conditions), 1.0, arrived_share(model, totals, bucket), 1.0
        if seen > 0:
            for factor in range(len(FACTORS) - 1):
                weight *= factor_weight(model, bucket, as_int(FACTORS[factor]), as_int(FACTORS[factor + 1])) / seen
            heard -= silent_share(totals, bucket, as_bool(False)) * (1 - model.weights[SILENT])
        belief.in_flight += (seen + (bucket.served - bucket.seen) * confirmed_share) * weight * (1 - arrived)
        work.exposure[place] = seen * weight * heard * arrived
        limited = min(max(bucket.largest, -model.limit), model.limit)
        own = bucket.reward - bucket.muted_reward - (bucket.largest - limited)
        work.clicks[place] = own + model.offset * work.exposure[place]
        work.impressions[place] = impressions + seen * heard / 2
        work.age[place] = max((bucket.first_step + bucket.last_step) / 2 - began, 0.0)
        work.weight[place] = arrived
        reward += work.clicks[place]
        exposure += work.exposure[place]
        impressions += seen * heard
    work.impressions[count], work.age[count] = impressions, max(totals.step - began, 0)
    belief.exposure = exposure + belief.in_flight

    rate = (max(reward, 0.0) + model.size) / (exposure + model.size * math.exp(-model.centre))
    work.dispersion = max(model.size - rate, LEAST_DISPERSION * model.size)
    straying = max(model.overdispersion * model.constants.overdispersion, model.constants.least_overdispersion)
    for place in range(count):
        work.clicks[place] /= work.dispersion
        work.exposure[place] /= work.dispersion
        arrived = work.weight[place]  # until all have, when they come is a matter of chance too
        chance = max(model.size - rate * arrived, work.dispersion) / work.dispersion
        doubt = straying + (model.constants.delay_error * (1 - arrived)) ** 2
        work.weight[place] = 1 / (chance + doubt * rate * work.exposure[place])
