import numpy as np
import pytest

from ennui.evidence.events import DESCRIBE, EVENT
from ennui.policies.auto.shortlist import WHOLE_POOL
from tests.policies.auto.signals import Site
from tests.policies.auto.slots import auto
from tests.policies.driver import frozen, loaded, saved


def play(site, rates, batches, **asked):
    shown = []
    for _ in range(batches):
        shown.append(site.serve(50, **asked)["item"])
        site.click(rates[shown[-1]])
    return np.concatenate(shown)


def test_a_feeds_newest_story_goes_first_wherever_it_stands_in_the_catalogue():
    site = Site(50)
    site.traits["published_at"] = 990 - 10 * np.abs(np.arange(50) - 17)
    assert site.serve(1)["item"].tolist() == [17]


@pytest.mark.parametrize("items", [100, 4 * WHOLE_POOL])
def test_the_item_with_the_best_past_goes_first(items):
    site = Site(items)
    site.traits["past_impressions"], site.traits["past_clicks"] = 1000, 10
    site.traits["past_clicks"][3] = 50
    assert site.serve(1)["item"].tolist() == [3]


def test_a_new_title_earns_another_try_and_is_logged_once():
    site, rates = Site(10), np.array([0.002, *[0.02] * 8, 0.08])
    site.traits["looks"] = 1
    assert np.mean(play(site, rates, 400)[-5000:] == 0) < 0.01
    site.traits["looks"][0], rates[0], site.log = 2, 0.3, []
    assert np.mean(play(site, rates, 60)[-1000:] == 0) > 0.8
    assert sum(np.count_nonzero(events["kind"] == DESCRIBE) for events in site.log) == 1


def test_the_page_is_never_offered_and_its_kin_are_found_in_a_large_catalogue():
    site, topics = Site(3 * WHOLE_POOL), np.arange(3 * WHOLE_POOL) % 300
    site.traits["tags"][:, 0] = 1 + topics
    about = site.rng.integers(len(topics), size=200)
    items = site.serve(200, count=3, about=about)["item"].reshape(200, 3)
    assert not (items == about[:, None]).any()
    assert np.mean(topics[items] == topics[about, None]) > 0.95


def test_copies_agree_however_the_events_are_cut_and_through_a_snapshot():
    site = Site(60)
    site.traits["tags"][:, 0], site.traits["past_impressions"] = 1 + np.arange(60) % 5, 500
    site.traits["past_clicks"] = site.rng.integers(30, size=60)
    for _ in range(80):
        site.serve(25, 3, site.rng.integers(3, size=(25, 6)), site.rng.integers(60, size=25))
        site.click(0.1)
    events, copy = np.concatenate(site.log, dtype=EVENT), auto()
    for number, part in enumerate(np.split(events, np.sort(site.rng.integers(len(events), size=300)))):
        copy = loaded(auto(), saved(copy)) if number % 20 == 0 else copy
        copy.observe(part)
    for item in range(60):
        assert copy.explain(item, site.now) == site.policy.explain(item, site.now)
    assert frozen(copy) == frozen(site.policy)
