"""What an impression is worth, by its position and by what its viewer has seen and clicked."""

import math

import numpy as np

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CLASSES, Record

LOGS = np.log(np.arange(1, CLASSES + 1))
POSITION_EXPONENT = 0.6
REPEAT_EXPONENT = 0.4
EXPONENT_CLICKS = 5.0  # what the two guesses above are worth
CLICKED_WEIGHT = 0.5  # a guess worth one click, so that a second offer soon stops counting against its item
SHAPE_CLICKS = 100.0  # it takes about this many for one weight to leave the power law


@inner
def interest(slot: Record, repeat: int, clicked: bool) -> float:
    weight: float = slot.repeats.weight[min(repeat, CLASSES - 1)] * slot.clicked.weight[1 if clicked else 0]
    return weight


@inner
def settle_class(weights: Record, rank: int, settling: float, memory: float) -> None:
    arrived = weights.awaited[rank] * settling
    weights.awaited[rank] -= arrived
    weights.expected[rank] = weights.expected[rank] * memory + arrived
    weights.reward[rank] *= memory


@inner
def fit_clicked(weights: Record, noise: float, settling: float, memory: float) -> None:
    """Second clicks, over the first clicks that the same impressions would have had."""
    for rank in range(2):
        settle_class(weights, rank, settling, memory)
    forecast = weights.expected[1] * (weights.reward[0] + noise) / (weights.expected[0] + noise)
    weights.weight[1] = min(max((weights.reward[1] + CLICKED_WEIGHT * noise) / (forecast + noise), 1e-3), 4.0)


@inner
def fit_weights(weights: Record, guess: float, noise: float, settling: float, memory: float) -> None:
    """Fit a power law to reward against forecast, then let well-measured classes depart from it."""
    reward = fitted = first = second = observed = 0.0
    for rank in range(CLASSES):
        settle_class(weights, rank, settling, memory)
        if weights.expected[rank] > 0:
            forecast = weights.expected[rank] * math.exp(-weights.exponent * LOGS[rank])
            fitted += forecast
            first += forecast * LOGS[rank]
            second += forecast * LOGS[rank] ** 2
            reward += weights.reward[rank]
            observed += weights.reward[rank] * LOGS[rank]
    if reward <= 0 or first <= 0:
        return
    scale = reward / fitted
    slope = (scale * first - observed) / noise + EXPONENT_CLICKS * (guess - weights.exponent)
    curvature = scale * (second - first * first / fitted) / noise + EXPONENT_CLICKS
    step = min(max(slope / curvature, -0.3), 0.3)
    scale *= math.exp(step * first / fitted)
    weights.exponent = min(max(weights.exponent + step, -1.0), 6.0)
    top = 1.0
    for rank in range(CLASSES):
        law = math.exp(-weights.exponent * LOGS[rank])
        forecast = scale * law * weights.expected[rank]
        weight = law * (weights.reward[rank] + SHAPE_CLICKS * noise) / (forecast + SHAPE_CLICKS * noise)
        if rank == 0:
            top = weight
        weights.weight[rank] = min(max(weight / top, 1e-3), 4.0)
