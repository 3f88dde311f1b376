"""What the rule can tell people about an item and about its slot."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ennui.compiled import Floats, Table, entry, table
from ennui.evidence.conditions import CLICKED, POSITION, POSITION_PLACES, REPEAT, REPEAT_PLACES
from ennui.evidence.contexts import KEY_SHIFT, OWN_COLUMN, Contexts
from ennui.evidence.descriptions import AGE, ELSEWHERE, HINT_STEP, PAST, Description
from ennui.evidence.fast_math import LN_2
from ennui.evidence.records import DELAY_EDGES, Bucket, History, Totals
from ennui.evidence.signals import KINSHIP, PAGE, RECENT, TASTE
from ennui.evidence.tables import Evidence
from ennui.policies.auto.goal import Goal
from ennui.policies.auto.learning import SOURCE
from ennui.policies.auto.selector import assess, price_worth, threshold_for
from ennui.policies.auto.state import Belief, Model, Posterior, TagEffects
from ennui.policies.base import Cause, Effect, Explanation, Learned, Window

SURE = 3  # deviations
NOTABLE = 0.2  # as a logarithm
MOST_EFFECTS = 8  # of one cause


@entry(SOURCE)
def _assess(
    models: Table[Model],
    totals: Table[Totals],
    histories: Table[History],
    buckets: Table[Bucket],
    beliefs: Table[Belief],
    works: Table[Posterior],
) -> float:
    """Returns the item's own threshold."""
    assess(models[0], totals[0], histories[0], buckets, beliefs[0], works[0])
    return threshold_for(models[0], beliefs[0])


def rounded(value: float) -> float:
    """Workers' last digits differ with their processor, and with whether they compiled the rule or loaded it."""
    return float(f"{value:.9g}")


def _threshold(totals: Totals, threshold: float) -> float | None:
    return rounded(threshold) if totals.rewards and math.isfinite(threshold) else None


def explain(evidence: Evidence, models: Table[Model], beliefs: Table[Belief], item: int, now: float) -> Explanation:
    """Windows come shortest first. The last is the whole history, whose bound allows for the prior and for wear."""
    totals, rows, works = evidence.totals.copy(), evidence.rows_of(np.array([item], np.int32)), table(Posterior, 1)
    threshold, has_scale = _threshold(totals[0], models[0].threshold), totals[0].rewards > 0
    if rows[0] < 0:
        return Explanation("fresh", rounded(models[0].fresh.index) if has_scale else None, threshold)
    totals[0].now, own, work = max(totals[0].now, now), beliefs[rows], works[0]
    threshold = _threshold(totals[0], _assess(models, totals, evidence.histories[rows], evidence.arrays[2], own, works))
    found = works["windows"][0, : work.count][::-1]
    windows = [Window(*map(rounded, each)) for each in found.tolist() if each[0] > 0]
    return Explanation(
        "retired" if own[0].retired else "kept", rounded(own[0].index) if has_scale else None, threshold, windows
    )


def _weights(model: Model, start: int, stop: int, places: Floats) -> list[float]:
    """For each value, up to the last knot whose clicks outweigh the guess at it."""
    measured = np.flatnonzero(np.maximum(model.expected, model.rewarded)[start:stop] > model.constants.condition_clicks)
    if not len(measured) or not measured[-1]:
        return []
    values = places[: places.searchsorted(measured[-1] - 1e-6) + 1]
    return list(np.interp(values, range(stop - start), model.weights[start:stop]).tolist())


def _tag_effects(tags: Table[TagEffects]) -> Iterator[Effect]:
    for each in tags:
        sure = np.abs(each.effects) > np.maximum(SURE * np.sqrt(each.variances), NOTABLE)
        for cell in np.flatnonzero(sure & (each.tags > 0)):
            yield Effect("tag", math.exp(each.effects[cell]), tag=int(each.tags[cell]))


