"""What `auto` has concluded. All of it can be fitted again from the evidence, so changing it needs no migration.

Rates are rewards per unit of exposure. Exposure counts impressions, each weighted by its conditions and by the chance
that its reward has had time to arrive.
"""

from typing import TYPE_CHECKING, Annotated, Final

from ennui.compiled import Floats, Record
from ennui.evidence.conditions import CONDITIONS
from ennui.evidence.records import DELAY_BINS, MOST_BUCKETS, History
from ennui.policies.auto.constants import Constants

LIVES: Final = 16  # half-lives, each half the one before
CURVES: Final = 1 + 2 * LIVES  # no wear, then wear by impressions, then wear by age
SHAPE_CELLS: Final = 56

PerCurve = Annotated[Floats, ("<f8", CURVES)]
PerCondition = Annotated[Floats, ("<f8", CONDITIONS)]
PerCell = Annotated[Floats, ("<f8", SHAPE_CELLS)]
PerBucket = Annotated[Floats, ("<f8", MOST_BUCKETS + 1)]

if TYPE_CHECKING:
    ConstantsRecord = Constants
else:
    ConstantsRecord = type("ConstantsRecord", (Record,), {"__annotations__": Constants.__annotations__})


class Belief(Record):
    """About one item's rate now."""

    mean: float
    deviation: float
    evidence: float  # the exposure that would leave this much doubt
    index: float
    in_flight: float  # exposure whose rewards are still to come
    owed: float  # what is left of its first try
    exposure: float  # settled or not
    priority: float  # see selector.py
    # Since its last renewal, if it has had one.
    since_step: int
    prior_rate: float  # 0 for the slot's prior
    renewals: float
    recoveries: float
    at_risk: float
    worn_at_risk: float
    # Since it was last assessed.
    new_exposure: float
    surprise: float
    tolerance: float
    due: int
    # The selector's account of it.
    revived: int
    retired: int
    run_began: int  # a step
    retired_exposure: float
    heap_place: int


class Sums(Record):
    """Over the items that the sweep under way has visited."""

    reward: float
    exposure: float
    items: float
    centre_score: float
    centre_weight: float
    spread_score: float
    spread_weight: float
    shape: PerCell
    curve_support: PerCurve  # the log likelihood of each curve being the slot's typical one
    falls: float
    impressions: float
    renewals: float
    at_risk: float  # in steps
    recoveries: float
    worn_at_risk: float
    excess: float
    excess_weight: float
    rewarded: PerCondition
    expected: PerCondition  # had the condition's weight been 1


class Model(Record):
    """About the slot."""

    constants: ConstantsRecord
    # Rewards.
    limit: float  # a few rewards beyond this size count as this size
    offset: float  # added to every rate, so that none is negative
    size: float  # the mean square of an impression's reward over its mean: 1 for clicks
    # Exposure.
    weights: PerCondition
    slower: Annotated[Floats, ("<f8", DELAY_BINS + 1)]  # the share of rewards that come later than each edge
    slower_area: Annotated[Floats, ("<f8", DELAY_BINS + 1)]  # its integral
    longest_delay: float
    # Items.
    centre: float  # of the logarithms of fresh rates
    spread: float
    log_shape: PerCell  # their density, by deviations from the centre
    curve_prior: PerCurve
    fall_hazard: float  # an impression
    renewal_hazard: float  # a step
    recovery_hazard: float
    overdispersion: float  # the squared share by which a bucket's rate strays from its item's curve
    second_clicks: float
    second_offers: float  # in clicks, had they been first offers
    measured: PerCondition  # each condition's expected clicks
    fresh: Belief  # an item with no history
    # The selector's.
    threshold: float
    lowest_shown: float
    lowest_before: float
    shown: int
    staleness: float  # the impressions that a worker has not yet seen when it decides
    # Pacing.
    events: int
    cursor: int
    next_sweep: int
    scanned: int
    next_fit: int
    ranked: int
    sums: Sums


class Work(Record):
    """Scratch space for one item. The arrays by bucket hold those since its last renewal, and then the present."""

    no_history: History  # these two stay blank
    no_sums: Sums
    count: int
    first: int  # its first bucket's place in the evidence
    dispersion: float  # a reward's variance per unit of rate. The next two are divided by it, so clicks are Poisson
    clicks: PerBucket
    exposure: PerBucket
    weight: PerBucket  # below 1 where overdispersion outweighs chance
    impressions: PerBucket  # up to the bucket's middle
    age: PerBucket  # in steps
    fitted: PerBucket  # the rate
    worn: PerCurve
    likelihood: PerCurve
    change_odds: Annotated[Floats, ("<f8", (2, MOST_BUCKETS + 1))]
    change_rate: Annotated[Floats, ("<f8", (2, MOST_BUCKETS + 1))]
    change_variance: Annotated[Floats, ("<f8", (2, MOST_BUCKETS + 1))]
    level: Annotated[Floats, ("<f8", 32)]
    mass: Annotated[Floats, ("<f8", 32)]
    present: PerCurve
    left: PerCurve
    deviations: Annotated[Floats, ("<f8", 32)]
    before: Annotated[Floats, ("<f8", (7, 24))]
    total: float
    curve: int
    wearing: float
    ageing: float
    level_mean: float
    windows: Annotated[Floats, ("<f8", (MOST_BUCKETS, 3))]  # from each bucket on: exposure, reward and bound
