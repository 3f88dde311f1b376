"""What a world's signals do to its clicks, and what a policy is told of them."""

from collections import deque

import numpy as np
import pytest

from ennui.errors import InvalidError
from ennui.evidence.events import CONTEXT, IMPRESSION, IN_CONTEXT, REWARD, VIEW
from ennui.simulation.audience import audience_of
from ennui.simulation.run import play
from ennui.simulation.world import World, load_world
from tests.engine.witness import Witness

RATE = 0.01
EVERYTHING = {
    "items": {"count": 30, "median_rate": 0.1, "spread": 0.5, "at_start": 20},
    "audience": {"viewers": 40, "repeat": 0.5, "click_delay": 2, "positions": [1, 0.5]},
    "tags": {"count": 5, "per_item": 2, "spread": 0.5},
    "past": {"impressions": 500},
    "dates": {"backlog": 1000},
    "context": {"device": {"values": 3, "effect": 0.5, "main": 0.3}},
    "about": {"kinship": 2},
    "tastes": {"effect": 0.7, "main": 0.3},
    "fatigue": {"page": 0.5, "recent": 0.6},
}


def audience_with(**tables):
    return audience_of(World(**{"requests": 1000, "items": {"count": 40, "median_rate": RATE}} | tables), 0)


def chances(audience, step, *page):
    return audience.show(step, np.array([page], np.int32))["chance"][0].tolist()


def on_topic(audience, tag):
    return np.flatnonzero(audience.signals.listings.tags[:, 0] == tag).tolist()


def witnessed(**changes):
    audience, witness = audience_with(**EVERYTHING | changes), Witness()
    deque(play(audience, witness, 0), 0)
    return audience, witness


def test_an_items_tags_are_distinct_and_evenly_used():
    tags = audience_with(
        items={"count": 3000, "median_rate": RATE}, tags={"count": 5, "per_item": 3}
    ).signals.listings.tags
    assert {len(set(row)) for row in tags.tolist()} == {3}
    assert np.bincount(tags.ravel()) == pytest.approx([1800] * 5, rel=0.05)


def test_kin_of_the_page_do_better_and_the_page_itself_earns_nothing():
    audience = audience_with(tags={"count": 2}, about={"kinship": 3}, audience={"positions": [1, 1, 1]})
    (about,) = audience.signals.asks(7, 1).about
    tag = audience.signals.listings.tags[about, 0]
    kin = next(item for item in on_topic(audience, tag) if item != about)
    assert chances(audience, 7, about, kin, on_topic(audience, 1 - tag)[0]) == pytest.approx([0, 3 * RATE, RATE])


def test_a_topic_tires_down_a_page_and_recovers_over_a_viewers_next_pages():
    readers = {"viewers": 1, "positions": [1, 1]}
    audience = audience_with(tags={"count": 3}, fatigue={"page": 0.5, "recent": 0.25}, audience=readers)
    (first, second, *_), other = on_topic(audience, 0), on_topic(audience, 1)[0]
    assert chances(audience, 0, first, second) == pytest.approx([RATE, RATE / 2])
    assert chances(audience, 1, other, second) == pytest.approx([RATE, RATE / 4])
    chances(audience, 2, other, -1)
    assert chances(audience, 3, first, -1) == pytest.approx([RATE / 2, 0])


@pytest.mark.parametrize(("effect", "rates"), [(0, 1), (0.5, 3)])
def test_a_context_key_gives_a_tag_a_rate_for_each_value(effect, rates):
    audience = audience_with(tags={"count": 2}, context={"device": {"values": 3, "effect": effect}})
    found = audience.show(0, np.zeros((1000, 1), np.int32))["chance"][:, 0]
    assert len(set(found)) == rates
    assert len(set(zip(audience.signals.asks(0, 1000).context[:, 0], found, strict=True))) == 3


@pytest.mark.parametrize(("told", "correlation"), [("true", 1), ("shuffled", 0), ("reversed", -1)])
def test_past_counts_and_dates_are_told_truly_or_not(told, correlation):
    signals = audience_with(
        items={"count": 2000, "median_rate": RATE, "spread": 0.7},
        past={"share": 0.5, "impressions": 10**6, "level": 2, "told": told},
        dates={"backlog": 1000, "told": told},
    ).signals
    impressions, clicks = signals.listings.past.T
    known = impressions > 0
    there = np.log(clicks[known] / impressions[known])
    assert (known.mean(), np.exp(there.mean())) == pytest.approx((0.5, 2 * RATE), rel=0.1)
    assert np.corrcoef(there, np.log(signals.rates[known]))[0, 1] == pytest.approx(correlation, abs=0.1)
    assert np.corrcoef(signals.ages, signals.listings.ages)[0, 1] == pytest.approx(correlation, abs=0.1)


def test_a_backlog_has_already_aged():
    audience = audience_with(dates={"backlog": 500}, rotting={"kind": "stories", "life": 10})
    fresh = audience_with(rotting={"kind": "stories", "life": 10})
    age = int(audience.signals.ages[3])
    assert audience.true_rate(3, 0) == fresh.true_rate(3, age) != fresh.true_rate(3, 0)


def test_no_item_would_have_earned_more_than_the_oracles():
    tables = EVERYTHING | {"audience": EVERYTHING["audience"] | {"viewers": 3}}

    def after_a_while():
        audience = audience_with(**tables)
        audience.show_best(0, 30, 1)
        return audience

    first, second = after_a_while().best(30, 1)[0]
    items = range(after_a_while().available(30))
    assert first == max(items, key=lambda item: chances(after_a_while(), 30, item, -1)[0])
    assert second == max(set(items) - {first}, key=lambda item: chances(after_a_while(), 30, first, item)[1])


def test_a_request_is_the_same_however_it_is_batched():
    signals = audience_with(**EVERYTHING | {"requests": 10_000}).signals
    assert (signals.visits(4090, 12) == [signals.visits(step, 1)[0] for step in range(4090, 4102)]).all()


def test_feedback_comes_in_its_impressions_context_and_with_its_signals():
    _, witness = witnessed(slot={"confirm_views": True, "frequency_cap": 5})
    served, context = {}, None
    for event in witness.events:
        if event["kind"] == CONTEXT:
            context = event["step"]
        elif event["kind"] in (IMPRESSION, VIEW, REWARD):
            assert event["flags"] & IN_CONTEXT
            assert served.setdefault(event["step"], (context, event["signals"])) == (context, event["signals"])
    assert sum(event["kind"] == REWARD for event in witness.events) > 20
    assert len({context for context, _ in served.values()}) == 3
    assert len({signals for _, signals in served.values()}) > 20


def test_what_is_withheld_never_reaches_the_policy():
    _, witness = witnessed(withheld=load_world("related", plain=True).withheld)
    requests, _ = witness.asked[-1]
    traits = requests.slot_pool.traits
    assert (traits["tags"].any(), traits["past_impressions"].any()) == (False, False)
    assert len(set(traits["published_at"][:20])) == 1
    assert not requests.viewer_items["barred"].any()
    assert not any(event["kind"] == CONTEXT or event["flags"] & IN_CONTEXT for event in witness.events)


def test_too_many_likings_are_refused():
    with pytest.raises(InvalidError, match="tags times viewers"):
        audience_with(tags={"count": 1000}, tastes={"effect": 1}, audience={"viewers": 10**5})
