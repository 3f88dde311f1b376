"""The slot's table of context values against tags: the rewards that came, and those that were to be expected.

What is expected of an impression is its item's recent rate, times the effects of its context's other values. So the
table keeps a running estimate of them all:

    lift = Π over the context's values  main(value) × Π over the item's tags  weight(value, tag)

The weights of one key have a gamma prior whose spread is learned, so a key that means nothing shrinks to nothing.
Rows and columns go to the commonest values and tags. An item with no tags stands for itself.
"""

import math
from typing import Annotated, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Record, Singles, as_bool, as_int, inner
from ennui.evidence.descriptions import TAGS, Tags
from ennui.evidence.events import CONTEXT, Event
from ennui.evidence.records import History
from ennui.evidence.signals import CONTEXT_KEYS

# A value is named by 32 bits that are not all 0: the top ones are a hash of its key.
KEY_SHIFT: Final = 20
VALUES_AN_EVENT: Final = 4
ROWS, COLUMNS = 128, 64
OWN_COLUMN: Final = 1 << 16  # plus an item's number
ADMISSION: Final = 16  # once all rows or columns are taken, one stranger in so many replaces the least used
FADE: Final = 0.995  # at each fit. Early forecasts knew less, and audiences change
RECENT_REWARDS: Final = 60  # that an item's rate is taken over
# What the priors of an item's rate and of a main effect are worth. A tag's weight that is mistaken for a main effect
# keeps other tags from being tried with that value, while the opposite mistake soon mends itself.
ITEM_CLICKS, MAIN_CLICKS = 4.0, 15.0
GUESSED_SPREAD, GUESSED_CELLS = 0.33, 0.8
LEAST_SPREAD, MOST_SPREAD = 0.03, 1.0

Names: TypeAlias = NDArray[np.uint32]
Steps: TypeAlias = NDArray[np.int64]
Cells: TypeAlias = Annotated[Singles, ("<f4", (ROWS, COLUMNS))]


class Contexts(Record):
    current: Annotated[Names, ("<u4", CONTEXT_KEYS)]  # what the latest CONTEXT events said
    current_rows: Annotated[Steps, ("<i8", CONTEXT_KEYS)]  # or -1
    current_columns: Annotated[Steps, ("<i8", TAGS)]
    values: Annotated[Names, ("<u4", ROWS)]
    value_since: Annotated[Steps, ("<i8", ROWS)]
    value_use: Annotated[Singles, ("<f4", ROWS)]
    tags: Annotated[Names, ("<u4", COLUMNS)]
    tag_since: Annotated[Steps, ("<i8", COLUMNS)]
    tag_use: Annotated[Singles, ("<f4", COLUMNS)]
    rewarded: Cells
    expected: Cells  # had the value's main effect and this cell's weight been 1
    typical_rewards: float  # these two count an item for less as its own rate becomes known
    typical_exposure: float
    rewards: int
    next_fit: int
    # The estimate.
    mains: Annotated[Singles, ("<f4", ROWS)]
    strengths: Annotated[Singles, ("<f4", ROWS)]  # the clicks that the prior of its weights is worth
    weights: Cells
    levels: Annotated[Singles, ("<f4", COLUMNS)]  # scratch space for one key
    precisions: Annotated[Singles, ("<f4", COLUMNS)]


@inner
def place_of(names: Names, name: int) -> int:
    """The first, or -1. With no early exit it compiles to vector instructions."""
    found, wanted = np.int32(len(names)), np.uint32(name)
    for place in range(len(names)):
        found = min(found, np.int32(place if names[place] == wanted else len(names)))
    return as_int(found if found < len(names) else -1)


@inner
def column_name(item: int, tags: Tags, place: int) -> int:
    """0 past the item's last."""
    return OWN_COLUMN + item if place == 0 and tags[0] == 0 else as_int(tags[place])


@inner
def pack_context(values: Names, first: int, event: Event) -> None:
    """`VALUES_AN_EVENT` of them. The rest must follow in the next events."""
    event.kind, event.position = CONTEXT, first
    event.step = as_int(values[first]) | as_int(values[first + 1]) << 32
    event.viewer, event.reward = values[first + 2], values[first + 3]


@inner
def note_context(contexts: Contexts, event: Event) -> None:
    first, current = event.position % CONTEXT_KEYS // VALUES_AN_EVENT * VALUES_AN_EVENT, contexts.current
    current[first], current[first + 1] = event.step & 0xFFFFFFFF, event.step >> 32 & 0xFFFFFFFF
    current[first + 2], current[first + 3] = event.viewer, int(event.reward)
    for key in range(first, CONTEXT_KEYS):
        current[key] *= key < first + VALUES_AN_EVENT
        contexts.current_rows[key] = place_of(contexts.values, as_int(current[key])) if current[key] else -1


