import random

import numpy as np

from ennui.evidence.events import DAY_SECONDS, EMPTY_ANSWER, EVENT, IMPRESSION, OUTCOME, RETRACTION, REWARD
from ennui.experiments.results import results
from ennui.experiments.tally import Tally
from ennui.replica.days import DAYS_KEPT, IMPRESSIONS, LEADERS_KEPT, REQUESTS, Days

PURCHASE = 7


def events(kind, day, items, value=0, **fields):
    made = np.zeros(len(items), EVENT)
    made["kind"], made["item"], made["reward"], made["outcome"] = kind, items, value, PURCHASE * (kind >= OUTCOME)
    made["served_at"] = day * DAY_SECONDS + 10
    for name, column in fields.items():
        made[name] = column
    return made


def test_feedback_counts_on_the_day_of_serving_however_late_it_comes():
    days = Days()
    days.observe(np.concatenate([events(IMPRESSION, 5, [1, 2], position=[0, 1]), events(EMPTY_ANSWER, 5, [0])]))
    days.observe(events(IMPRESSION, 60, [1]))
    days.observe(
        np.concatenate([events(REWARD, 5, [2], 1), events(OUTCOME, 5, [2, 2], [80, 5]), events(RETRACTION, 5, [2], 5)])
    )
    assert days.totals(5) == {0: (1, 1), PURCHASE: (1, 80), REQUESTS: (2, 0), IMPRESSIONS: (2, 0)}
    assert list(days.leaders(range(61), PURCHASE, 5)) == [2, 1]
    assert list(days.leaders(range(6, 61), PURCHASE, 5)) == [1]


def test_an_old_day_keeps_its_totals_and_the_leaders_by_every_measure():
    days = Days()
    days.observe(events(IMPRESSION, 1, [*range(1, 5001), *[9] * 50]))
    days.observe(events(OUTCOME, 1, [4321], 80))
    days.observe(events(IMPRESSION, 3, [1]))
    assert len(days.snapshot()) < 2 * LEADERS_KEPT
    assert days.totals(1)[IMPRESSIONS] == (5050, 0)
    leaders = days.leaders(range(2), PURCHASE, 2)
    assert leaders == {4321: {PURCHASE: (1, 80), IMPRESSIONS: (1, 0)}, 9: {IMPRESSIONS: (51, 0)}}


def test_two_years_are_kept_and_a_clock_that_jumps_ahead_costs_one_day():
    days = Days()
    for day in [*range(1, 801), 99_999]:
        days.observe(events(IMPRESSION, day, [1]))
    assert days.first == 802 - DAYS_KEPT


def test_copies_agree_however_events_are_cut_or_restored():
    draw = random.Random(0)
    runs = [
        events(
            kind, max(day - draw.choice([0, 0, 1, 4]), 0), draw.choices(range(900), k=300), draw.random() * (kind > 0)
        )
        for day in range(8)
        for kind in (IMPRESSION, REWARD, IMPRESSION, OUTCOME)
    ]
    whole, cut, log = Days(), Days(), np.concatenate(runs)
    whole.observe(log)
    for part in np.split(log, sorted(draw.choices(range(len(log)), k=20))):
        saved, cut = cut.snapshot(), Days()
        cut.restore(saved)
        cut.observe(part)
    assert cut.snapshot().tolist() == whole.snapshot().tolist()


def test_an_experiments_lift_can_be_had_for_some_of_its_days():
    tally, viewers = Tally(2, PURCHASE), np.arange(1, 4001)
    for day, shares in ((1, (4, 4)), (2, (4, 2))):  # one in so many buys
        tally.observe(events(IMPRESSION, day, viewers, viewer=viewers, variant=viewers % 2))
        buyers = viewers[viewers // 2 % np.take(shares, viewers % 2) == 0]
        tally.observe(events(OUTCOME, day, buyers, 10, viewer=buyers, variant=buyers % 2))
    restored = Tally(2, PURCHASE)
    restored.restore(tally.snapshot())
    first, second, both = (results(restored, "ab", (1, 1), days=days) for days in (range(2), range(2, 9), range(9)))
    assert [each.variants[1].lift for each in (first, second, both)] == [0, 1, 0.5]
    assert (first.winner, second.winner, second.variants[1].requests) == (None, "b", 2000)
    assert both == results(tally, "ab", (1, 1))
