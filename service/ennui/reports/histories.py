"""Items in a slot: their histories, and why they were retired."""

import asyncio
from collections.abc import Iterable
from typing import Any

import numpy as np

from ennui.contract.reports import History, HistoryPage, ItemReport, RetirementReport, Retirements
from ennui.errors import NotFoundError
from ennui.evidence.events import outcome_number
from ennui.experiments.results import EventTotal
from ennui.policies.base import Explanation, Window
from ennui.replica.counts import BY_EDITOR
from ennui.replica.state import Replica
from ennui.reports import effects
from ennui.reports.slots import buckets, current
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot
from ennui.serving.slot_config import LearnerRoute

_HISTORIES_PER_TURN = 10  # of the event loop, so that requests get theirs


async def item(cache: CatalogueCache, slot: Slot, number: int, variant: str | None, segment: str | None) -> ItemReport:
    """With no variant named, the one that has shown the item most."""
    names = (await slot.log.totals()).events
    replica = await current(slot)
    routes = [route for route in slot.config.routes if variant in (None, route.variant) and segment == route.segment]
    if not routes:
        raise NotFoundError(f"slot {slot.config.name!r} has no variant {variant!r} with segment {segment!r}")
    route = max(routes, key=lambda route: replica.evidence_of(route.learner).history(number).impressions)
    history, explanation = _history(cache, slot, replica, route, number, names)
    retired = replica.counts.retirements
    rivals = [other.learner for other in slot.config.routes if other != route]
    own = retired[(retired["item"] == number) & ~np.isin(retired["learner"], rivals)]
    reports = (_retirement(cache, slot, row) for row in own[::-1].tolist())
    return ItemReport(
        **dict(history),
        index=explanation.index,
        threshold=explanation.threshold,
        windows=explanation.windows,
        prior=effects.prior(cache, slot, replica, route, number),
        retirements=[each for each in reports if each.window is None or each.segment == segment],
    )


async def page(cache: CatalogueCache, slot: Slot, cursor: int, limit: int) -> HistoryPage:
    """In order of learner, then item. The cursor packs the last pair given."""
    names = (await slot.log.totals()).events
    replica = await current(slot)
    found: list[History] = []
    for route in sorted(slot.config.routes, key=lambda route: route.learner):
        if route.learner not in slot.config.variants:  # the settings changed meanwhile
            continue
        histories = replica.evidence_of(route.learner).histories
        keys = route.learner << 32 | histories["item"][histories["impressions"] > 0].astype(np.int64)
        for key in np.sort(keys[keys > cursor]):
            number = int(key) & 0xFFFFFFFF
            if cache.index.id_of(number) is None or route.learner not in slot.config.variants:
                continue
            if len(found) == limit:
                return HistoryPage(histories=found, next=str(cursor))
            found.append(_history(cache, slot, replica, route, number, names)[0])
            cursor = int(key)
            if len(found) % _HISTORIES_PER_TURN == 0:
                await asyncio.sleep(0)
    return HistoryPage(histories=found, next=None)


async def retirements(cache: CatalogueCache, slot: Slot, limit: int) -> Retirements:
    counts = (await current(slot)).counts
    latest = [_retirement(cache, slot, row) for row in counts.retirements[::-1][:limit].tolist()]
    return Retirements(retirements=latest, total=counts.retirement_count)


def _history(
    cache: CatalogueCache, slot: Slot, replica: Replica, route: LearnerRoute, number: int, names: Iterable[str]
) -> tuple[History, Explanation]:
    evidence, item_id = replica.evidence_of(route.learner), cache.index.id_of(number) or ""
    row, explanation = evidence.history(number), replica.policy(route.learner).explain(number, slot.clock.now())
    state = "kept" if explanation.state == "fresh" and row.impressions else explanation.state
    outcomes = {name: evidence.outcomes.get(outcome_number(name)) for name in names}
    history = History(
        id=item_id,
        variant=route.variant,
        segment=route.segment,
        state="retired" if item_id in slot.config.retired_by_hand else state,
        impressions=row.impressions,
        views=row.views,
        feedback=row.feedback,
        reward=row.reward,
        events={name: EventTotal.of(*own) for name, each in outcomes.items() if each and (own := each.of(number))[0]},
        last_shown_at=row.last_at or None,
        buckets=buckets(evidence, number),
    )
    return history, explanation


def _retirement(cache: CatalogueCache, slot: Slot, row: tuple[Any, ...]) -> RetirementReport:
    learner, number, at, size, reward, bound, threshold = row
    evidence = slot.config.evidence_of(learner)
    window = None if learner == BY_EDITOR else Window(size, reward, bound)
    return RetirementReport(
        at=at,
        id=cache.index.id_of(number),
        variant=slot.config.variants.get(learner) or slot.config.plan.ended.variants.get(learner),
        segment=(evidence and evidence.segment) or None,
        window=window,
        threshold=threshold if window else None,
        reason=_reason(
            window, in_clicks=(evidence or slot.config.settings).reward_range == (0, 1), goal=slot.config.settings.goal
        ),
    )


def _reason(window: Window | None, *, in_clicks: bool, goal: str | None = None) -> str:
    if window is None:
        return "Retired by an editor."
    rate, views = window.reward / (window.size or 1), f"its last {window.size:,.0f} views"
    clicks = f"{window.reward:,.0f} {'click' if round(window.reward) == 1 else 'clicks'} in {views} ({rate:.1%})"
    record = clicks if in_clicks else f"a mean reward of {rate:.3g} over {views}"
    if rate - window.bound > abs(rate) / 10:  # the bound allows for wear, and a good record alone explains nothing
        past, promise = (f"{value:.1%}" if in_clicks else f"{value:.3g}" for value in (rate, window.bound))
        record = f"it earned {past} over {views}, but now promises {promise} at best"
    return f"Retired: {record}; another item is expected to do better{f' for {goal}' if goal else ''}."
