"""A headline test, against readers whose click rates are known."""

import numpy as np

from ennui.experiments.headlines import HeadlineTest

VERSIONS = [1, 2, 3]


def play(rates, seed, views=20_000):
    """The test, and the version that each view had. Clicks come 50 views late."""
    test, rng, shown = HeadlineTest(), np.random.default_rng(seed), []
    chances, clicks = rng.random((2, views)).tolist()
    for view in range(views):
        shown.append(test.choose(VERSIONS, chances[view]))
        test.serve(shown[view], view, 0)
        test.learn(shown[view], view, 1, 0)
        if (earlier := view - 50) >= 0 and clicks[earlier] < rates[shown[earlier] - 1]:
            test.learn(shown[earlier], earlier, 0, 1)
    return test, np.array(shown)


def test_a_headline_that_earns_half_as_much_again_gets_most_views():
    shares = []
    for seed in range(20):
        _, shown = play(np.roll([0.045, 0.03, 0.03], seed).tolist(), seed)
        shares.append(np.mean(shown[10_000:] == seed % 3 + 1))
    assert sum(share >= 0.8 for share in shares) >= 18


def test_like_headlines_seldom_give_a_winner():
    assert sum(play([0.05] * 3, seed, 5000)[0].standing(VERSIONS).winner is not None for seed in range(40)) <= 2
