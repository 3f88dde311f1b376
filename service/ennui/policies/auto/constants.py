"""The rule's constants. None is in seconds or in units of reward, so one set serves every slot."""

# Optimism: an index stands z deviations above the estimate, where z² = OPTIMISM · ln(1 + horizon / evidence).
OPTIMISM = 1.0
SKEW = 0.3  # rates have a long upper tail
SLOT_HORIZON = 0.25  # per unit of exposure that the slot has served
WEAR_HORIZON = 0.25  # per unit of exposure over which the item wears out
AGE_HORIZON = 0.1  # per unit of the slot's exposure over which the item ages
FALL_HORIZON = 0.25  # per unit of exposure between sudden falls
CAUTION = 0.15  # deviations given up each time that the exposure in flight grows e-fold past the evidence

# An untried item may promise only so much more than the slot has lately earned, in deviations of one reward.
PROMISE = 8.0
SIGNED_PROMISE = 1.5

# Windows overrule the estimate at a confidence of DOUBT + DOUBT_GROWTH · ln(1 + clicks) nats.
DOUBT = 2.0
DOUBT_GROWTH = 0.5
SIGNED_DOUBT = 2.0
REST_DOUBT = 1.0  # more for each e-fold of rest

# What is believed of a slot's items before their clicks say otherwise.
SPREAD = 0.7  # of the logarithms of fresh rates
SPREAD_WEIGHT = 3.0  # in items
PRIOR_MEMORY = 150.0  # in well-measured items
WEAR_FLOOR = 0.12
FALL_DEPTH = 0.25
LIFE_SPREAD = 1.0  # in doublings
FORGETTING = 0.5  # evidence fades by this power of the wear since

TRIAL_CLICKS = 0.5  # a first try lasts until an item at the threshold would have had this many
NEWCOMER_SHARE = 0.02  # of requests, for the newest items while they are unproven
