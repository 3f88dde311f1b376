"""What an experiment shows so far, in figures and in words."""

import math
from collections.abc import Collection, Sequence
from typing import Final, Self

import numpy as np
from pydantic import BaseModel, Field

from ennui.evidence.events import outcome_number
from ennui.experiments.intervals import MIN_BUCKETS, Estimate, beats, estimate, lift_interval
from ennui.experiments.sample_ratio import sample_ratio_ok, shares
from ennui.experiments.tally import Counts, Tally

ALPHA: Final = 0.05
UNEVEN: Final = 1.1  # one variant serves this many times the items of another
_NOT_COMPARABLE: Final = (
    "No winner can be named: the variants served very different numbers of items, and this experiment began before"
    " requests were counted. Start a new one to compare them."
)


class EventTotal(BaseModel):
    count: int
    value: float

    @classmethod
    def of(cls, count: float, value: float) -> Self:
        return cls(count=round(count), value=tidied(value) if count else 0)


def tidied(total: float) -> float:
    """Without the rounding that adding and withdrawing leave in a sum of amounts such as 19.99."""
    return float(f"{total:.12g}") if abs(total) > 1e-9 else 0.0


class VariantResult(BaseModel):
    name: str
    share: float = Field(description="The part of the traffic that its weight asks for.")
    observed_share: float | None = Field(description="Its part of distinct viewers, or else of requests.")
    requests: int | None = Field(description="Empty and unseen answers too. Null if begun under format 1.")
    impressions: int
    reward: float = Field(description="With a goal, the sum of that event's values.")
    clicks: float = Field(default=0, description="The sum of the plain rewards, whatever the goal.")
    events: dict[str, EventTotal] = Field(default={}, description="Each named event's count and value.")
    rate: float | None = Field(description="Reward per impression; null before the first impression.")
    reward_per_request: float | None = Field(description="What `lift` and the verdict rest on.")
    lift: float | None = Field(description="Against the control: 0.25 is +25%. Null while the control has earned 0.")
    lift_interval: tuple[float, float] | None = Field(
        description="95%, however often you look. Null for the control, and while there is too little to go on."
    )


class Results(BaseModel):
    goal: str | None = Field(default=None, description="The event that it is judged by. Null: the reward.")
    variants: list[VariantResult] = Field(description="The first is the control.")
    sample_ratio_ok: bool
    winner: str | None = Field(description="The variant that beats every other, once that is clear.")
    verdict: str


def results(
    tally: Tally,
    names: Sequence[str],
    weights: Sequence[float],
    *,
    per_request: bool = True,
    goal: str | None = None,
    events: Collection[str] = (),
    days: range | None = None,
) -> Results:
    """An experiment begun under format 1 has not counted all its requests, and is compared per impression."""
    counts, outcomes = tally.counts(days), tally.outcomes(days)
    trials, unit = (counts.requests, "request") if per_request else (counts.impressions, "impression")
    alpha = ALPHA / max(len(names) - 1, 1)  # all the intervals hold together
    estimates = [estimate(counts, index, trials[index]) for index in range(len(names))]
    rows = [_totals(counts, at, names[at], share, per_request, goal) for at, share in enumerate(shares(weights))]
    for index, row in enumerate(rows):
        row.clicks = outcomes[0][index, 1].item() if goal and 0 in outcomes else 0 if goal else row.reward
        row.events = {
            name: EventTotal.of(*outcomes[number][index])
            for name in events
            if (number := outcome_number(name)) in outcomes
        }
    means = [row.reward_per_request if per_request else row.rate for row in rows]
    control = estimates[0]
    for row, mean, variant in zip(rows, means, estimates, strict=True):
        if mean is not None and means[0]:
            lift = (mean - means[0]) / abs(means[0])
            row.lift = lift if math.isfinite(lift) else None
        if row is not rows[0] and variant and control and (interval := lift_interval(variant, control, alpha)):
            floor = -math.inf if counts.negatives.any() else -1.0
            row.lift_interval = (max(interval[0], floor), interval[1])

    split_ok = sample_ratio_ok(counts, weights)
    running = {row.name: variant for row, variant in zip(rows, estimates, strict=True) if row.share > 0}
    if not split_ok:
        winner, verdict = None, _bad_split(rows)
    elif not per_request and _served_unevenly(counts, rows):
        winner, verdict = None, _NOT_COMPARABLE
    else:
        winner, verdict = _judge(rows, running, alpha, unit)
        verdict += _lengths(counts, rows) + (f" It is judged by the value of {goal}." if goal else "")
    return Results(goal=goal, variants=rows, sample_ratio_ok=split_ok, winner=winner, verdict=verdict)


