"""A slot as a whole: its totals, its overview and its experiments."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from ennui.contract.public import Ask
from ennui.contract.reports import Bucket, ExperimentReport, Learner, Overview, Showing, SlotReport, TrafficPoint
from ennui.errors import NotFoundError, UnavailableError
from ennui.evidence.events import DAY_SECONDS
from ennui.evidence.tables import Evidence
from ennui.experiments.results import EventTotal, results
from ennui.policies.base import Items
from ennui.replica.state import Replica
from ennui.reports import effects
from ennui.serving import baselines
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot
from ennui.serving.slot_record import Experiment
from ennui.store import missing_ids

_SHOWING = 50
_CLICKS_WITHOUT_A_GOAL = 500
_BOOSTED_POLICIES = ("auto", "thompson", "epsilon-greedy")
_DUPLICATE_SHARE_WORTH_A_WARNING = 1 / 3
_CROWD_SHARE_WORTH_A_WARNING = 0.05


async def current(slot: Slot) -> Replica:
    """The slot's state, with every event so far counted."""
    replica = await slot.catch_up()
    replica.counts.catch_up()
    return replica


async def totals(cache: CatalogueCache, slot: Slot) -> SlotReport:
    replica, (counts, events, _), config = await current(slot), await slot.log.totals(), slot.config
    warnings = []
    if counts["duplicate_share"] >= _DUPLICATE_SHARE_WORTH_A_WARNING:
        warnings.append(
            "A high share of recent feedback is duplicate. Readers may be sharing tokens, as they do when a page or a "
            "reply that holds one is cached."
        )
    if replica.counts.crowds.recent_share >= _CROWD_SHARE_WORTH_A_WARNING:
        warnings.append(
            "Many readers share one viewer id, such as “undefined” or one in a cached page. They are treated as having "
            "none, so they are not moved on or capped. Send each reader's own id."
        )
    listed = (item_id for route in config.routes for item_id in route.fixed_ids or ())
    pins, index = config.settings.pinned_ids.values(), cache.index
    if idle := [
        each for each in pins if each in index.numbers and not config.passes(Ask(), index.numbers[each], index)
    ]:
        warnings.append(
            f"These pinned items are not shown, as they are not live or are retired by hand: {', '.join(idle[:10])}."
        )
    if config.settings.boosts and not any(route.policy_name in _BOOSTED_POLICIES for route in config.routes):
        warnings.append("Boosts do nothing here, as this slot's policy does not rank items by what they earn.")
    named = dict.fromkeys([*pins, *config.settings.fallback, *listed])
    if absent := [item_id for item_id in named if item_id not in cache.index.numbers]:
        warnings.append(f"These pinned, fallback or fixed items are not in the catalogue: {', '.join(absent[:10])}.")
    warnings += await _baseline_warnings(cache, slot)
    if (goal := config.settings.goal) and goal not in events and counts["feedback"] >= _CLICKS_WITHOUT_A_GOAL:
        others = f" It has had these: {', '.join(events)}." if events else ""
        warnings.append(f"This slot's goal is “{goal}”, and no event of that name has been reported.{others}")
    return SlotReport.model_validate(
        counts
        | {
            "name": config.name,
            "settings": config.settings,
            "etag": config.etag,
            "retired_by_hand": config.read_record().retired_by_hand,
            "events": {name: EventTotal.of(*sums) for name, sums in events.items()},
            "warnings": warnings,
        }
    )


async def _baseline_warnings(cache: CatalogueCache, slot: Slot) -> list[str]:
    with suppress(UnavailableError):  # a full Redis can still be read
        await baselines.review(slot, cache)
    noted, warnings = await missing_ids.read(cache.link, slot.log.keys, slot.clock.now()), []
    if baselines.NO_LIST in noted and any(route.is_baseline for route in slot.config.routes):
        warnings.append(
            "Requests have lately brought no `baseline`, so the baseline policy had nothing to show them. "
            "With the snippet, give each of the element's own items a data-ennui-id."
        )
    if absent := [item_id[:200] for item_id in noted if item_id and item_id not in cache.index.numbers]:
        warnings.append(
            f"These baseline items are not in the catalogue, so their clicks cannot count: {', '.join(absent)}."
        )
    return warnings