def _context_effects(contexts: Table[Contexts]) -> Iterator[Effect]:
    """A weight says that there is an effect, but is shrunk. So its size comes from the counts."""
    for each in contexts:
        effects, keys = np.log(np.where(each.weights > 0, each.weights, 1)), each.values >> KEY_SHIFT
        counts = np.stack([each.rewarded, each.expected * each.mains[:, None]])
        known = counts[1] / (counts[1] + each.strengths[:, None] + 1e-9) + 1e-9
        effects -= np.average(effects, 1, known, keepdims=True)  # what all tags share is the value's main effect
        clicks = each.strengths[:, None] + each.rewarded / np.minimum(np.exp(effects), 1)
        sure = (np.abs(effects) * np.sqrt(clicks) > SURE + 1) & (np.abs(effects) > NOTABLE)
        for row, column in zip(*np.nonzero(sure), strict=True):
            own = counts[:, row, column]
            others = counts[:, keys == keys[row], column].sum(axis=1) - own
            rewarded, expected = np.stack([own, others], axis=1) + 1
            factor = float(rewarded[0] / expected[0] / (rewarded[1] / expected[1]))
            if math.log(factor) * np.sign(effects[row, column]) > (SURE - 1) * math.sqrt(
                (1 / np.maximum(rewarded, expected)).sum()
            ):
                name, value = int(each.tags[column]), int(each.values[row])
                tag, item = (name, None) if name < OWN_COLUMN else (0, name - OWN_COLUMN)
                yield Effect("context", factor, tag, item, value)


def _slope_effects(model: Model) -> Iterator[Effect]:
    """A slope is told once it is clearly not 0, or clearly small. Its guess alone is worth about a deviation."""
    slopes: tuple[tuple[Cause, float, float, float], ...] = (
        ("past", model.hint_slopes[PAST], model.hint_variances[PAST], LN_2),
        ("elsewhere", model.hint_slopes[ELSEWHERE], model.hint_variances[ELSEWHERE], LN_2),
        ("age", model.hint_slopes[AGE], model.hint_variances[AGE], math.log(5)),
        ("kinship", model.slopes[KINSHIP], model.slope_variances[KINSHIP], 1),
        ("taste", model.slopes[TASTE], model.slope_variances[TASTE], LN_2),
        ("page", model.slopes[PAGE], model.slope_variances[PAGE], 1),
        ("recent", model.slopes[RECENT], model.slope_variances[RECENT], 1.7),
    )
    for cause, slope, variance, value in slopes:
        effect, error = slope * value, math.sqrt(variance) * value
        is_plausible = cause not in ("taste", "page", "recent") or (effect > 0) == (cause == "taste")
        if variance and is_plausible and abs(effect) > max((SURE + 1) * error, NOTABLE / 2):
            yield Effect(cause, math.exp(effect))
        elif variance and abs(effect) + 2 * error < NOTABLE and cause in ("past", "elsewhere", "kinship", "taste"):
            yield Effect(cause, 1.0)


def _strongest(effects: Iterable[Effect]) -> list[Effect]:
    return sorted(effects, key=lambda effect: -abs(math.log(effect.factor)))[:MOST_EFFECTS]


def prior(model: Model, tags: Table[TagEffects], description: Description) -> list[Effect]:
    causes: tuple[Cause, ...] = ("past", "elsewhere", "age")
    factors = np.exp(model.hint_slopes * description.hints * HINT_STEP).tolist()
    effects = [
        Effect(cause, factor) for cause, factor, known in zip(causes, factors, description.known, strict=True) if known
    ]
    if model.price_slope and description.price:
        effects.append(Effect("price", math.exp(price_worth.py_func(model, description))))  # type: ignore[attr-defined]
    for each in tags:
        for cell in np.flatnonzero(np.isin(each.tags, description.tags) & (each.tags > 0)):
            effects.append(Effect("tag", math.exp(each.effects[cell]), tag=int(each.tags[cell])))
    return _strongest(effects)


def learned(evidence: Evidence, model: Model, tags: Table[TagEffects], goal: Goal | None) -> Learned:
    totals = evidence.totals[0]
    effects = [
        *_slope_effects(model),
        *_strongest(_tag_effects(tags)),
        *_strongest(_context_effects(evidence.contexts)),
    ]
    if goal and abs(goal.price_slope) > SURE * math.sqrt(goal.price_variance) < SURE * model.constants.price_doubt / 2:
        effects.append(Effect("price", rounded(2**goal.price_slope)))
    clicked_evidence = max(model.expected[CLICKED + 1], model.rewarded[CLICKED + 1])
    return Learned(
        threshold=_threshold(totals, model.threshold),
        click_delay_seconds=float(np.interp(-0.5, -model.slower, DELAY_EDGES)) if totals.rewards else None,
        position_weights=_weights(model, POSITION, REPEAT, POSITION_PLACES),
        repeat_weights=_weights(model, REPEAT, CLICKED, REPEAT_PLACES),
        clicked_weight=float(model.weights[CLICKED + 1])
        if clicked_evidence > model.constants.condition_clicks / 2
        else None,
        effects=effects,
        goal_delay_seconds=goal.delay if goal else None,
        goal_per_click=rounded(goal.per_click) if goal and goal.per_click else None,
    )
