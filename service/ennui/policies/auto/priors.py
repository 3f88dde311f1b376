"""The prior of each item's level: a regression on its description, whose every term learns how far to trust itself.

    log level ~ Normal(centre + Σ effect(tag) + Σ slope × hint,  spread²)

A fit takes one Newton step for each term, from what every item's history says of its level.
"""

import math
from typing import Final

from ennui.compiled import Table, as_int, inner
from ennui.evidence.descriptions import AGE, HINT_STEP, Description, count_tags
from ennui.evidence.fast_math import exp, log
from ennui.evidence.levels import fit_log_level
from ennui.evidence.records import History, Totals
from ennui.policies.auto.state import TAG_CELLS, Belief, Model, Posterior, TagEffects

MOST_ROWS: Final = 8192  # of more, a fit takes a sample
MOST_TAGS: Final = TAG_CELLS * 3 // 4
GUESSED_TAGS: Final = 2.0  # what the guess at the tags' spread is worth
MOST_NARROWING: Final = 0.75
HINT_DOUBT_SHARE: Final = 0.3  # a few items settle a slope for all, so each bears only part of the doubt
ONE, SCORE, MEAN, SQUARE = range(4)  # a hint's sums, each weighted by the items' precisions


@inner
def sampled_rows(totals: Totals) -> range:
    return range(totals.items - 1, -1, -1 - totals.items // MOST_ROWS)


@inner
def shrunk(measured: float, precision: float, guess: float, doubt: float, meaningless: float) -> tuple[float, float]:
    """The mean and variance of a slope that is either 0 or near the guess. `measured` is times its precision."""
    variance = 1 / (precision + 1 / doubt**2)
    mean = (measured + guess / doubt**2) * variance
    odds = exp(mean**2 / variance / 2 - (guess / doubt) ** 2 / 2) * math.sqrt(variance) / doubt
    chance = 1 / (1 + meaningless / (1 - meaningless) / odds)
    return chance * mean, chance * (variance + (1 - chance) * mean**2)


@inner
def tag_cell(effects: TagEffects, tag: int) -> int:
    """Where the tag is, or would go."""
    cell = tag & (TAG_CELLS - 1)
    while effects.tags[cell] != 0 and effects.tags[cell] != tag:
        cell = (cell + 1) & (TAG_CELLS - 1)
    return cell


@inner
def prior_of(model: Model, tags: Table[TagEffects], description: Description) -> tuple[float, float, float]:
    """Its centre less the slot's; the variance of the item's own part; and that of the part which others share."""
    shift, kept, doubt = 0.0, 1.0, 0.0
    for hint in range(3):
        value = description.hints[hint] * HINT_STEP
        shift += model.hint_slopes[hint] * value
        kept *= 1 - model.narrowing[hint] * description.known[hint] / 255
        doubt += HINT_DOUBT_SHARE * model.hint_variances[hint] * (value - model.hint_means[hint]) ** 2
    for place in range(count_tags(description.tags) if len(tags) else 0):
        cell = tag_cell(tags[0], as_int(description.tags[place]))
        shift += tags[0].effects[cell]
        doubt += tags[0].variances[cell] if tags[0].tags[cell] else model.tag_spread**2
    return shift, kept * model.spread**2, doubt


@inner
def promise_of(model: Model, shift: float, own: float, doubt: float) -> tuple[float, float]:
    """`Belief`'s `widening` and `promise`. An untried item's index is as many deviations up as a plain one's."""
    spread, bonus = math.sqrt(own + doubt), model.constants.shared_optimism * math.sqrt(doubt)
    deviations = max(log(model.fresh.index + model.offset + 1e-100) - model.centre, 0.0) / model.spread
    return log(spread / model.spread), shift + deviations * (spread - model.spread) + bonus


@inner
def set_prior(model: Model, tags: Table[TagEffects], description: Description, belief: Belief) -> None:
    belief.shift, own, doubt = prior_of(model, tags, description)
    belief.widening, belief.promise = promise_of(model, belief.shift, own, doubt)


@inner
def _add_tags(effects: TagEffects, description: Description, score: float, precision: float) -> None:
    count = count_tags(description.tags)
    for place in range(count):
        cell = tag_cell(effects, as_int(description.tags[place]))
        if effects.tags[cell] == 0 and effects.count < MOST_TAGS and precision > 0.01:
            effects.tags[cell], effects.count = description.tags[place], effects.count + 1
        if effects.tags[cell]:
            effects.scores[cell] += score
            effects.precisions[cell] += precision
            effects.loads[cell] += precision * count


@inner
def _fit_tags(model: Model, effects: TagEffects, centre_step: float) -> None:
    """MacKay's update for their spread. A full table starts again once most of its tags have gone."""
    prior, squares, known, in_use = 1 / model.tag_spread**2, 0.0, 0.0, 0
    for cell in range(TAG_CELLS):
        if effects.tags[cell]:
            precision, effect = effects.precisions[cell], effects.effects[cell]
            step = (effects.scores[cell] - precision * centre_step - effect * prior) / (effects.loads[cell] + prior)
            effects.effects[cell], effects.variances[cell] = effect + min(max(step, -0.5), 0.5), 1 / (precision + prior)
            squares += effects.effects[cell] ** 2
            known, in_use = known + precision / (precision + prior), in_use + (precision > 0)
            effects.scores[cell] = effects.precisions[cell] = effects.loads[cell] = 0
    guess = model.constants.tag_spread * model.spread / model.constants.spread
    model.tag_spread = math.sqrt((squares + GUESSED_TAGS * guess**2) / (known + GUESSED_TAGS))
    if effects.count == MOST_TAGS and 2 * in_use < MOST_TAGS:
        effects.count = 0
        for cell in range(TAG_CELLS):
            effects.tags[cell] = effects.effects[cell] = 0


@inner
def fit_hint(model: Model, item: Posterior, hint: int, score: float) -> float:
    """Returns how far the step moves the mean level. `score` is the centre's."""
    sums, constants, before = item.hint_sums[hint], model.constants, model.hint_slopes[hint]
    mean = sums[MEAN] / (sums[ONE] + 1)
    precision = max(sums[SQUARE] - mean * sums[MEAN], 0.0)
    guess = constants.age_slope if hint == AGE else constants.hint_slope
    measured = sums[SCORE] - mean * score + before * precision
    slope, model.hint_variances[hint] = shrunk(measured, precision, guess, constants.hint_doubt, constants.meaningless)
    model.hint_slopes[hint], model.hint_means[hint] = slope, mean
    if hint != AGE:  # a hint's own variance is about a plain item's
        model.narrowing[hint] = min(max(slope, 0.0) ** 2, MOST_NARROWING)
    return float((slope - before) * mean)


@inner
def _fit_spread(model: Model, score: float, weight: float) -> float:
    """Returns the share by which its square grew. `weight` is in well-measured items."""
    constants, variance = model.constants, model.spread**2
    guess = constants.spread * (1 - model.offset / (model.offset + exp(model.centre)))
    growth = (score + constants.spread_items * (guess**2 / variance - 1)) / (weight + constants.spread_items) / 2
    model.spread = min(max(math.sqrt(variance * (1 + min(max(growth, -1 / 3), 1 / 2))), 0.03), 1.5)
    return model.spread**2 / variance - 1


@inner
def fit_priors(
    model: Model,
    totals: Totals,
    histories: Table[History],
    beliefs: Table[Belief],
    tags: Table[TagEffects],
    item: Posterior,
) -> None:
    score = precision = spread_score = spread_weight = skew = 0.0
    sums = item.hint_sums
    for hint in range(3):
        sums[hint, ONE] = sums[hint, SCORE] = sums[hint, MEAN] = sums[hint, SQUARE] = 0.0
    for row in sampled_rows(totals):
        belief, description = beliefs[row], histories[row].description
        if belief.level_exposure == 0:
            continue
        shift, own, _ = prior_of(model, tags, description)
        level, left = fit_log_level(model.centre + shift, math.sqrt(own), belief.level_clicks, belief.level_exposure)
        residual, known = (level - model.centre - shift) / own, max(1 - left / own, 0.0)
        score, precision = score + residual, precision + known / own
        spread_score, skew = spread_score + residual**2 * own - known, skew + known * (1 - known) ** 2
        spread_weight += known**2 + own * known * (1 - known) ** 3 / 2
        for hint in range(3):
            value = description.hints[hint] * HINT_STEP
            sums[hint, ONE] += known / own
            sums[hint, SCORE] += residual * value
            sums[hint, MEAN] += known / own * value
            sums[hint, SQUARE] += known / own * value**2
        if len(tags):
            _add_tags(tags[0], description, residual, known / own)

    precision += 0.5 / model.spread**2
    step = min(max(score / precision, -0.5), 0.5)
    for hint in range(3):
        model.centre -= fit_hint(model, item, hint, score)
    if len(tags):
        _fit_tags(model, tags[0], step)
    # Short histories tell the mean level, which a wider spread raises too. Apart, the two steps would both correct it.
    overlap = skew / precision / 2
    growth = _fit_spread(model, spread_score - 2 * overlap * score, spread_weight - overlap * skew)
    model.centre = min(max(model.centre + step - overlap * growth, log(model.size) - 25), log(model.size) + 1)
