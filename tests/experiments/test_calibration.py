"""Small runs of `python -m loadtest.calibration`."""

import pytest

from loadtest.calibration import Scenario, run_experiment


@pytest.mark.parametrize("weights", [(1, 1), (1, 19)])
def test_equal_variants_rarely_raise_an_alarm_however_unequal_the_viewers(weights):
    scenario = Scenario(sigma=1, lift=0, rate=0.1, viewers=1000, requests=25_000, weights=weights)
    outcomes = [run_experiment(scenario, seed) for seed in range(60)]
    assert sum(outcome.winner is not None for outcome in outcomes) <= 3
    assert not any(outcome.bad_split for outcome in outcomes)


UNEVEN = {"items": (2, 5), "answered": (0.8, 1), "seen": (0.9, 0.6)}


def test_variants_that_earn_alike_from_different_numbers_of_items_rarely_raise_an_alarm():
    scenario = Scenario(sigma=1, lift=0, rate=0.1, viewers=1000, requests=25_000, **UNEVEN)
    outcomes = [run_experiment(scenario, seed) for seed in range(40)]
    assert sum(outcome.winner is not None or outcome.bad_split for outcome in outcomes) <= 2


@pytest.mark.parametrize("answers", [{}, UNEVEN])
def test_a_real_lift_is_found_and_lies_in_the_interval(answers):
    scenario = Scenario(sigma=0, lift=0.1, rate=0.2, viewers=2000, requests=50_000, **answers)
    outcomes = [run_experiment(scenario, seed) for seed in range(20)]
    assert sum(outcome.winner == "challenger" for outcome in outcomes) >= 16
    assert sum(outcome.missed_lift for outcome in outcomes) <= 1


@pytest.mark.parametrize("weights", [(1, 1), (9, 1)])
def test_rare_purchases_of_very_unequal_values_rarely_raise_an_alarm(weights):
    scenario = Scenario(sigma=1, lift=0, rate=0.01, viewers=1000, requests=20_000, weights=weights, value_sigma=1.5)
    assert sum(run_experiment(scenario, seed).winner is not None for seed in range(30)) <= 1
