"""/metrics, in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

import numpy as np
from fastapi import Request
from fastapi.responses import PlainTextResponse
from numpy.typing import NDArray
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from ennui.api.access import TheCache, admin_router
from ennui.api.meters import LATENCY_BOUNDS, Counts
from ennui.contract.keys import READERS
from ennui.contract.public import Status
from ennui.errors import EnnuiError
from ennui.reports.slots import current
from ennui.serving.catalogue_cache import CatalogueCache

_MOST_SLOTS = 100
_FEEDBACK_STATUSES = (*get_args(Status), "unavailable")

router = admin_router("operations", *READERS)


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(cache: TheCache, request: Request) -> PlainTextResponse:
    """Request counters cover this instance's workers. Those with a `slot` label cover all instances."""
    found = [*_of_instance(await request.app.state.meters.of_all_workers())]
    found.append(GaugeMetricFamily("ennui_redis_up", "Whether the last look at Redis worked.", not cache.fault))
    found.append(GaugeMetricFamily("ennui_catalogue_items", "Items in the catalogue.", len(cache.index.numbers)))
    if not cache.fault:
        with suppress(EnnuiError):
            found += await _of_slots(cache)
    return PlainTextResponse(generate_latest(_Collected(found)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _of_instance(counts: Counts) -> Iterator[Metric]:
    by_status: defaultdict[tuple[str, str], float] = defaultdict(float)
    by_route: defaultdict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(LATENCY_BOUNDS) + 2))
    for (name, *labels), count in counts.items():
        if name == "requests":
            route, status, cell = labels
            by_route[route][int(cell)] += count
            by_status[route, status] += count if int(cell) <= len(LATENCY_BOUNDS) else 0
    requests = CounterMetricFamily("ennui_requests", "HTTP requests answered.", labels=["route", "status"])
    for route_and_status, count in sorted(by_status.items()):
        requests.add_metric(route_and_status, count)
    latency = HistogramMetricFamily("ennui_request_seconds", "Time taken to answer.", labels=["route"])
    for route, cells in sorted(by_route.items()):
        bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
        latency.add_metric([route], list(zip(bounds, cells[:-1].cumsum().tolist(), strict=True)), cells[-1])
    feedback = CounterMetricFamily("ennui_feedback", "Rewards, views and named events, by status.", labels=["status"])
    for status in _FEEDBACK_STATUSES:
        feedback.add_metric([status], counts.get((status,), 0))
    yield from (requests, latency, feedback)
    yield CounterMetricFamily("ennui_degraded_answers", "Answers given without Redis.", counts.get(("degraded",), 0))
    yield CounterMetricFamily("ennui_crawler_calls", "Calls that counted for nothing.", counts.get(("crawler",), 0))
    yield CounterMetricFamily("ennui_redis_round_trips", "Round trips to Redis.", counts.get(("round_trips",), 0))


async def _of_slots(cache: CatalogueCache) -> list[Metric]:
    retirements = CounterMetricFamily("ennui_retirements", "Items retired.", labels=["slot"])
    eligible = GaugeMetricFamily("ennui_eligible_items", "Items that the slot may show.", labels=["slot"])
    fresh = GaugeMetricFamily("ennui_fresh_items", "Eligible items never shown in the slot.", labels=["slot"])
    for _, slot in sorted(cache.slots_by_number.items())[:_MOST_SLOTS]:
        if slot.replica is None:  # it may be unable to load
            continue
        replica, config = await current(slot), slot.config
        items = cache.pools.eligible(config.tags, config.retired_by_hand).items
        retirements.add_metric([config.name], replica.counts.retirement_count)
        eligible.add_metric([config.name], len(items))
        fresh.add_metric([config.name], len(items) - replica.count_shown(items))
    return [retirements, eligible, fresh]