@inner
def _admit(names: Names, since: Steps, use: Singles, name: int, step: int) -> int:
    """The place that a stranger takes, or -1."""
    place = place_of(names, as_int(0))
    if place < 0 and (step * 2654435761 + name >> 12) % ADMISSION == 0:
        place = 0
        for other in range(len(names)):
            if (use[other], since[other]) < (use[place], since[place]):
                place = other
    if place >= 0:
        names[place], since[place], use[place] = name, step, 0
    return place


@inner
def _clear(contexts: Contexts, row: int, column: int) -> None:
    contexts.rewarded[row, column], contexts.expected[row, column], contexts.weights[row, column] = 0, 0, 1


@inner
def _use_rows(contexts: Contexts, step: int) -> None:
    for key in range(CONTEXT_KEYS):
        row, value = contexts.current_rows[key], as_int(contexts.current[key])
        if value and (row < 0 or contexts.values[row] != value):
            row = contexts.current_rows[key] = _admit(
                contexts.values, contexts.value_since, contexts.value_use, value, step
            )
            if row >= 0:
                contexts.mains[row], contexts.strengths[row] = 1, _strength_of(contexts, value >> KEY_SHIFT, row)
                for column in range(COLUMNS):
                    _clear(contexts, row, column)
        if row >= 0:
            contexts.value_use[row] += 1


@inner
def _strength_of(contexts: Contexts, key: int, stranger: int) -> float:
    for row in range(ROWS):
        if contexts.values[row] and contexts.values[row] >> KEY_SHIFT == key and row != stranger:
            return float(contexts.strengths[row])
    return 1 / GUESSED_SPREAD**2


@inner
def _find_columns(contexts: Contexts, history: History, event: Event, admits: bool) -> int:
    """Into `current_columns`: those that were there when the impression was served. Returns how many."""
    count = 0
    for place in range(TAGS if event.served_at > history.first_at else 0):  # before that it had no description
        name = column_name(as_int(history.item), history.description.tags, place)
        if name == 0:
            break
        column = place_of(contexts.tags, name)
        if column < 0 and admits:
            column = _admit(contexts.tags, contexts.tag_since, contexts.tag_use, name, event.step)
            for row in range(ROWS if column >= 0 else 0):
                _clear(contexts, row, column)
        if column >= 0 and contexts.tag_since[column] <= event.step:
            contexts.tag_use[column] += admits
            contexts.current_columns[count], count = column, count + 1
    return count


@inner
def _own_doubt(contexts: Contexts, history: History) -> tuple[float, float]:
    """A typical item's rate, and the share of this item's that is still taken from it."""
    typical = (contexts.typical_rewards + 1) / (contexts.typical_exposure + 50)
    return typical, ITEM_CLICKS / (ITEM_CLICKS + typical * history.recent_exposure)


@inner
def add_impression(contexts: Contexts, history: History, event: Event, worth: float) -> float:
    """One that was seen in the current context. Returns its lift."""
    _use_rows(contexts, event.step)
    columns, lift = _find_columns(contexts, history, event, as_bool(True)), 1.0
    for row in contexts.current_rows:
        if row >= 0:
            lift *= contexts.mains[row]
            for place in range(columns):
                lift *= contexts.weights[row, contexts.current_columns[place]]
    typical, doubt = _own_doubt(contexts, history)
    expected = worth * lift * typical * doubt * (1 + history.recent_rewards / ITEM_CLICKS)
    for row in contexts.current_rows:
        for place in range(columns if row >= 0 and contexts.value_since[row] <= event.step else 0):
            column = contexts.current_columns[place]
            contexts.expected[row, column] += expected / (contexts.mains[row] * contexts.weights[row, column])
    contexts.typical_exposure += doubt * worth * lift
    history.recent_exposure += worth * lift
    return lift


