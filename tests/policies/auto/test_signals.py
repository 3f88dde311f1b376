"""`auto` in worlds where the site knows more than an item's own clicks."""

import math
from statistics import geometric_mean

import pytest

from ennui.evidence.contexts import KEY_SHIFT
from ennui.evidence.descriptions import tag_number
from ennui.simulation.signals import tag_name
from loadtest.signals.random_worlds import random_worlds
from tests.policies.auto.slots import simulate

SEEDS = range(4)
PAGE = {"positions": [1, 0.7, 0.5], "click_delay": 2}
REGULARS = PAGE | {"viewers": 300, "repeat": 0.6, "after_click": 0.3}
FEW = {"count": 150, "median_rate": 0.04, "spread": 0.3}
MANY = {"count": 3000, "median_rate": 0.015, "spread": 0.3}
SITE = {"requests": 20_000, "items": FEW, "audience": PAGE}
BIG_SITE = SITE | {"requests": 10_000, "items": MANY}
WEAR = {"kind": "slow", "life": 1000, "floor": 0.1}

# Each world, under the cause that it is about, and what is sent to tell of that.
WORLDS = {
    "tag": ("tags", BIG_SITE | {"rotting": WEAR, "tags": {"count": 20, "spread": 0.7}}),
    "past": (
        "past",
        BIG_SITE | {"items": MANY | {"spread": 0.6}, "rotting": WEAR, "past": {"impressions": 2000, "noise": 0.2}},
    ),
    "age": ("dates", BIG_SITE | {"rotting": {"kind": "age", "life": 20_000}, "dates": {"backlog": 200_000}}),
    "context": ("context", SITE | {"tags": {"count": 8}, "context": {"device": {"values": 3, "effect": 0.8}}}),
    "kinship": ("about", SITE | {"tags": {"count": 8}, "about": {"kinship": 3}}),
    "taste": ("tags", SITE | {"audience": REGULARS, "tags": {"count": 8}, "tastes": {"effect": 1.2}}),
}
MEANINGLESS = SITE | {
    "audience": REGULARS,
    "tags": {"count": 8},
    "past": {"impressions": 2000, "told": "shuffled"},
    "dates": {"backlog": 200_000},
    "context": {"device": {"values": 3, "main": 0.4}, "country": {"values": 40}},
    "about": {},
    "tastes": {"main": 0.4},
}


def told(policy, cause=None):
    return [effect for effect in policy.learned().effects if effect.factor != 1 and cause in (None, effect.cause)]


def tags_by_number(world):
    return {tag_number(tag_name(tag)): tag for tag in range(world["tags"]["count"])}


@pytest.mark.parametrize("cause", WORLDS)
def test_a_signal_earns_clearly_more_than_withholding_it(cause):
    signal, world = WORLDS[cause]
    gains = [
        simulate(world, seed)[0].earned / simulate(world | {"withheld": [signal]}, seed)[0].earned for seed in range(8)
    ]
    assert geometric_mean(gains) > 1.1


def test_past_counts_are_reported_to_matter_and_nothing_else():
    for seed in SEEDS:
        effects = told(simulate(WORLDS["past"][1], seed)[1])
        assert [effect.cause for effect in effects] == ["past"]
        assert 1.3 < effects[0].factor < 2.3


def test_the_tags_reported_do_better_or_worse_as_is_said():
    world, reported = WORLDS["tag"][1], 0
    for seed in range(8):
        audience, policy = simulate(world, seed)
        appeals, effects = audience.signals.appeals - audience.signals.appeals.mean(), told(policy)
        assert {effect.cause for effect in effects} <= {"tag"}
        assert all(math.log(effect.factor) * appeals[tags_by_number(world)[effect.tag]] > 0 for effect in effects)
        reported += bool(effects)
    assert reported >= 6  # in some draws no tag stands out


def test_only_the_context_key_that_matters_is_reported():
    world = WORLDS["context"][1]
    world = world | {"context": world["context"] | {"country": {"values": 20, "main": 0.3}}}
    for seed in SEEDS:
        audience, policy = simulate(world, seed)
        likings, effects = audience.signals.topics.likings[:3], told(policy, "context")
        likings = likings - likings.mean(axis=0) - likings.mean(axis=1, keepdims=True) + likings.mean()
        assert {effect.value >> KEY_SHIFT for effect in effects} == {1}
        for effect in effects:
            assert (
                math.log(effect.factor) * likings[effect.value % (1 << KEY_SHIFT), tags_by_number(world)[effect.tag]]
                > 0
            )


def test_nothing_is_reported_of_signals_that_mean_nothing():
    assert [told(simulate(MEANINGLESS, seed)[1]) for seed in SEEDS] == [[] for _ in SEEDS]


def test_a_context_that_changes_every_tag_alike_is_not_reported():
    world = SITE | {"requests": 40_000, "tags": {"count": 3}, "context": {"device": {"values": 3, "main": 1.2}}}
    assert [told(simulate(world, seed)[1], "context") for seed in range(8)] == [[]] * 8


def test_an_item_is_counted_on_only_for_the_pages_that_it_suits():
    world = WORLDS["kinship"][1]
    assert simulate(world)[1]._models[0].reach == pytest.approx(1 / world["tags"]["count"], abs=0.1)
    assert simulate(SITE)[1]._models[0].reach == 1


@pytest.mark.parametrize("number", [1004, 1078])
def test_past_counts_that_lead_to_dead_items_are_given_up(number):
    world = random_worlds("past", number)["misleading"]
    plain = world.model_copy(update={"withheld": ("past",)})
    assert simulate(world, number)[0].earned > simulate(plain, number)[0].earned / 2
