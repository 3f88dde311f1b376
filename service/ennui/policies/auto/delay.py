"""How long clicks take, and so how much exposure is still waiting for its clicks.

The delay is a histogram of any shape, from a millisecond to three months. Recent exposure is kept in a few spans.
"""

import math

import numpy as np

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import DELAY_BINS, SPANS, Record

INSTANT = 0.001  # seconds
BINS_PER_DOUBLING = 4
EDGES = np.concatenate([[0.0], INSTANT * 2.0 ** (np.arange(DELAY_BINS) / BINS_PER_DOUBLING)])
LEAST_OBSERVED = 0.1  # limits the correction for clicks that have had no time to arrive
NEGLIGIBLE = 0.002


@inner
def bin_of(seconds: float) -> int:
    if seconds < INSTANT:
        return 0
    return int(min(BINS_PER_DOUBLING * math.log2(seconds / INSTANT) + 1, DELAY_BINS - 1.0))


@inner
def outstanding(delay: Record, seconds: float) -> tuple[float, float]:
    """The share of clicks that take longer than this, and that share's integral up to here."""
    place = bin_of(seconds)
    width = EDGES[place + 1] - EDGES[place]
    into = min(seconds - EDGES[place], width)
    share = delay.slower[place] + (delay.slower[place + 1] - delay.slower[place]) * into / width
    return share, delay.area[place] + (delay.slower[place] + share) / 2 * into


@inner
def close_gap(spans: Record, gap: int) -> None:
    spans.count -= 1
    for span in range(gap, spans.count):
        spans.start[span], spans.end[span] = spans.start[span + 1], spans.end[span + 1]
        spans.exposure[span] = spans.exposure[span + 1]


@inner
def await_clicks(delay: Record, spans: Record, now: float, exposure: float) -> None:
    if spans.count > 0 and spans.end[spans.count - 1] == now:
        spans.exposure[spans.count - 1] += exposure
        return
    if spans.count == SPANS:
        merged, least = 0, math.inf
        for span in range(SPANS - 1):
            blur = (spans.end[span + 1] - spans.start[span]) / (now - spans.end[span + 1] + delay.mean)
            cost = blur * min(spans.exposure[span], spans.exposure[span + 1])
            if cost < least:
                merged, least = span, cost
        spans.end[merged] = spans.end[merged + 1]
        spans.exposure[merged] += spans.exposure[merged + 1]
        close_gap(spans, merged + 1)
    spans.start[spans.count] = spans.end[spans.count] = now
    spans.exposure[spans.count] = exposure
    spans.count += 1


@inner
def still_awaited(delay: Record, spans: Record, now: float) -> float:
    """The exposure whose clicks are yet to come. Spans with next to none are dropped."""
    total = 0.0
    for span in range(spans.count - 1, -1, -1):
        share, area = outstanding(delay, max(now - spans.end[span], 0.0))
        length = spans.end[span] - spans.start[span]
        if share < NEGLIGIBLE:
            close_gap(spans, span)
        elif length > INSTANT:
            total += spans.exposure[span] * (outstanding(delay, now - spans.start[span])[1] - area) / length
        else:
            total += spans.exposure[span] * share
    return total


@inner
def fit_delay(delay: Record, slot_age: float, memory: float) -> None:
    """In a young slot, slow clicks have had less chance to be seen, and count for more."""
    delay.slower[DELAY_BINS] = total = 0.0
    for place in range(DELAY_BINS - 1, -1, -1):
        if delay.counts[place] > 0:
            delay.counts[place] = delay.counts[place] * memory if delay.counts[place] > 1e-9 else 0.0
            total += delay.counts[place] / max(1 - EDGES[place] / (slot_age + INSTANT), LEAST_OBSERVED)
        delay.slower[place] = total
    if total == 0:
        delay.slower[0] = total = 1.0
    delay.slower[0] = 1.0
    for place in range(DELAY_BINS):
        delay.slower[place + 1] /= total
        width = EDGES[place + 1] - EDGES[place]
        delay.area[place + 1] = delay.area[place] + (delay.slower[place] + delay.slower[place + 1]) / 2 * width
    delay.mean = delay.area[DELAY_BINS]


def median_delay(delay: Record) -> float:
    return float(np.interp(-0.5, -delay["slower"], EDGES))
