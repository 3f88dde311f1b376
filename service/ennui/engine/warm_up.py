"""Calls each of the engine's compiled functions as the service does."""

import numpy as np

from ennui.compiled import table
from ennui.engine.annotating import describe_one
from ennui.engine.deciding import Engine, logged
from ennui.engine.events import feedback_events
from ennui.engine.rules import Rules, anonymous
from ennui.engine.viewer_memory import capped_among, with_events
from ennui.evidence.descriptions import Description, Traits
from ennui.evidence.tables import Evidence
from ennui.policies.base import Pool
from ennui.policies.random import Random


def warm_up_engine() -> None:
    traits = table(Traits, 2)
    traits["tags"][1, 0] = 1
    rules, pool, pins, requesters = Rules(1, 1), Pool(np.arange(2, dtype=np.int32), traits), ((0, 1),), anonymous(1)
    engine, evidence = Engine(rules), Evidence()
    readers = engine.readers(requesters.copy(), None, pool, evidence, 1.0)
    describe_one(traits, pool.norms, 1, 1.0, table(Description, 1))
    engine.capped(requesters, pins, 1.0)
    choices = engine.choose(Random(), np.random.default_rng(0), 1.0, pool, pool, 1, pins, requesters)
    answers = engine.answer(choices, requesters, 1.0, 0, 1, 0, 0)
    logged(answers, readers, pool, Random(), evidence, 1)
    events = answers.tobytes()
    feedback_events([events])
    capped_among(with_events(b"", rules, events), rules, [1], 1.0)