async def overview(cache: CatalogueCache, slot: Slot) -> Overview:
    replica = await current(slot)
    counts, config, now = replica.counts, slot.config, slot.clock.now()
    eligible = cache.pools.eligible(config.tags, config.retired_by_hand).items
    numbers = [route.learner for route in config.routes]
    untried = [int(np.count_nonzero(replica.evidence_of(number).rows_of(eligible) < 0)) for number in numbers]
    lessons = await effects.learned(cache, slot, replica, numbers)
    learners = [
        Learner(
            variant=route.variant,
            segment=route.segment,
            policy=route.policy_name,
            views=replica.evidence_of(route.learner).totals[0].seen if route.learner in slot.config.variants else 0,
            fresh=fresh,
            learned=learned,
        )
        for route, fresh, learned in zip(config.routes, untried, lessons, strict=True)
    ]
    return Overview(
        now=now,
        eligible=len(eligible),
        fresh=len(eligible) - replica.count_shown(eligible),
        arrivals=_arrivals(cache, slot, replica, eligible, now),
        retirements=counts.retirement_count,
        traffic={
            scale: [TrafficPoint(at=at, impressions=seen, reward=reward) for at, seen, reward in points]
            for scale, points in counts.traffic.series(now).items()
        },
        showing=await _showing(cache, slot, replica),
        learners=learners,
    )


async def experiments(slot: Slot) -> list[ExperimentReport]:
    replica, names = await current(slot), (await slot.log.totals()).events
    return [experiment_report(replica, each, names) for each in reversed(slot.config.read_record().experiments)]


async def experiment(slot: Slot, number: int | None) -> ExperimentReport:
    replica, names = await current(slot), (await slot.log.totals()).events
    run = slot.config.read_record().experiments
    if not run:
        raise NotFoundError(f"slot {slot.config.name!r} has run no experiment; give it variants to start one")
    if number is not None and not 1 <= number <= len(run):
        raise NotFoundError(f"number: this slot's experiments are 1 to {len(run)}")
    return experiment_report(replica, run[(number or 0) - 1], names)


def buckets(evidence: Evidence, item: int) -> list[Bucket]:
    """A variant's are those since it began, so that nothing is shown twice."""
    found = evidence.buckets(evidence.history(item))
    own = found[(found["first_at"] >= evidence.totals[0].copied_at) & (found["seen"] > 0)]
    columns = (own[name].tolist() for name in ("first_at", "seen", "reward"))
    return [Bucket(started_at=at, impressions=seen, reward=reward) for at, seen, reward in zip(*columns, strict=True)]


def evidence_in_use(slot: Slot, replica: Replica) -> list[Evidence]:
    """The slot's own, for each declared segment."""
    return [replica.slot_evidence(route.learner) for route in slot.config.routes if route.variant_index == 0]


def experiment_report(
    replica: Replica, run: Experiment, events: Collection[str], days: range | None = None
) -> ExperimentReport:
    """One that began under format 1 has no days, and is given whole."""
    names, weights = [variant.name for variant in run.variants], [variant.weight for variant in run.variants]
    found = results(
        replica.counts.tally(run.number),
        names,
        weights,
        per_request=run.counts_requests,
        goal=run.goal,
        events=events,
        days=days if run.counts_requests else None,
    )
    return ExperimentReport(
        **dict(found),
        number=run.number,
        started_at=run.started_at,
        ended_at=run.ended_at,
        settings=run.variants,
        promoted=run.promoted,
    )


def _arrivals(cache: CatalogueCache, slot: Slot, replica: Replica, eligible: Items, now: float) -> int:
    began = min(evidence.totals[0].first_at or now for evidence in evidence_in_use(slot, replica))
    return int(np.count_nonzero(cache.index.terms["starts"][eligible] > max(began, now - DAY_SECONDS) * 1e6))


async def _showing(cache: CatalogueCache, slot: Slot, replica: Replica) -> list[Showing]:
    latest, config = replica.counts.latest, slot.config
    items, which, times = np.unique(latest[:, 0], return_inverse=True, return_counts=True)
    positions = np.bincount(which, latest[:, 1]) / times + 1
    leading = np.lexsort((positions, -times))[:_SHOWING]
    cards = await cache.cards.fetch(cache.link, cache.index, items[leading].tolist())
    showing, in_use = [], evidence_in_use(slot, replica)
    for place in leading:
        item = int(items[place])
        item_id = cache.index.id_of(item)
        if item in cards and item_id and cache.index.live[item] and item_id not in config.retired_by_hand:
            rows = [evidence.history(item) for evidence in in_use]
            showing.append(
                Showing(
                    id=item_id,
                    data=cards[item].data,
                    share=times[place] / len(latest),
                    position=positions[place],
                    impressions=sum(row.seen for row in rows),
                    reward=sum(row.reward for row in rows),
                    buckets=buckets(in_use[np.argmax([row.seen for row in rows])], item),
                )
            )
    return showing
