import numpy as np
import pytest

from ennui.evidence.contexts import ROWS
from ennui.evidence.tables import Evidence
from ennui.policies.random import Random
from tests.policies.auto.signals import Site, value


def shown_at_random(junk_keys=0, batches=200):
    """Tag 1 does twice as well where key 0 is 1, and half as well where it is 0. Key 1 means nothing."""
    site = Site(40, Random())
    site.evidence, site.traits["tags"][:, 0] = Evidence(), 1 + np.arange(40) % 4
    for _ in range(batches):
        contexts = site.rng.integers([2, 5, *[2**20] * junk_keys], size=(250, 2 + junk_keys))
        items = site.serve(250, contexts=contexts)["item"]
        site.click(0.1 * np.where(items % 4, 1, 4.0 ** (contexts[:, 0] - 0.5)))
    return site.evidence.contexts[0]


def weight(contexts, key, number, tag):
    return contexts.weights[contexts.values == value(key, number), contexts.tags == tag].item()


@pytest.mark.parametrize("junk_keys", [0, 14])
def test_a_real_effect_is_measured_under_any_policy_and_a_meaningless_key_shrinks(junk_keys):
    contexts = shown_at_random(junk_keys)
    sport, other = (weight(contexts, 0, 1, tag) / weight(contexts, 0, 0, tag) for tag in (1, 2))
    assert sport / other == pytest.approx(4, rel=0.15)
    assert max(abs(weight(contexts, 1, number, tag) - 1) for number in range(5) for tag in range(1, 5)) < 0.1
    assert np.count_nonzero(contexts.values) == (ROWS if junk_keys else 7)