@inner
def add_reward(contexts: Contexts, history: History, event: Event) -> None:
    columns = _find_columns(contexts, history, event, as_bool(False))
    for row in contexts.current_rows:
        for place in range(columns if row >= 0 and contexts.value_since[row] <= event.step else 0):
            contexts.rewarded[row, contexts.current_columns[place]] += 1
    contexts.typical_rewards += _own_doubt(contexts, history)[1]
    history.recent_rewards += 1
    if history.recent_rewards > RECENT_REWARDS:
        history.recent_exposure *= RECENT_REWARDS / history.recent_rewards
        history.recent_rewards = RECENT_REWARDS
    contexts.rewards += 1
    if contexts.rewards >= contexts.next_fit:
        contexts.next_fit = contexts.rewards + min(20 + contexts.rewards // 50, 2000)
        _fit(contexts)


@inner
def _fit(contexts: Contexts) -> None:
    rows, columns = (
        place_of(contexts.values, as_int(0)) % (ROWS + 1),
        place_of(contexts.tags, as_int(0)) % (COLUMNS + 1),
    )
    for row in range(rows):
        key, is_first = as_int(contexts.values[row] >> KEY_SHIFT), True
        for earlier in range(row):
            is_first &= contexts.values[earlier] >> KEY_SHIFT != key
        if is_first:
            fit_key(contexts, key, rows, columns, float(contexts.strengths[row]))
        contexts.value_use[row] *= FADE
    for column in range(columns):
        contexts.tag_use[column] *= FADE
        for row in range(rows):
            contexts.rewarded[row, column] *= FADE
            contexts.expected[row, column] *= FADE


@inner
def _fit_levels(contexts: Contexts, key: int, rows: int, columns: int, strength: float) -> None:
    """What all of a key's values share in each column is the forecasts' error, such as rewards still to come."""
    rewarded = expected = 1.0
    for row in range(rows):
        for column in range(columns if contexts.values[row] >> KEY_SHIFT == key else 0):
            rewarded += contexts.rewarded[row, column]
            expected += contexts.expected[row, column] * contexts.mains[row]
    for column in range(columns):
        level = rewarded / expected
        for _ in range(2):
            clicks, precision = 1.0, level * expected / rewarded
            for row in range(rows):
                if contexts.values[row] >> KEY_SHIFT == key:
                    mean = contexts.expected[row, column] * contexts.mains[row] * level
                    clicks += contexts.rewarded[row, column] * strength / (strength + mean)
                    precision += mean * strength / (strength + mean)
            level *= clicks / precision
        contexts.levels[column], contexts.precisions[column] = level, precision


@inner
def _centre_mains(contexts: Contexts, key: int, rows: int) -> float:
    """Nothing else fixes their common scale. Returns the clicks that their prior is worth: fewer if they differ."""
    total = use = 1e-9
    for row in range(rows):
        if contexts.values[row] >> KEY_SHIFT == key:
            total, use = total + contexts.value_use[row] * contexts.mains[row], use + contexts.value_use[row]
    squares, values = 1 / MAIN_CLICKS, 1.0
    for row in range(rows):
        if contexts.values[row] >> KEY_SHIFT == key:
            contexts.mains[row] *= use / total
            squares, values = squares + math.log(contexts.mains[row]) ** 2, values + 1
    return min(max(values / squares, 1.0), MAIN_CLICKS)


@inner
def fit_key(contexts: Contexts, key: int, rows: int, columns: int, strength: float) -> None:
    """One step for the main effects and the spread. A cell counts for little once its own weight would absorb it."""
    main_clicks = _centre_mains(contexts, key, rows)
    _fit_levels(contexts, key, rows, columns, strength)
    # The guess moves most of the way to the last estimate, or it would keep a meaningless key from shrinking.
    excess, cells = GUESSED_CELLS * GUESSED_SPREAD**0.3 / strength**0.85, GUESSED_CELLS
    for row in range(rows):
        if contexts.values[row] >> KEY_SHIFT != key:
            continue
        clicks, precision = main_clicks, main_clicks * contexts.mains[row]
        for column in range(columns):
            mean = contexts.expected[row, column] * contexts.mains[row] * contexts.levels[column]
            clicks += contexts.rewarded[row, column] * strength / (strength + mean)
            precision += mean * strength / (strength + mean)
        contexts.mains[row] *= clicks / precision
        for column in range(columns):
            mean = contexts.expected[row, column] * contexts.mains[row] * contexts.levels[column] + 1e-9
            rewarded, own = contexts.rewarded[row, column], mean * strength / (strength + mean)
            contexts.weights[row, column] = (strength + rewarded) / (strength + mean)
            free = max(1 - own / contexts.precisions[column], 0.0) * max(1 - own / clicks, 0.0)
            excess += ((rewarded - mean) ** 2 - free * (rewarded + mean) / 2) / (strength + mean) ** 2
            cells += free * (mean / (strength + mean)) ** 2
    spread = min(max(math.sqrt(max(excess, 0.0) / cells), LEAST_SPREAD), MOST_SPREAD)
    for row in range(rows):
        if contexts.values[row] >> KEY_SHIFT == key:
            contexts.strengths[row] = math.sqrt(strength) / spread
