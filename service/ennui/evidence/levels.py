"""What clicks say of a rate that is log-normal beforehand: an item's level, or a viewer's liking for a tag."""

from ennui.compiled import inner
from ennui.evidence.fast_math import exp, log


@inner
def fit_log_level(centre: float, spread: float, clicks: float, exposure: float) -> tuple[float, float]:
    """The mean and variance of the normal that best fits its posterior under a log-normal prior, by Newton's steps."""
    precision = 1 / spread**2
    log_mean = centre + 0.5 / precision
    if clicks > 0:
        log_mean = max(log_mean, min(log(clicks / (exposure + 1e-9)), log_mean + clicks / precision))
    for _ in range(20):
        expected = exposure * exp(log_mean)
        variance = 1 / (precision + expected)
        step = (clicks - expected - precision * (log_mean - variance / 2 - centre)) * variance
        log_mean += min(max(step, -2.0), 2.0)
        if abs(step) < 0.03:
            break
    return log_mean - variance / 2, variance
