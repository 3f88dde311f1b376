"""The rule's constants. None is in seconds or in units of reward, so one set serves every slot.

`python -m loadtest.tuning` says what each earns, and which way it should move.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # What is believed of a slot's items before their rewards say otherwise.
    spread: float = 0.7  # of the logarithms of fresh rates
    spread_items: float = 3  # what that guess is worth
    shape_items: float = 40  # what the guess that they are log-normal is worth
    floor: float = 0.12
    fall_depth: float = 0.2
    fall_life: float = 1e6  # impressions
    renewals: float = 0.1  # of one item, in a time as long as the slot's past
    recoveries: float = 0.5  # the same, for an item that is wholly worn
    change_shape: float = 2.5  # of the gamma distribution of an item's rate after a change
    change_items: float = 0.5  # what the guesses at how often rates change are worth
    condition_clicks: float = 10  # what the guess at each condition's weight is worth
    silence_clicks: float = 8
    cycles: float = 1  # days, or weeks, after which their pattern is half believed
    overdispersion: float = 1  # the share of the measured overdispersion that is allowed for
    least_overdispersion: float = 0.001
    delay_error: float = 0.2
    sweeps: float = 6
    blur: float = 2
    power: float = 0.8
    patience: float = 2
    tolerance: float = 0.4
    fastest: float = 6
    shift: float = 2.5  # negative rewards are offset by this many times their root mean square

    # The horizon is how long a lesson about an item stays useful. It is the shortest of these, roughly.
    slot_horizon: float = 1.2  # per impression that the slot has served
    least_horizon: float = 65_000  # a slot that has just begun will go on for a while
    wear_horizon: float = 0.3  # per impression over which the item wears out
    age_horizon: float = 0.06  # per impression of the slot over which the item ages
    fall_horizon: float = 0.5  # per impression between sudden falls
    optimism: float = 5  # the worth of a lesson, per horizon over evidence
    upside: float = 1  # how far doubt about the curve counts as doubt about the level does

    # Windows cap the index at a confidence of this many nats, growing with the item's clicks and with its rest.
    confidence_nats: float = 2.5
    confidence_growth: float = 0.5
    rest_nats: float = 1.2

    caution: float = 0.2  # deviations given up each time that the exposure in flight grows e-fold past the evidence
    largest_stake: float = 150  # and one more for each time this much is in flight, per unit of evidence
    trial_clicks: float = 0.4  # a first try lasts until an item at the untried index would have had this many
    newcomer_share: float = 0.02  # of requests, for the newest items while they are unproven
    revisit_share: float = 0.003  # of requests, for any item that has been tried
