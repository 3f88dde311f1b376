"""The stored evidence. Snapshots keep these fields by name, so a new one needs no migration and starts at 0.

Steps are the log's count of events, which serves as the slot's clock. What is `MUTED` counts in the plain totals, and
nowhere in what a policy learns from.
"""

from typing import Annotated, Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Float32, Floats, Int32, Record, Singles
from ennui.evidence.conditions import CONDITIONS
from ennui.evidence.descriptions import Description

MOST_BUCKETS: Final = 20
LARGEST_REWARDS: Final = 8
OPEN_SILENCES: Final = 8
INSTANT: Final = 0.001  # seconds
BINS_PER_DOUBLING: Final = 4
DELAY_BINS: Final = 133  # up to three months
DELAY_EDGES: Final = np.concatenate([[0.0], INSTANT * 2.0 ** (np.arange(DELAY_BINS) / BINS_PER_DOUBLING)])


class Bucket(Record):
    """A run of one item's impressions, with the rewards that they earned whenever those arrived."""

    first_at: float
    last_at: float
    first_step: int
    last_step: int
    served: int
    seen: int  # fewer than `served` only where views are confirmed
    reward: float
    muted_reward: float
    largest: float  # the reward that is furthest from 0
    answered: Float32  # impressions that have had their reward, even one of 0
    conditions: Annotated[Singles, ("<f4", CONDITIONS)]  # summed over what was seen


class History(Record):
    """One item's totals, and where its buckets are. They run from the oldest to the newest."""

    item: Int32
    buckets: Int32
    first_bucket: Int32  # these two are laid out afresh at each load
    room: Int32
    impressions: int
    views: int
    feedback: int
    seen: int
    reward: float
    first_at: float
    last_at: float
    revived_at: float
    rewarded: Annotated[Singles, ("<f4", CONDITIONS)]  # summed over its rewards other than 0, since any revival
    description: Description
    recent_rewards: Float32  # these two are of requests with a context, for contexts.py
    recent_exposure: Float32


class Totals(Record):
    """What holds for the slot as a whole."""

    items: int  # rows in use, of the two tables above
    buckets: int
    copied_at: float  # for a variant: what was served earlier is the slot's, and not in its items' totals
    first_at: float
    now: float
    first_step: int
    step: int
    served: int
    seen: int
    unconfirmed: int  # impressions that needed a view, and those that got one
    confirmed: int
    confirming: int  # whether the latest impression needs one
    signalled: int  # whether any impression has had a signal or a context
    has_contexts: int
    tagged: int  # whether any item has had a tag
    rewards: int  # other than 0
    reward: float
    squares: float  # these two leave out the largest, which could swamp the rest
    negative_squares: float
    largest: Annotated[Floats, ("<f8", LARGEST_REWARDS)]  # furthest from 0 first
    delays: Annotated[Singles, ("<f4", DELAY_BINS)]  # of the last few thousand rewards, between DELAY_EDGES
    mean_delay: float
    rewarded_at: float  # when the latest reward arrived
    pause: float  # the latest long wait for one, when it ended, and how many came at once then
    paused_until: float
    paused_step: int
    clump: int
    clumped_at: float  # when a site that saves up its rewards last reported them, and how long it had waited
    clumped_step: int
    clump_seconds: float
    rewarded_step: int  # the latest step that has had a reward
    steps_per_reward: float
    step_jump: float  # lately, the most steps between one impression and the next
    lone_step: int  # the latest rewarded step that ended a long gap
    silent_since: float  # when the gap since then became long; infinite if it is not
    silences: int  # gaps between rewarded steps that a late reward may yet fall in
    silence_from: Annotated[NDArray[np.int64], ("<i8", OPEN_SILENCES)]
    silence_until: Annotated[NDArray[np.int64], ("<i8", OPEN_SILENCES)]
    silence_ended_at: Annotated[Floats, ("<f8", OPEN_SILENCES)]
    silence_ended_by: Annotated[NDArray[np.int64], ("<i8", OPEN_SILENCES)]  # an item
