"""What `auto` has concluded. All of it can be fitted again from the evidence, so changing it needs no migration.

Rates are rewards per unit of exposure. Exposure counts impressions, each weighted by its conditions and by the chance
that its reward has had time to arrive.
"""

from typing import TYPE_CHECKING, Annotated, Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, Record, Singles
from ennui.evidence.conditions import CONDITIONS, SILENT
from ennui.evidence.contexts import COLUMNS
from ennui.evidence.descriptions import TAGS, Tags
from ennui.evidence.records import DELAY_BINS, MOST_BUCKETS, History
from ennui.evidence.signals import SIGNALS
from ennui.policies.auto.constants import Constants

LIVES: Final = 16  # half-lives, each half the one before
CURVES: Final = 2 * LIVES  # wear by use, then wear by age. The very first has an endless life
SHAPE_CELLS: Final = 56
POINTS: Final = 16
BEST_LEVELS: Final = 8
BUSY_ROWS: Final = 8
TAG_CELLS: Final = 2048
FALL, RENEWAL, HEALING = range(3)

PerCurve = Annotated[Floats, ("<f8", CURVES)]
PerCondition = Annotated[Floats, ("<f8", CONDITIONS)]
PerCell = Annotated[Floats, ("<f8", SHAPE_CELLS)]
PerPoint = Annotated[Floats, ("<f8", POINTS)]
PerDelay = Annotated[Floats, ("<f8", DELAY_BINS + 1)]
PerChange = Annotated[Floats, ("<f8", 3)]
PerSignal = Annotated[Floats, ("<f8", SIGNALS)]
PerHint = Annotated[Floats, ("<f8", 3)]
PerTag = Annotated[Singles, ("<f4", TAG_CELLS)]
PerBucket = Annotated[Floats, ("<f8", MOST_BUCKETS + 1)]
PerChangeAndBucket = Annotated[Floats, ("<f8", (3, MOST_BUCKETS + 1))]

if TYPE_CHECKING:
    ConstantsRecord = Constants
else:
    ConstantsRecord = type("ConstantsRecord", (Record,), {"__annotations__": Constants.__annotations__})


class Belief(Record):
    """About one item's rate now."""

    mean: float
    deviation: float
    evidence: float  # the exposure that would leave this much doubt
    exposure: float  # settled or not
    in_flight: float  # the part whose rewards are still to come
    # What its description adds to the logarithms of the slot's prior: of its centre, of its spread, and of its index.
    shift: float
    widening: float
    promise: float
    level_clicks: float  # what its history says of its level, as if it had not worn
    level_exposure: float
    # After a renewal or a revival, only the buckets since then count.
    since_step: int
    prior_rate: float  # 0 for the slot's prior
    changes: PerChange  # before that step, and the time that they were looked for in
    at_risk: PerChange
    # With a goal, logarithms: what its own events add to a click's worth, the bonus for doubt of that, and the whole.
    goal_level: float
    goal_bonus: float
    worth: float
    # The selector's.
    index: float
    hope: float  # the index, or more while a retest is worth its cost
    priority: float
    owed: float  # the exposure that is left of its first try
    streak: float  # the reward that it has in hand from being shown against its index
    revived: int
    retired: int
    run_began: int  # these two in the slot's impressions
    shown_at: int
    retired_exposure: float
    heap_place: int
    # It is assessed again once much has happened, or at a set step.
    new_exposure: float
    surprise: float
    due: int


class Sums(Record):
    """Over the items that the sweep under way has visited."""

    reward: float
    exposure: float
    shape: PerCell
    tested: float  # the items, each by the chance that it would have had a reward if it were good
    best_levels: Annotated[Floats, ("<f8", BEST_LEVELS)]
    curve_support: PerCurve  # the log likelihood of each curve being the slot's typical one
    changes: PerChange
    at_risk: PerChange
    excess: float  # of squared residuals over what chance explains
    excess_weight: float
    rewarded: PerCondition
    expected: PerCondition  # had the condition's weight been 1
    absorbed: Annotated[Floats, ("<f8", SILENT)]  # the part of that which the items' own levels would explain as well
    precisions: PerSignal  # these four are for the signals' slopes
    with_centre: PerSignal
    centre_score: float
    centre_precision: float


class TagEffects(Record):
    """A hash table, which a slot gets once it has tags and rewards."""

    count: int
    tags: Annotated[NDArray[np.uint16], ("<u2", TAG_CELLS)]
    effects: PerTag  # on the logarithm of a level
    variances: PerTag
    scores: PerTag  # these are sums for a fit
    precisions: PerTag
    loads: PerTag  # the same, times each item's count of tags, since all of those step at once


