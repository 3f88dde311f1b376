import math

import numpy as np
import pytest

from ennui.errors import InvalidError
from ennui.experiments.assignment import Split

NAMES = ["control", "ennui", "third"]
VIEWERS = np.random.default_rng(1).integers(2**64, size=20_000, dtype=np.uint64).tolist()


def assign(weights, slot="default", names=NAMES):
    split = Split(slot, names, weights)
    return np.array([names[split.of_viewer(viewer)] for viewer in VIEWERS])


@pytest.mark.parametrize(
    ("slot", "variants"),
    [
        ("default", "200201121220110012121200200010200000000200220002"),
        ("hero", "010101201100212021100200220000102022000022020010"),
    ],
)
def test_viewers_keep_their_variant_across_releases(slot, variants):
    split = Split(slot, NAMES, [2, 1, 1])
    assert "".join(str(split.of_viewer(n * 0x9E3779B97F4A7C15 % 2**64)) for n in range(48)) == variants


@pytest.mark.parametrize("scale", [1, 1e-300, 2e307])
def test_shares_follow_the_weights(scale):
    assigned = assign([7 * scale, 2 * scale, scale])
    assert [np.mean(assigned == name) for name in NAMES] == pytest.approx([0.7, 0.2, 0.1], abs=0.01)


def test_slots_split_independently():
    together = (assign([1, 1, 0], "hero") == "ennui") & (assign([1, 1, 0], "sidebar") == "ennui")
    assert together.mean() == pytest.approx(0.25, abs=0.01)


def test_the_order_of_variants_moves_nobody():
    assert (assign([3, 2, 1]) == assign([1, 2, 3], names=NAMES[::-1])).all()


@pytest.mark.parametrize(("before", "gain"), [([1, 1, 1], 0.6 - 1 / 3), ([1, 0, 1], 0.6)])
def test_raising_a_share_moves_only_the_viewers_that_it_gains(before, gain):
    after = assign([1, 3, 1])
    moved = assign(before) != after
    assert set(after[moved]) == {"ennui"}
    assert moved.mean() == pytest.approx(gain, abs=0.01)


def test_a_weight_of_zero_gets_nobody():
    assert set(assign([0, 1, 0])) == {"ennui"}
    assert {Split("default", NAMES, [0, 1, 0]).at_random(u) for u in (0, 0.5, math.nextafter(1, 0))} == {1}


def test_requests_with_no_viewer_follow_the_weights():
    split = Split("default", NAMES, [1, 0, 3])
    assert np.bincount([split.at_random(n / 100) for n in range(100)]).tolist() == [25, 0, 75]


@pytest.mark.parametrize("weights", [[0, 0, 0], [1, -1, 1], [1, math.nan, 1], [1, math.inf, 1]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(InvalidError, match="weights"):
        Split("default", NAMES, weights)
