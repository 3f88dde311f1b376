"""Loads every compiled function, so that no request waits for one. The first run after installing compiles them."""

from functools import partial
from typing import get_args

import numpy as np

from ennui.compiled import table
from ennui.engine.warm_up import warm_up_engine
from ennui.evidence.descriptions import Traits
from ennui.evidence.events import EVENT, IMPRESSION, OPENS, REWARD, pack_event
from ennui.policies.auto.shortlist import WHOLE_POOL
from ennui.policies.base import SMALL_POOL, VIEWER_ITEM, Pool, Requests
from ennui.policies.published import PublishedSettings
from ennui.policies.registry import AnyPolicy
from ennui.replica.segments import Role
from ennui.replica.state import Plan, Replica
from ennui.serving.contexts import in_context

_REQUIRED = {"horizon": 100, "delta": 0.1, "items": ["any"]}
_EVENTS = b"".join(
    pack_event(kind, OPENS, 0, 0, 1, 1.0, 1.0, kind == REWARD, 0, 0, 1, 1, 0, 0, 0) for kind in (IMPRESSION, REWARD)
)


def warm_up() -> None:
    warm_up_engine()
    next(in_context([_EVENTS[: EVENT.itemsize]], [b""]))
    size = max(SMALL_POOL, WHOLE_POOL) + 1  # a large pool takes more code than a small one
    pool = Pool(np.arange(size, dtype=np.int32), table(Traits, size))
    requests = Requests(1.0, pool, pool, np.arange(2, dtype=np.uint8), np.zeros(2, np.int32), np.zeros(0, VIEWER_ITEM))
    for kind in get_args(get_args(AnyPolicy)[0]):
        settings = kind(**{name: value for name, value in _REQUIRED.items() if name in kind.model_fields})
        role = Role(partial(settings.build, (0, 1), 0), isinstance(settings, PublishedSettings), since_experiment=1)
        plan = Plan({1: {1: role}}, lambda _: 1, {})
        replica = Replica(b"", 0, plan)
        replica.apply(b"", len(_EVENTS) // EVENT.itemsize, _EVENTS)
        replica.policy(1).choose(requests, np.random.default_rng(0))
        replica.policy(1).explain(1, 1.0)
        replica.evidence_of(1).history(1)
        Replica(b"", 0, plan).restore(replica.snapshot())


if __name__ == "__main__":
    warm_up()