class Model(Record):
    """About the slot."""

    constants: ConstantsRecord
    # Rewards.
    limit: float  # a few rewards beyond this size count as this size
    offset: float  # added to every rate, so that none is negative
    size: float  # the mean square of an impression's reward over its mean: 1 for clicks
    # Exposure.
    weights: PerCondition
    rewarded: PerCondition  # the last sweep's sums
    expected: PerCondition
    slopes: PerSignal  # a signal multiplies a rate by exp(slope × its value)
    slope_variances: PerSignal
    slower: PerDelay  # the share of rewards that come later than each edge
    slower_area: PerDelay  # its integral
    longest_delay: float
    # Items.
    centre: float  # of the logarithms of their levels
    spread: float
    tag_spread: float
    hint_slopes: PerHint
    hint_variances: PerHint
    hint_means: PerHint  # where the slopes were measured
    narrowing: PerHint  # the share of the levels' variance that a well-known hint explains
    log_shape: PerCell  # their density, by deviations from the centre
    ceiling: float  # the highest level that is worth hoping for
    curve_prior: PerCurve
    change_shape: float  # of the gamma prior of a rate after a change
    hazards: PerChange  # of a fall, by impressions; of the others, by steps
    overdispersion: float  # the squared share by which a bucket's rate strays from its item's curve
    fresh: Belief  # an item with no history
    price_slope: float  # of the logarithm of a click's worth, on that of the price less this centre
    price_centre: float
    # The selector's.
    threshold: float
    lowest_shown: float
    lowest_before: float
    shown: int
    reach: float  # the share of requests that a good item suits
    request_began: int  # the latest and the one before, by the count of impressions
    previous_began: int
    unbroken: float  # the share of a first try that is given whatever the index
    staleness: float  # the impressions that a worker has not yet seen when it decides
    inherited: int  # the impressions that the evidence held when the model was first fitted
    bonus_scale: float  # these four are for signed.py
    earnings: float
    earnings_reward: float
    earnings_seen: int
    ranked: int
    # Pacing, by events.
    events: int
    next_fit: int
    next_prior_fit: int
    next_goal_fit: int
    settled_index: float  # an untried item's, when all items were last assessed together
    next_visit: int
    sweep_row: int  # a sweep runs down from the newest row, so that new items cannot hold it up
    scan_row: int
    busy_rows: Annotated[NDArray[np.int64], ("<i8", BUSY_ROWS)]  # lately assessed; they are scanned every time
    sums: Sums


class Posterior(Record):
    """Scratch space for one item. The arrays by bucket hold those since its last renewal, and then the present."""

    # exposure.py
    first: int  # its first bucket's place in the evidence
    count: int
    dispersion: float  # a reward's variance per unit of rate. The next two are divided by it, so clicks are Poisson
    clicks: PerBucket
    exposure: PerBucket
    arrived: PerBucket  # the shares of its rewards that have come, and of its impressions that silences leave
    heard: PerBucket
    weight: PerBucket  # below 1 where something other than chance moves the clicks
    impressions: PerBucket
    steps: PerBucket
    use: PerBucket  # its impressions, and its age in steps, up to the bucket's middle
    age: PerBucket
    total_clicks: float
    # wear.py
    shape: float  # of the level's gamma prior
    rate: float
    weighted_clicks: float
    left: PerCurve
    began: PerCurve  # the level that it implies, times its posterior chance
    worn: PerCurve
    likelihood: PerCurve  # these and the odds below are multiples of exp(scale)
    scale: float
    curve: int  # the likeliest of those that have worn the item much
    wearing: float  # how fast it is wearing out, by impressions and by steps
    ageing: float
    # changes.py
    path: PerBucket  # what `curve` leaves
    before: Annotated[Floats, ("<f8", (4, MOST_BUCKETS + 1))]
    at_risk: PerChangeAndBucket
    odds: PerChangeAndBucket
    rate_after: PerChangeAndBucket
    # model.py
    levels: PerPoint
    deviations: PerPoint  # from the prior's centre
    mass: PerPoint
    level: float
    level_variance: float  # this and the next as shares of the mean's square
    upward_variance: float  # between curves
    curve_odds: float
    total_odds: float
    # The rest.
    fitted: PerBucket
    expected: PerCondition
    hint_sums: Annotated[Floats, ("<f8", (3, 4))]
    windows: Annotated[Floats, ("<f8", (MOST_BUCKETS, 3))]  # from each bucket on: views, reward and bound
    no_history: History  # these two stay blank
    no_sums: Sums


class Suiting(Record):
    """Scratch space for one request."""

    is_personal: int
    in_context: int
    kinship: float  # the slopes that it goes by
    taste: float
    usual_lift: float  # over the columns
    best_lift: float  # about the greatest that the page and the viewer could give any item
    own_lift: float  # the greatest of an item that has no tags
    lifts: Annotated[Singles, ("<f4", COLUMNS)]
    variances: Annotated[Singles, ("<f4", COLUMNS)]
    one_tag: Annotated[Tags, ("<u2", TAGS)]
