"""The rule's constants. None is in seconds or in units of reward, so one set serves every slot.

`python -m loadtest.tuning` says what each part earns, and which way each constant should move.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # What is believed of a slot before its rewards say otherwise, and how many items or clicks each guess is worth.
    spread: float = 0.85  # of the logarithms of its items' levels
    spread_items: float = 3
    tail: float = 0.08  # the share of levels in an exponential tail; the rest are log-normal
    record_items: float = 0.5  # that would beat the best level so far
    shape_items: float = 40
    tag_spread: float = 0.2
    hint_slope: float = 0.8  # of a level's logarithm on that of the item's rate somewhere else
    hint_doubt: float = 0.3
    age_slope: float = -0.5
    meaningless: float = 0.35  # the chance that a hint has no effect at all
    steady_odds: float = 6  # that they do not wear, against each curve by which they might
    floor: float = 0.11  # the share of its level that a worn-out item keeps
    fall_depth: float = 0.2
    fall_life: float = 1e6  # impressions
    renewals: float = 0.012  # of one item, in a time as long as the slot's past
    healings: float = 1.3  # the same, of one that has fallen
    change_items: float = 0.7
    change_shape: float = 2.5  # of the gamma prior of a rate after a change, unless the slot's items are more alike
    condition_clicks: float = 40
    silence_weight: float = 0.7
    silence_clicks: float = 3

    overdispersion: float = 0.5  # the share that is allowed for; merging buckets by their contrast overstates it
    offset: float = 3  # where some rewards are negative, all are raised by so many times their root mean square

    conversion_spread: float = 0.5  # of the logarithms of items' chances that a click leads to the goal
    conversion_items: float = 3
    price_doubt: float = 0.3  # of its slope on the price, which is guessed to undo half of the order value's
    priced_orders: float = 3  # what the guess at an item's order value is worth, if it has a price; 1 if not
    supposed_events: float = 1  # among all the items, times the logarithm of the slot's events
    goal_optimism: float = 0.35  # deviations, times the root of the logarithm of the slot's events over the item's
    # A lesson about an item is worth optimism · (horizon / evidence)^power. The horizon is about the least of these.
    optimism: float = 12
    optimism_power: float = 0.55
    quick_verdict: float = 0.45  # and this much of horizon / (the exposure that would settle the matter)
    shared_optimism: float = 1.1  # about a tag or a slope, whose lesson holds for other items. All three in deviations
    context_optimism: float = 1
    taste_optimism: float = 0.6
    slot_horizon: float = 0.5  # per impression that the slot has served
    least_horizon: float = 15_000  # a slot that has just begun will go on for a while
    established: float = 150_000  # and one that has served so many is twice as likely to last
    wear_horizon: float = 0.4  # per impression over which the item wears out
    age_horizon: float = 0.04  # per impression of the slot over which the item ages
    fall_horizon: float = 1  # per impression between falls
    ceiling: float = 2  # no item is hoped to beat the best by more than so many times its lead over the eighth best
    retests: float = 0.04  # the worth of catching a rise that a resting item may have had

    # Windows cap the index at a confidence of confidence_nats + confidence_growth · ln(1 + clicks).
    confidence_nats: float = 3
    confidence_growth: float = 0.5

    caution: float = 0.2  # deviations given up each time that the exposure in flight grows e-fold past the evidence
    largest_stake: float = 150  # and one more for each time this much is in flight, per unit of evidence
    trial_clicks: float = 0.28  # a first try lasts until an item at the untried index would have had this many
    unbroken_items: float = 30_000  # it is given in one piece once so many items have been tried, to spare memory
    newcomer_share: float = 0.02  # of requests, for the newest items while they are unproven
    revisit_share: float = 0.004  # of requests, for recent arrivals whatever their record
    sceptical_share: float = 0.03  # of requests, which ignore kinship until it is sure
