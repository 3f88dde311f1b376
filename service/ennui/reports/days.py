"""A slot over a range of dates: its traffic, its events, its leading items and its experiments' lift."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta

from ennui.contract.reports import Day, LeadingItem, RangeReport, Totals
from ennui.errors import InvalidError
from ennui.evidence.events import DAY_SECONDS, outcome_number
from ennui.experiments.results import EventTotal, tidied
from ennui.replica.days import DAYS_KEPT, IMPRESSIONS, REQUESTS, VIEWS
from ennui.replica.state import Replica
from ennui.reports.slots import current, experiment_report
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot

_EPOCH = date(1970, 1, 1)
_USUAL_DAYS = 28
_NOTHING = (0, 0.0)

Sums = Mapping[int, tuple[int, float]]  # a count and a value, by measure


async def days(slot: Slot, first: date | None, last: date | None) -> list[Day]:
    replica = await current(slot)
    names = (await slot.log.totals()).events
    return _days(slot, replica, _span(slot, first, last), names)


async def report(
    cache: CatalogueCache, slot: Slot, first: date | None, last: date | None, most_items: int
) -> RangeReport:
    span, replica = _span(slot, first, last), await current(slot)
    names, goal = (await slot.log.totals()).events, slot.config.settings.goal
    listed = _days(slot, replica, span, names)
    whole: dict[int, tuple[int, float]] = defaultdict(lambda: _NOTHING)
    for day in listed:
        for measure, (count, value) in replica.counts.days.totals((day.date - _EPOCH).days).items():
            whole[measure] = whole[measure][0] + count, whole[measure][1] + value
    experiments = [
        experiment_report(replica, run, names, span)
        for run in reversed(slot.config.read_record().experiments)
        if run.started_at // DAY_SECONDS < span.stop and (run.ended_at or slot.clock.now()) // DAY_SECONDS >= span.start
    ]
    leaders = replica.counts.days.leaders(span, outcome_number(goal) if goal else 0, most_items)
    cards = await cache.cards.fetch(cache.link, cache.index, leaders)
    titles = {item: str(title) for item, card in cards.items() if (title := card.data.get("title"))}
    return RangeReport(
        slot=slot.config.name,
        goal=goal,
        first_day=_EPOCH + timedelta(span.start),
        last_day=_EPOCH + timedelta(span.stop - 1),
        totals=_totals(whole, names),
        days=listed,
        items=[
            LeadingItem.model_validate(dict(_totals(sums, names), id=cache.index.id_of(item), title=titles.get(item)))
            for item, sums in leaders.items()
        ],
        experiments=experiments,
    )


def _span(slot: Slot, first: date | None, last: date | None) -> range:
    """In days from 1970."""
    if first and last and first > last:
        raise InvalidError(f"from: {first} is after the range's last day, {last}")
    end = (last - _EPOCH).days if last else max(_today(slot), (first - _EPOCH).days if first else 0)
    return range((first - _EPOCH).days if first else max(end + 1 - _USUAL_DAYS, (date.min - _EPOCH).days), end + 1)


def _today(slot: Slot) -> int:
    return int(slot.clock.now() // DAY_SECONDS)


def _days(slot: Slot, replica: Replica, span: range, names: Iterable[str]) -> list[Day]:
    """A day before the records begin is left out, since 0 would not be true of it."""
    held, today = replica.counts.days, _today(slot)
    known = range(max(span.start, held.first or today, today - DAYS_KEPT), min(span.stop, today + 1))
    return [Day(date=_EPOCH + timedelta(day), **dict(_totals(held.totals(day), names))) for day in known]


def _totals(sums: Sums, names: Iterable[str]) -> Totals:
    return Totals(
        requests=sums.get(REQUESTS, _NOTHING)[0],
        impressions=sums.get(IMPRESSIONS, _NOTHING)[0],
        views=sums.get(VIEWS, _NOTHING)[0],
        reward=tidied(sums.get(0, _NOTHING)[1]),
        events={name: EventTotal.of(*sums[number]) for name in names if (number := outcome_number(name)) in sums},
    )
