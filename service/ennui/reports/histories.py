"""Items in a slot: their histories, and why they were retired."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ennui.contract.items import Performance
from ennui.contract.reports import History, HistoryPage, ItemReport, RetirementReport, Retirements, VersionReport
from ennui.errors import NotFoundError
from ennui.evidence.events import outcome_number
from ennui.experiments.headlines import HeadlineTest
from ennui.experiments.results import EventTotal
from ennui.policies.base import Explanation, Window
from ennui.replica.counts import BY_EDITOR
from ennui.replica.state import Replica
from ennui.reports import effects
from ennui.reports.slots import buckets, current, evidence_in_use
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot
from ennui.serving.slot_config import LearnerRoute

_CLICKS_FOR_A_LIFT = 30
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
    retired, capped = replica.counts.retirements, _capping(slot, route.policy_name)
    rivals = [other.learner for other in slot.config.routes if other != route]
    own = retired[(retired["item"] == number) & ~np.isin(retired["learner"], rivals)]
    reports = (_retirement(cache, slot, row) for row in own[::-1].tolist())
    rows = [evidence.history(number) for evidence in evidence_in_use(slot, replica)]
    return ItemReport(
        **dict(history),
        whole_slot=Performance(views=round(sum(row.seen for row in rows)), reward=sum(row.reward for row in rows)),
        index=capped(explanation.index),
        threshold=capped(explanation.threshold),
        windows=[replace(window, bound=capped(window.bound) or 0) for window in explanation.windows],
        versions=_versions(cache, replica, number),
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


async def retirements(cache: CatalogueCache, slot: Slot, limit: int, *, only_current: bool) -> Retirements:
    replica = await current(slot)
    rows = replica.counts.retirements[::-1].tolist()
    if only_current:
        latest = {row[:2]: row for row in reversed(rows)}
        rows = (row for row in rows if latest[row[:2]] is row and _is_retired(cache, slot, replica, *row[:2]))
    reports = [_retirement(cache, slot, row) for row in islice(rows, limit)]
    return Retirements(retirements=reports, total=replica.counts.retirement_count)


def _is_retired(cache: CatalogueCache, slot: Slot, replica: Replica, learner: int, number: int) -> bool:
    config, item_id = slot.config, cache.index.id_of(number)
    if learner == BY_EDITOR or item_id in config.retired_by_hand:
        return learner == BY_EDITOR and item_id in config.retired_by_hand
    if (
        item_id is None
        or item_id in config.retired_or_pinned
        or learner not in (each.learner for each in config.routes)
    ):
        return False
    return replica.policy(learner).explain(number, slot.clock.now()).state == "retired"


def _capping(slot: Slot, policy_name: str) -> Callable[[float | None], float | None]:
    """With a goal, only `auto` still reckons in the slot's rewards."""
    return (lambda rate: rate) if slot.config.settings.goal and policy_name != "auto" else slot.config.capped


def _versions(cache: CatalogueCache, replica: Replica, number: int) -> list[VersionReport]:
    if not (names := cache.index.versions.get(number)):
        return []
    test = replica.headlines.get(number) or HeadlineTest()
    factors, shares, winner = test.standing(list(names))
    counts = [test.totals.get(version, (0, 0, 0)) for version in names]
    is_known = test.successes >= _CLICKS_FOR_A_LIFT
    return [
        VersionReport(
            name=name,
            number=version,
            impressions=round(served),
            views=round(seen),
            reward=reward,
            lift=factors[place] / factors[0] - 1 if place and is_known and seen else None,
            share=shares[place],
            is_winner=place == winner,
        )
        for place, ((version, name), (served, seen, reward)) in enumerate(zip(names.items(), counts, strict=True))
    ]


def _history(
    cache: CatalogueCache, slot: Slot, replica: Replica, route: LearnerRoute, number: int, names: Iterable[str]
) -> tuple[History, Explanation]:
    evidence, item_id = replica.evidence_of(route.learner), cache.index.id_of(number) or ""
    row, explanation = evidence.history(number), replica.policy(route.learner).explain(number, slot.clock.now())
    is_pinned = item_id in slot.config.retired_or_pinned
    state = "kept" if (explanation.state == "fresh" or is_pinned) and row.impressions else explanation.state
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
        reason=_reason(window, threshold, in_clicks=(evidence or slot.config.settings).reward_range == (0, 1)),
    )


def _reason(window: Window | None, threshold: float, *, in_clicks: bool) -> str:
    """Its record is plain counts, and what decided is a forecast, so the two are told apart."""
    if window is None:
        return "Retired by an editor."
    rate, views = window.reward / (window.size or 1), f"its last {window.size:,.0f} views"
    clicks = f"{window.reward:,.0f} {'click' if round(window.reward) == 1 else 'clicks'} in {views} ({rate:.1%})"
    record = clicks if in_clicks else f"a mean reward of {rate:.3g} over {views}"
    bound, bar = (f"{min(value, 1):.1%}" if in_clicks else f"{value:.3g}" for value in (window.bound, threshold))
    forecast = "By then its forecast had fallen to" if rate > window.bound else "Its forecast was"
    return f"Retired after {record}. {forecast} {bound} at best, and the bar was {bar}."
