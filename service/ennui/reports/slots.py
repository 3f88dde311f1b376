"""A slot as a whole: its totals, its overview and its experiments."""

import numpy as np

from ennui.contract.reports import Bucket, ExperimentReport, Learner, Overview, Showing, SlotReport, TrafficPoint
from ennui.errors import NotFoundError
from ennui.experiments.results import results
from ennui.ledger.replica import Replica
from ennui.policies.base import Items
from ennui.serving.mirror import Mirror
from ennui.serving.record import Experiment
from ennui.serving.slot import Slot

_SHOWING = 50
_DAY_SECONDS = 86_400
_DUPLICATE_SHARE_WORTH_A_WARNING = 1 / 3
_CROWD_SHARE_WORTH_A_WARNING = 0.05


async def current(slot: Slot) -> Replica:
    """The slot's state, with every event so far counted."""
    replica = await slot.catch_up()
    replica.counts.catch_up()
    return replica


async def totals(mirror: Mirror, slot: Slot) -> SlotReport:
    replica, counts, layout = await current(slot), await slot.log.totals(), slot.layout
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
    listed = (item_id for arm in layout.arms for item_id in arm.fixed_ids or ())
    named = dict.fromkeys([*layout.settings.pinned.values(), *layout.settings.fallback, *listed])
    if absent := [item_id for item_id in named if item_id not in mirror.index.numbers]:
        warnings.append(f"These pinned, fallback or fixed items are not in the catalogue: {', '.join(absent[:10])}.")
    return SlotReport.model_validate(
        counts
        | {
            "name": layout.name,
            "settings": layout.settings,
            "etag": layout.etag,
            "retired_by_hand": layout.record.retired_by_hand,
            "warnings": warnings,
        }
    )


async def overview(mirror: Mirror, slot: Slot) -> Overview:
    replica = await current(slot)
    counts, layout, now = replica.counts, slot.layout, slot.clock.now()
    eligible = mirror.pools.eligible(layout.tags, layout.retired_by_hand).items
    learners = [
        Learner(
            variant=arm.variant,
            segment=arm.segment,
            policy=arm.policy_name,
            fresh=len(eligible) - counts.histories[arm.learner].count_tried(eligible),
            learned=replica.policy(arm.learner).learned(),
        )
        for arm in layout.arms
    ]
    return Overview(
        now=now,
        eligible=len(eligible),
        fresh=len(eligible) - replica.count_shown(eligible),
        arrivals=_arrivals(mirror, slot, replica, eligible, now),
        retirements=counts.retirement_count,
        traffic={
            scale: [TrafficPoint(at=at, impressions=seen, reward=reward) for at, seen, reward in points]
            for scale, points in counts.traffic.series(now).items()
        },
        showing=await _showing(mirror, slot, replica),
        learners=learners,
    )


async def experiments(slot: Slot) -> list[ExperimentReport]:
    replica = await current(slot)
    return [_experiment(replica, each) for each in reversed(slot.layout.record.experiments)]


async def experiment(slot: Slot, number: int | None) -> ExperimentReport:
    replica, run = await current(slot), slot.layout.record.experiments
    if not run:
        raise NotFoundError(f"slot {slot.layout.name!r} has run no experiment; give it variants to start one")
    if number is not None and not 1 <= number <= len(run):
        raise NotFoundError(f"number: this slot's experiments are 1 to {len(run)}")
    return _experiment(replica, run[(number or 0) - 1])


def _experiment(replica: Replica, run: Experiment) -> ExperimentReport:
    names, weights = [variant.name for variant in run.variants], [variant.weight for variant in run.variants]
    found = results(replica.counts.tally(run.number), names, weights, per_request=run.counts_requests)
    return ExperimentReport(
        **dict(found), number=run.number, started_at=run.started_at, ended_at=run.ended_at, settings=run.variants
    )


def _arrivals(mirror: Mirror, slot: Slot, replica: Replica, eligible: Items, now: float) -> int:
    began = min(replica.counts.histories[arm.learner].rows["first_at"].min(initial=now) for arm in slot.layout.arms)
    return int(np.count_nonzero(mirror.index.terms["starts"][eligible] > max(began, now - _DAY_SECONDS) * 1e6))


async def _showing(mirror: Mirror, slot: Slot, replica: Replica) -> list[Showing]:
    latest, layout = replica.counts.latest, slot.layout
    items, which, times = np.unique(latest[:, 0], return_inverse=True, return_counts=True)
    positions = np.bincount(which, latest[:, 1]) / times + 1
    leading = np.lexsort((positions, -times))[:_SHOWING]
    cards = await mirror.cards.fetch(mirror.link, mirror.index, items[leading].tolist())
    showing = []
    for place in leading:
        item = int(items[place])
        item_id = mirror.index.id_of(item)
        if item in cards and item_id and mirror.index.live[item] and item_id not in layout.retired_by_hand:
            histories = [replica.counts.histories[arm.learner] for arm in layout.arms]
            rows = [each.row(item) for each in histories]
            buckets = histories[np.argmax([row["seen"] for row in rows])].buckets(item)
            showing.append(
                Showing(
                    id=item_id,
                    data=cards[item].data,
                    share=times[place] / len(latest),
                    position=positions[place],
                    impressions=sum(int(row["seen"]) for row in rows),
                    reward=sum(row["reward"] for row in rows),
                    buckets=[Bucket(started_at=at, impressions=seen, reward=reward) for at, seen, reward in buckets],
                )
            )
    return showing
