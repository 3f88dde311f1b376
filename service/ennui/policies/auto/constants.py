"""The rule's constants. None is in seconds or in units of reward, so one set serves every slot."""

# An index is z deviations above the estimate. With L = ln(1 + horizon / evidence), z² = L · (OPTIMISM + GROWTH · L).
OPTIMISM = 0.65
OPTIMISM_GROWTH = 0.07
SKEW = 0.38  # rates have a long upper tail
HUMILITY = 0.2  # more optimism while the prior itself is a guess
CAUTION = 0.2  # deviations given up each time that the exposure in flight grows e-fold past the evidence
STALE_GUESS = 3.0  # other workers' unseen impressions are guessed at up to this many times their number

# The horizon is how long a lesson about an item stays useful. It is the shortest of these, roughly.
SLOT_HORIZON = 1.2  # per impression that the slot has served
LEAST_HORIZON = 65_000.0  # a slot that has just begun will go on for a while
WEAR_HORIZON = 0.3  # per impression over which the item wears out
AGE_HORIZON = 0.06  # per impression of the slot over which the item ages
FALL_HORIZON = 0.5  # per impression between sudden falls

# An untried item's index stays near what the slot has lately earned.
PROMISE = 9.0  # above it by at most this share, over the cube root of the slot's clicks
SIGNED_PROMISE = 0.54  # or by about this many deviations of one reward, over the cube root of its impressions
LEAST_PROMISE = 1.0
MOST_LIFT = 0.27  # of optimism, to reach LEAST_PROMISE times the earnings

# Windows overrule the estimate at a confidence of DOUBT + DOUBT_GROWTH · ln(1 + clicks) nats.
DOUBT = 1.8
DOUBT_GROWTH = 0.5
SIGNED_DOUBT = 4.5
REST_DOUBT = 1.2  # more for each e-fold of rest

# What is believed of a slot's items before their clicks say otherwise.
SPREAD = 0.7  # of the logarithms of fresh rates
SPREAD_WEIGHT = 3.0  # in items
PRIOR_MEMORY = 500.0  # in well-measured items
WEAR_FLOOR = 0.12
FALL_DEPTH = 0.25
LIFE_SPREAD = 1.0  # in doublings
AGE_HANDICAP = 0.5  # nats an item
FORGETTING = 0.3  # evidence fades by this power of the wear since

# The daily tide, in logarithms.
TIDE_SWING = 0.3  # what is expected of it
TIDE_PROOF = 0.12  # an estimate this small is half believed
TIDE_DRIFT = 0.03  # of TIDE_SWING², a day
TIDE_NOISE = 3.0  # forecasts err by more than chance alone

TRIAL_CLICKS = 0.4  # a first try lasts until an item at the untried index would have had this many
NEWCOMER_SHARE = 0.02  # of requests, for the newest items while they are unproven
