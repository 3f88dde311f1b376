"""What an experiment shows so far, in figures and in words."""

import math
from collections.abc import Sequence
from typing import Final

from pydantic import BaseModel, Field

from ennui.experiments.intervals import MIN_BUCKETS, Estimate, beats, estimate, lift_interval
from ennui.experiments.sample_ratio import sample_ratio_ok, shares
from ennui.experiments.tally import Counts, Tally

ALPHA: Final = 0.05


class VariantResult(BaseModel):
    name: str
    share: float = Field(description="The part of the traffic that its weight asks for.")
    observed_share: float | None = Field(description="Its part of distinct viewers, or else of requests.")
    impressions: int
    reward: float
    rate: float | None = Field(description="Reward per impression; null before the first impression.")
    lift: float | None = Field(description="Against the control: 0.25 is +25%. Null while the control's rate is 0.")
    lift_interval: tuple[float, float] | None = Field(
        description="95%, however often you look. Null for the control, and while there is too little to go on."
    )


class Results(BaseModel):
    variants: list[VariantResult] = Field(description="The first is the control.")
    sample_ratio_ok: bool
    winner: str | None = Field(description="The variant that beats every other, once that is clear.")
    verdict: str


def results(tally: Tally, names: Sequence[str], weights: Sequence[float]) -> Results:
    counts = tally.counts()
    alpha = ALPHA / max(len(names) - 1, 1)  # all the intervals hold together
    estimates = [estimate(counts, index) for index in range(len(names))]
    rows = [_totals(counts, index, names[index], share) for index, share in enumerate(shares(weights))]
    control = estimates[0]
    for row, variant in zip(rows, estimates, strict=True):
        if row.rate is not None and rows[0].rate:
            lift = (row.rate - rows[0].rate) / abs(rows[0].rate)
            row.lift = lift if math.isfinite(lift) else None
        if row is not rows[0] and variant and control and (interval := lift_interval(variant, control, alpha)):
            floor = -math.inf if counts.negatives.any() else -1.0
            row.lift_interval = (max(interval[0], floor), interval[1])

    split_ok = sample_ratio_ok(counts, weights)
    running = {row.name: variant for row, variant in zip(rows, estimates, strict=True) if row.share > 0}
    winner, verdict = _judge(rows, running, alpha) if split_ok else (None, _bad_split(rows))
    return Results(variants=rows, sample_ratio_ok=split_ok, winner=winner, verdict=verdict)


def _totals(counts: Counts, index: int, name: str, share: float) -> VariantResult:
    impressions, reward = int(counts.impressions[index].sum()), float(counts.reward[index].sum())
    draws = counts.sampled_viewers if len(counts.sample) else counts.anonymous_requests
    return VariantResult(
        name=name,
        share=share,
        observed_share=draws[index] / draws.sum() if draws.any() else None,
        impressions=impressions,
        reward=reward,
        rate=reward / impressions if impressions else None,
        lift=None,
        lift_interval=None,
    )


def _judge(rows: list[VariantResult], running: dict[str, Estimate | None], alpha: float) -> tuple[str | None, str]:
    if not any(row.impressions for row in rows):
        return None, "No impressions yet."
    if len(running) < 2:
        return None, f"Nothing to compare: {next(iter(running))} gets all the traffic."
    known = {name: variant for name, variant in running.items() if variant}
    if len(known) < 2:
        if not any(row.reward for row in rows):
            return None, "Too early to say: no rewards yet."
        return None, f"Too early to say: each variant needs about {MIN_BUCKETS} viewers before it can be compared."

    control, *challengers = rows
    beaten = {name: {rival for rival in known if beats(known[name], known[rival], alpha)} for name in known}
    for row in rows:
        if len(beaten.get(row.name, ())) == len(running) - 1:
            compared = challengers if row is control else [row]
            return row.name, f"{row.name} wins.{_lifts(compared, control)}"
    if ahead := [row for row in challengers if control.name in beaten.get(row.name, ())]:
        listed = " and ".join(row.name for row in ahead)
        return None, f"Better than {control.name}: {listed}. The best is not clear yet.{_lifts(ahead, control)}"
    return None, f"No clear difference yet between the leading variants.{_lifts(challengers, control)}"


def _lifts(rows: list[VariantResult], control: VariantResult) -> str:
    return "".join(
        f" {row.name} earns {abs(row.lift):.1%} {'less' if row.lift < 0 else 'more'} per impression than {control.name}"
        f" (95% interval {row.lift_interval[0]:+.1%} to {row.lift_interval[1]:+.1%})."
        for row in rows
        if row.lift is not None and row.lift_interval
    )


def _bad_split(rows: list[VariantResult]) -> str:
    seen = "; ".join(f"{row.name} should get {row.share:.1%} and got {row.observed_share:.1%}" for row in rows)
    return (
        f"Do not trust these results: traffic was not split as the weights say ({seen}). Check that every variant has"
        " items to show, and that a gateway that names variants uses the same weights."
    )
