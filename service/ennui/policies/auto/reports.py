"""What the rule can tell people about an item and about its slot."""

import math

import numpy as np

from ennui.compiled import Floats, Table, entry, table
from ennui.evidence.conditions import CLICKED, POSITION, POSITION_PLACES, REPEAT, REPEAT_PLACES
from ennui.evidence.records import DELAY_EDGES, Bucket, History, Totals
from ennui.evidence.tables import Evidence
from ennui.policies.auto.learning import SOURCE
from ennui.policies.auto.selector import assess
from ennui.policies.auto.state import Belief, Model, Posterior
from ennui.policies.base import Explanation, Learned, Window


@entry(SOURCE)
def _assess(
    models: Table[Model],
    totals: Table[Totals],
    histories: Table[History],
    buckets: Table[Bucket],
    beliefs: Table[Belief],
    works: Table[Posterior],
) -> None:
    assess(models[0], totals[0], histories[0], buckets, beliefs[0], works[0])


def _threshold(totals: Totals, model: Model) -> float | None:
    return float(model.threshold) if totals.rewards and math.isfinite(model.threshold) else None


def explain(evidence: Evidence, models: Table[Model], beliefs: Table[Belief], item: int, now: float) -> Explanation:
    """Windows come shortest first. The last is the whole history, whose bound allows for the prior and for wear."""
    totals, rows, works = evidence.totals.copy(), evidence.rows_of(np.array([item], np.int32)), table(Posterior, 1)
    threshold, has_scale = _threshold(totals[0], models[0]), totals[0].rewards > 0
    if rows[0] < 0:
        return Explanation("fresh", float(models[0].fresh.index) if has_scale else None, threshold)
    totals[0].now, own, work = max(totals[0].now, now), beliefs[rows], works[0]
    _assess(models, totals, evidence.histories[rows], evidence.arrays[2], own, works)
    found = works["windows"][0, : work.count][::-1]
    windows = [Window(*each) for each in found.tolist() if each[0] > 0]
    return Explanation(
        "retired" if own[0].retired else "kept", float(own[0].index) if has_scale else None, threshold, windows
    )


def _weights(model: Model, start: int, stop: int, places: Floats) -> list[float]:
    """For each value, up to the last knot that has been measured."""
    measured = np.flatnonzero(model.expected[start:stop] > 0.01)
    if not len(measured) or not measured[-1]:
        return []
    values = places[: places.searchsorted(measured[-1] - 1e-6) + 1]
    return list(np.interp(values, range(stop - start), model.weights[start:stop]).tolist())


def learned(totals: Totals, model: Model) -> Learned:
    return Learned(
        threshold=_threshold(totals, model),
        click_delay_seconds=float(np.interp(-0.5, -model.slower, DELAY_EDGES)) if totals.rewards else None,
        position_weights=_weights(model, POSITION, REPEAT, POSITION_PLACES),
        repeat_weights=_weights(model, REPEAT, CLICKED, REPEAT_PLACES),
        clicked_weight=float(model.weights[CLICKED + 1]) if model.expected[CLICKED + 1] else None,
    )
