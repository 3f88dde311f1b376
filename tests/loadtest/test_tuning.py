import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from loadtest import tuning
from loadtest.edge.comparison import Case, measure
from loadtest.edge.random_worlds import describe, random_world


def test_each_constant_that_an_ablation_sets_exists():
    modules = [module for name, module in sys.modules.items() if name.startswith("ennui.policies.auto")]
    assert {name for values in tuning.ABLATIONS.values() for name in values} <= {
        name for each in modules for name in vars(each)
    }


def test_a_search_tells_a_constant_that_matters_from_one_that_does_not():
    steps = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], float)
    found, errors = tuning.slopes(steps, np.array([5.1, 4.9, 0.9, 1.1]))
    assert (found, errors) == (pytest.approx([2, 0]), pytest.approx([0.1, 0.1]))


def test_an_ablation_changes_what_auto_earns_and_leaves_the_usual_compiled_code_alone():
    root = Path(__file__).parents[2]
    command = [
        sys.executable,
        "-m",
        "loadtest.tuning",
        "ablate",
        "--only",
        "short-horizons",
        "--worlds",
        "4",
        "--longest",
        "50000",
    ]
    case = Case("any", random_world(0, 50_000), range(1))
    measure(case)
    compiled = {path: path.stat().st_mtime for path in (root / "service/ennui/policies/auto").rglob("*.nb[ic]")}
    assert json.loads(subprocess.check_output([*command, "--json"], cwd=root))["regret_change"] != 0
    assert {path: path.stat().st_mtime for path in compiled} == compiled != {}


def test_random_worlds_go_beyond_the_models_own_families():
    described = " ".join(describe(random_world(number)) for number in range(100))
    traits = ["two humps", "heavy tail", "recovery", "resurgence", "weekends", "shifts", "unseen bursts", "stories"]
    assert [trait for trait in traits if described.count(trait) < 5] == []
