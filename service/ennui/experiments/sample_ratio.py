"""Whether traffic was divided as the weights say."""

import math
from collections.abc import Sequence
from typing import Final

from ennui.experiments.tally import Counts

ALARM_ODDS: Final = 1000  # fair draws ever reach these odds with probability at most 1 / ALARM_ODDS
PRIOR_DRAWS: Final = 10


def sample_ratio_ok(counts: Counts, weights: Sequence[float]) -> bool:
    """Distinct viewers, and requests with no viewer, are each drawn independently. A viewer's requests are not."""
    return all(
        _log_odds_against(weights, draws.tolist()) < math.log(ALARM_ODDS)
        for draws in (counts.sampled_viewers, counts.anonymous_requests)
    )


def shares(weights: Sequence[float]) -> list[float]:
    scaled = [weight / max(weights) for weight in weights]
    return [weight / sum(scaled) for weight in scaled]


def _log_odds_against(weights: Sequence[float], draws: Sequence[int]) -> float:
    """The likelihood of the draws under a Dirichlet mixture of splits, over that under the stated one."""
    odds = math.lgamma(PRIOR_DRAWS) - math.lgamma(PRIOR_DRAWS + sum(draws))
    for share, drawn in zip(shares(weights), draws, strict=True):
        if share > 0:
            odds += math.lgamma(PRIOR_DRAWS * share + drawn) - math.lgamma(PRIOR_DRAWS * share)
            odds -= drawn * math.log(share)
        elif drawn:
            return math.inf
    return odds
