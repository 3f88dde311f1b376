import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ennui.evidence.events import EVENT, REWARD
from ennui.experiments.results import results
from ennui.experiments.tally import Tally

NAMES = ["control", "ennui", "third"]


def clicks(count, impressions=10_000):
    return np.arange(impressions) < count


def judge(*rewards, weights=None, visits=1, anonymous=False):
    """Each array is a variant's rewards, an impression each; `visits` impressions in a row share a viewer."""
    tally = Tally(len(rewards))
    for variant, earned in enumerate(rewards):
        events = np.zeros(len(earned), EVENT)
        events["variant"], events["step"] = variant, np.arange(len(earned))
        events["viewer"] = 0 if anonymous else (variant << 24) + events["step"] // visits + 1
        tally.observe(events)
        events["kind"], events["reward"] = REWARD, earned
        tally.observe(events[events["reward"] != 0])
    return results(tally, NAMES[: len(rewards)], weights or [1] * len(rewards))


@pytest.mark.parametrize("anonymous", [False, True])
def test_a_clear_lift_is_measured_and_its_winner_named(anonymous):
    report = judge(clicks(400), clicks(600), anonymous=anonymous)
    control, ennui = report.variants
    assert (control.impressions, control.reward, control.rate, control.lift_interval) == (10_000, 400, 0.04, None)
    assert ennui.lift == pytest.approx(0.5)
    assert 0.15 < ennui.lift_interval[0] < 0.3 < 0.75 < ennui.lift_interval[1] < 0.95
    assert (report.winner, report.sample_ratio_ok) == ("ennui", True)
    assert report.verdict.startswith("ennui wins. ennui earns 50.0% more per request than control (95% interval +")


def test_the_control_can_win():
    report = judge(clicks(600), clicks(300))
    assert report.winner == "control"
    assert "50.0% less" in report.verdict


def test_the_same_clicks_from_few_viewers_prove_nothing():
    report = judge(clicks(400), clicks(600), visits=100)
    assert report.winner is None
    assert report.verdict.startswith("No clear difference")


def test_one_viewer_who_makes_most_requests_cannot_win_it():
    tally, events = Tally(2), np.zeros(52_000, EVENT)
    events["viewer"] = np.minimum(np.arange(52_000) + 1, 2001)
    events["variant"] = events["viewer"] % 2
    tally.observe(events)
    events["kind"], events["reward"] = REWARD, 1
    tally.observe(events[2000:])
    assert results(tally, NAMES[:2], [1, 1]).winner is None


@pytest.mark.parametrize(
    ("rewards", "weights", "verdict"),
    [
        (([], []), None, "No impressions yet."),
        (([0, 0], [1, 1]), None, "Too early to say: each variant needs"),
        ((clicks(0), clicks(0)), None, "Too early to say: no rewards yet."),
        ((clicks(10_000), clicks(10_000)), None, "No clear difference"),
        ((clicks(0, 100), clicks(200)), [1, 100], "No clear difference"),
        (([], clicks(5)), [0, 1], "Nothing to compare: ennui"),
    ],
)
def test_thin_evidence_names_no_winner(rewards, weights, verdict):
    report = judge(*rewards, weights=weights)
    assert report.verdict.startswith(verdict)
    assert (report.winner, report.sample_ratio_ok) == (None, True)


def test_a_control_with_no_clicks_loses_though_there_is_no_lift_to_state():
    report = judge(clicks(0), clicks(200))
    assert (report.winner, report.variants[1].lift, report.variants[1].lift_interval) == ("ennui", None, None)


def test_a_variant_with_no_clicks_loses_at_most_everything():
    low, high = judge(clicks(200), clicks(0)).variants[1].lift_interval
    assert low == -1 < high < -0.9


def test_a_smaller_loss_is_a_positive_lift():
    rng = np.random.default_rng(0)
    report = judge(rng.normal(-2, 1, 5000), rng.normal(-1, 1, 5000))
    low, high = report.variants[1].lift_interval
    assert 0.45 < low < 0.5 < high < 0.55
    assert report.variants[1].lift == pytest.approx(0.5, abs=0.03)
    assert report.winner == "ennui"


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_unit_of_reward_changes_nothing(unit):
    spend = np.random.default_rng(0).lognormal(size=(2, 10_000)) * [clicks(400), clicks(600)]
    assert judge(*spend * unit).variants[1].lift_interval == pytest.approx(judge(*spend).variants[1].lift_interval)


def test_a_winner_has_to_beat_every_other_variant():
    assert judge(clicks(300), clicks(600), clicks(1200)).winner == "third"
    tied = judge(clicks(300), clicks(600), clicks(610))
    assert tied.winner is None
    assert tied.verdict.startswith("Better than control: ennui and third.")


def test_more_variants_widen_each_interval():
    low, high = judge(clicks(400), clicks(600)).variants[1].lift_interval
    wider = judge(clicks(400), clicks(600), clicks(500)).variants[1].lift_interval
    assert wider[0] < low < high < wider[1]


def test_a_variant_with_no_weight_does_not_hold_up_the_verdict():
    assert judge(clicks(300), clicks(600), [], weights=[1, 1, 0]).winner == "ennui"


@pytest.mark.parametrize("anonymous", [False, True])
@pytest.mark.parametrize(
    ("rewards", "weights"),
    [((clicks(100), clicks(900, 9000)), [1, 1]), ((clicks(0, 40), []), [1, 1]), ((clicks(9), [0]), [1, 0])],
)
def test_a_bad_split_is_reported_in_place_of_a_winner(rewards, weights, anonymous):
    report = judge(*rewards, weights=weights, anonymous=anonymous)
    assert (report.sample_ratio_ok, report.winner) == (False, None)
    assert report.verdict.startswith("Do not trust")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.floats(-1e12, 1e12), max_size=3), min_size=1, max_size=3), st.sampled_from([1, 40]))
def test_any_rewards_give_finite_figures(patterns, repeats):
    report = judge(*(pattern * repeats for pattern in patterns))
    assert json.loads(json.dumps(report.model_dump(), allow_nan=False)) == json.loads(report.model_dump_json())
