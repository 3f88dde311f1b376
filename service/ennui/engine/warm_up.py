"""Calls each of the engine's compiled functions as the service does."""

import numpy as np

from ennui.engine.deciding import Engine
from ennui.engine.events import feedback_events
from ennui.engine.rules import Rules, anonymous
from ennui.engine.viewer_memory import capped_among, with_events
from ennui.policies.base import Pool
from ennui.policies.random import Random


def warm_up_engine() -> None:
    rules, pool, pins, requesters = Rules(1, 1), Pool(np.array([1], np.int32)), ((0, 1),), anonymous(1)
    engine = Engine(rules)
    engine.capped(requesters, pins, 1.0)
    choices = engine.choose(Random(), np.random.default_rng(0), 1.0, pool, pool, 1, pins, requesters)
    events = engine.answer(choices, requesters, 1.0, 0, 1, 0, 0).tobytes()
    feedback_events([events])
    capped_among(with_events(b"", rules, events), rules, [1], 1.0)
