import math

import pytest

from ennui.errors import InvalidError
from ennui.policies.auto.policy import DEFAULTS
from loadtest.signals.comparison import log_gains, signals, summary
from loadtest.signals.random_worlds import KINDS, SUBJECTS, random_worlds


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_signals_worlds_are_valid_and_differ_only_in_their_signals(subject):
    for number in range(50):
        worlds = random_worlds(subject, number).values()
        assert len({world.model_dump_json() for world in worlds}) == len(worlds)
        assert len({(world.requests, world.items, world.rotting, world.audience) for world in worlds}) == 1


def test_true_counts_gain_more_than_false_ones():
    worlds = [log_gains("past", KINDS, DEFAULTS, number) for number in range(6)]
    gains = {kind: sum(each[kind] for each in worlds) for kind in KINDS}
    assert gains["real"] > max(0, gains["meaningless"], gains["misleading"])


def test_gains_are_averaged_as_ratios():
    row = summary("tags", "real", [math.log(2), math.log(0.5)])
    assert (row["gain"], row["worst"], row["stderr"]) == pytest.approx((0, -0.5, math.log(2)))


@pytest.mark.parametrize("options", [{"signal": ["price"]}, {"changes": ["spread=wide"]}, {"changes": ["luck=1"]}])
def test_a_bad_option_lists_the_choices(options):
    with pytest.raises(InvalidError, match=r"tags, past|spread, "):
        signals(**options)
