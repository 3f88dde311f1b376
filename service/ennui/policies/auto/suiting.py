"""How well an item suits one request: what its page, its viewer and its context multiply the item's index by."""

import math
from typing import Final

from ennui.compiled import Table, as_int, inner
from ennui.evidence.contexts import COLUMNS, OWN_COLUMN, Contexts, column_name, place_of
from ennui.evidence.descriptions import TAGS, Tags
from ennui.evidence.fast_math import exp
from ennui.evidence.records import Totals
from ennui.evidence.signals import KINSHIP, RECENT, TASTE, TOPIC_CELLS, Reader, likeness, viewer_signals
from ennui.policies.auto.selector import caught_up
from ennui.policies.auto.state import Model, Suiting

SCEPTICISM: Final = 5  # deviations; more than reports ask for, so that the testing goes on until they can tell


@inner
def _hoped(model: Model, taste: float, evidence: float) -> float:
    """Against a tag that the viewer has not met."""
    return taste + model.constants.taste_optimism * (1 / math.sqrt(1 + evidence) - 1)


@inner
def _doubt(model: Model, signal: int) -> float:
    """How much of its slope is not sure."""
    return float(SCEPTICISM * math.sqrt(model.slope_variances[signal]))


@inner
def prepare(
    model: Model, totals: Totals, contexts: Table[Contexts], reader: Reader, chance: float, suiting: Suiting
) -> None:
    """Work out the context's lift of each column, with optimism. Its main effects change no order, and are left out."""
    suiting.in_context = len(contexts) > 0 and reader.context[0] != 0
    suiting.is_personal = suiting.in_context or reader.topics > 0 or reader.about[0] != 0
    suiting.own_lift = 1.0
    if not suiting.is_personal:
        return
    # If only kin were ever shown, a wrong guess at kinship would stand for good.
    is_tested = chance < model.constants.sceptical_share and abs(model.slopes[KINSHIP]) < _doubt(model, as_int(KINSHIP))
    suiting.kinship, suiting.taste, taste = model.slopes[KINSHIP] * (not is_tested), 0.0, 0.0
    if reader.topics:
        untested = (1 - caught_up(model, totals)) * _doubt(model, as_int(TASTE))
        suiting.taste = math.copysign(max(abs(model.slopes[TASTE]) - untested, 0.0), model.slopes[TASTE])
        for cell in range(TOPIC_CELLS):
            taste = max(taste, _hoped(model, float(reader.taste[cell]), float(reader.evidence[cell])))
    suiting.best_lift = exp(max(suiting.kinship, 0.0) * (reader.about[0] != 0) + max(suiting.taste, 0.0) * taste)
    if not suiting.in_context:
        return
    table, lifts, variances, unknown = contexts[0], suiting.lifts, suiting.variances, 0.0
    for column in range(COLUMNS):
        lifts[column], variances[column] = 1, 0
    for value in reader.context:
        row = place_of(table.values, as_int(value)) if value else -1
        for column in range(COLUMNS if row >= 0 else 0):
            lifts[column] *= table.weights[row, column]
            variances[column] += 1 / (table.strengths[row] + table.rewarded[row, column])
        unknown += 1 / table.strengths[row] if row >= 0 else 0.0
    optimism, total, count = model.constants.context_optimism, 0.0, 0
    while count < COLUMNS and table.tags[count]:  # a tag with no column has a lift of 1
        lifts[count] *= exp(optimism * (math.sqrt(variances[count]) - math.sqrt(unknown)))
        suiting.own_lift = max(suiting.own_lift, lifts[count] * (table.tags[count] >= OWN_COLUMN))
        total, count = total + lifts[count], count + 1
    suiting.usual_lift = total / max(count, 1)


@inner
def lift_of(model: Model, contexts: Table[Contexts], reader: Reader, suiting: Suiting, item: int, tags: Tags) -> float:
    recent, taste, evidence = viewer_signals(reader, item, tags)
    slopes = model.slopes
    taste = _hoped(model, taste, evidence)
    lift = exp(suiting.kinship * likeness(tags, reader.about) + slopes[RECENT] * recent + suiting.taste * taste)
    for place in range(TAGS if suiting.in_context else 0):
        name = column_name(item, tags, place)
        column = place_of(contexts[0].tags, name) if name else -1
        if column >= 0:
            lift *= suiting.lifts[column]
    return lift