def _totals(counts: Counts, index: int, name: str, share: float, per_request: bool, goal: str | None) -> VariantResult:
    requests = int(counts.requests[index].sum()) if per_request else None
    impressions, reward = int(counts.impressions[index].sum()), float(counts.reward[index].sum())
    reward = tidied(reward) if goal else reward
    draws = counts.sampled_viewers if len(counts.sample) else counts.anonymous_requests
    return VariantResult(
        name=name,
        share=share,
        observed_share=draws[index] / draws.sum() if draws.any() else None,
        requests=requests,
        impressions=impressions,
        reward=reward,
        rate=reward / impressions if impressions else None,
        reward_per_request=reward / requests if requests else None,
        lift=None,
        lift_interval=None,
    )


def _judge(
    rows: list[VariantResult], running: dict[str, Estimate | None], alpha: float, unit: str
) -> tuple[str | None, str]:
    if not any(row.requests or row.impressions for row in rows):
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
            return row.name, f"{row.name} wins.{_lifts(compared, control, unit)}"
    if ahead := [row for row in challengers if control.name in beaten.get(row.name, ())]:
        listed = " and ".join(row.name for row in ahead)
        return None, f"Better than {control.name}: {listed}. The best is not clear yet.{_lifts(ahead, control, unit)}"
    return None, f"No clear difference yet between the leading variants.{_lifts(challengers, control, unit)}"


def _lifts(rows: list[VariantResult], control: VariantResult, unit: str) -> str:
    return "".join(
        f" {row.name} earns {abs(row.lift):.1%} {'less' if row.lift < 0 else 'more'} per {unit} than {control.name}"
        f" (95% interval {row.lift_interval[0]:+.1%} to {row.lift_interval[1]:+.1%})."
        for row in rows
        if row.lift is not None and row.lift_interval
    )


def _lengths(counts: Counts, rows: list[VariantResult]) -> str:
    """A variant that loses for want of items may only be set up wrongly."""
    lengths = {row.name: served / row.requests for row, served in zip(rows, counts.served, strict=True) if row.requests}
    if not lengths or max(lengths.values()) <= UNEVEN * min(lengths.values()):
        return ""
    return f" Items in an answer, on average: {', '.join(f'{name} {mean:.1f}' for name, mean in lengths.items())}."


def _served_unevenly(counts: Counts, rows: list[VariantResult]) -> bool:
    """Whether impressions, for each variant's share, differ by more than a tenth and by more than chance."""
    scaled = [buckets / row.share for row, buckets in zip(rows, counts.impressions, strict=True) if row.share]
    most, least = max(scaled, key=np.sum), min(scaled, key=np.sum)
    error = math.sqrt((most.var() + least.var()) * len(most))
    return bool(most.sum() > max(UNEVEN * least.sum(), least.sum() + 2 * error))


def _bad_split(rows: list[VariantResult]) -> str:
    seen = "; ".join(f"{row.name} should get {row.share:.1%} and got {row.observed_share:.1%}" for row in rows)
    return (
        f"Do not trust these results: traffic was not split as the weights say ({seen}). Check that a gateway that"
        " names variants uses the same weights."
    )
