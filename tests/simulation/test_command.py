import json

import pytest
from typer.testing import CliRunner

from ennui.cli import app
from ennui.errors import InvalidError


def simulate(*arguments):
    return CliRunner().invoke(app, ["simulate", *map(str, arguments)], catch_exceptions=False).stdout


def test_json_has_a_line_a_policy_and_learning_lies_between_random_and_the_oracle():
    policies = ["random", "thompson", "oracle", '{"name": "fixed", "items": [7]}', "ucb-threshold"]
    asked = ["banners", "--requests", 40_000, "--seeds", 2, "--json", *(f"--policy={name}" for name in policies)]
    rows = [json.loads(line) for line in simulate(*asked).splitlines()]
    random, thompson, oracle, *_ = rows
    assert [row["policy"] for row in rows] == policies
    assert random["reward_per_request"] < thompson["reward_per_request"] < oracle["reward_per_request"]
    assert random["regret"] == pytest.approx(40_000 * (oracle["reward_per_request"] - random["reward_per_request"]))
    assert random["regret_stderr"] > oracle["regret_stderr"] == 0


def test_processes_change_no_result():
    asked = ["steady", "--requests", 1000, "--policy", "epsilon-greedy"]
    assert simulate(*asked, "--jobs", 2) == simulate(*asked)


def test_own_rates_replace_the_worlds(tmp_path):
    (tmp_path / "own.csv").write_text("impressions,clicks\n200,50\n")
    assert "25.00 ± 0.00" in simulate(
        "steady", "--rates", tmp_path / "own.csv", "--requests", 100, "--policy", "random"
    )


def test_the_plot_shows_regret_and_an_items_life(tmp_path):
    simulate("paper", "--requests", 5000, "--policy", "ucb-threshold", "--plot", tmp_path / "run.svg")
    drawn = (tmp_path / "run.svg").read_text()
    assert all(words in drawn for words in ("Regret in paper", "life under ucb-threshold", "window bounds"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--policy", "thomson"], "'thompson'"),
        (["--policy", '{"name": "epsilon-greedy", "epsilon": 2}'], "epsilon"),
        (["--policy", "{name"], "not valid JSON"),
        (["--plot", "run.gif"], ".png, .svg, .html"),
        (["--requests", 0], "requests"),
        (["--beta", 2], "beta"),
    ],
)
def test_bad_options_are_named_before_anything_runs(arguments, cause):
    with pytest.raises(InvalidError, match=cause):
        simulate("news", *arguments)
