import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ennui.policies.auto.policy import DEFAULTS
from loadtest import tuning
from loadtest.edge.random_worlds import describe, random_world

ROOT = Path(__file__).parents[2]


def test_each_ablation_sets_constants_that_exist_to_other_values():
    assert all(DEFAULTS._replace(**values) != DEFAULTS for values in tuning.ABLATIONS.values())


def test_a_search_tells_a_constant_that_matters_from_one_that_does_not():
    steps = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], float)
    found, errors = tuning.slopes(steps, np.array([5.1, 4.9, 0.9, 1.1]))
    assert (found, errors) == (pytest.approx([2, 0]), pytest.approx([0.1, 0.1]))


@pytest.mark.parametrize(("method", "name"), [("ablate", "short-horizons"), ("search", "optimism")])
def test_a_part_or_a_constant_changes_what_auto_earns(method, name):
    options = ["--only", name, "--worlds", "4", "--longest", "50000", "--json"]
    printed = subprocess.check_output([sys.executable, "-m", "loadtest.tuning", method, *options], cwd=ROOT)
    assert json.loads(printed)["regret_change"] != 0


def test_random_worlds_go_beyond_the_models_own_families():
    described = " ".join(describe(random_world(number)) for number in range(100))
    traits = ["two humps", "heavy tail", "recovery", "resurgence", "weekends", "shifts", "unseen bursts", "stories"]
    assert [trait for trait in traits if described.count(trait) < 5] == []
