import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ennui.compiled import table
from ennui.engine.annotating import describe_one
from ennui.evidence.descriptions import AGE, ELSEWHERE, HINT_STEP, PAST, Description, Traits, norms_of
from tests.policies.auto.signals import Site


def described(traits, item, now=0.0, source=1):
    found = table(Description, 1)
    describe_one(traits[item : item + 1], norms_of(traits, np.arange(len(traits), dtype=np.int32)), source, now, found)
    return found[0]


def ratio(description, hint):
    return math.exp(description.hints[hint] * HINT_STEP)


def test_a_tag_that_nearly_every_item_has_sets_none_apart():
    traits = table(Traits, 20)
    traits["tags"][:, 0], traits["tags"][:10, 1] = 7, 8
    assert (described(traits, 0).tags.tolist(), described(traits, 19).tags.any()) == ([8, 0, 0, 0, 0, 0], False)


def test_past_counts_are_read_against_the_slots_own_items_and_few_say_little():
    traits = table(Traits, 101)
    traits["past_impressions"], traits["past_clicks"] = 1000, 10
    traits["past_clicks"][:2], traits["past_impressions"][1] = (34, 1), 2
    well_measured, lucky = described(traits, 0), described(traits, 1)
    assert (ratio(well_measured, PAST), well_measured.known[PAST] / 255) == pytest.approx((36 / 12, 10 / 12), rel=0.04)
    assert (ratio(lucky, PAST), lucky.known[PAST]) == (pytest.approx(1.5, rel=0.04), 3)


def test_a_slots_own_record_is_not_one_from_elsewhere():
    traits = table(Traits, 1)
    traits["rewards_elsewhere"], traits["expected_elsewhere"], traits["source"] = 38, 8, 5
    assert ratio(described(traits, 0, source=6), ELSEWHERE) == pytest.approx(4, rel=0.04)
    assert described(traits, 0, source=5).known[ELSEWHERE] == 0


@pytest.mark.parametrize("unit", [3600, 365 * 86_400])
def test_an_age_is_on_the_slots_own_scale(unit):
    traits = table(Traits, 3)
    traits["published_at"] = 1e9 - unit * np.array([8, 4, 0])
    assert [ratio(described(traits, item, 1e9), AGE) for item in range(3)] == pytest.approx([9, 5, 1], rel=0.04)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 0xFFFF), max_size=8, unique=True), st.integers(0, 0xFFFF), st.integers(0, 10**6))
def test_a_description_comes_through_the_log_whole(tags, looks, clicks):
    site = Site(3)
    site.traits["tags"][2, : len(tags)], site.traits["looks"][2] = tags, looks
    site.traits["past_impressions"], site.traits["past_clicks"] = 10**6, (1000, 1000, clicks)
    site.serve(1, count=3)
    assert site.policy.evidence.history(2).description.tobytes() == described(site.traits, 2).tobytes()
