"""The items that one call has looked at, and the best of them for the request in hand."""

from typing import Annotated, Final

from ennui.compiled import Record, Table, as_int, inner
from ennui.evidence.conditions import CLICKED, POSITION, POSITION_PLACES, REPEAT, REPEAT_PLACES, weight_of
from ennui.evidence.counting import NO_ROW
from ennui.evidence.descriptions import TAGS, Tags
from ennui.evidence.fast_math import exp
from ennui.evidence.records import Totals
from ennui.evidence.signals import PAGE, likeness
from ennui.policies.auto.guests import GOLDEN
from ennui.policies.auto.ranking import Lead
from ennui.policies.auto.selector import priority, promised
from ennui.policies.auto.state import Belief, Model
from ennui.policies.base import CLICKED_EARLIER, Boost, Items, ViewerItem

LAST_RESORT: Final = -1e300  # as a priority: shown only if nothing else is left
STALE_GUESS: Final = 3.0  # other workers' unseen impressions are guessed at up to this many times their number
SECOND_OFFER_SHARE: Final = 0.1
SECOND_OFFER_CLICKS: Final = 40
SECOND_CLICKS_AS_PROOF: Final = 8


class Candidate(Record):
    item: int
    row: int
    value: float  # its priority
    mean: float
    earns: float  # the share of its value, to the request in hand, that is not optimism
    added: float  # the exposure that this call has given it
    promise: float  # if it is untried
    boost: float
    request: int  # the last that it was offered to
    is_led: int  # whether the heap has come to it
    tags: Annotated[Tags, ("<u2", TAGS)]


@inner
def candidate_cell(cells: Items, candidates: Table[Candidate], item: int) -> int:
    """The item's cell in a hash table of places among the candidates."""
    cell = (item * 40503) & (len(cells) - 1)
    while cells[cell] >= 0 and candidates[cells[cell]].item != item:
        cell = (cell + 1) & (len(cells) - 1)
    return cell


@inner
def viewer_cell(cells: Items, viewer_items: Table[ViewerItem], first: int, item: int) -> int:
    """The same among `viewer_items`. Those before `first` are of earlier requests."""
    cell = (item * 40503) & (len(cells) - 1)
    while cells[cell] >= first and viewer_items[cells[cell]].item != item:
        cell = (cell + 1) & (len(cells) - 1)
    return cell


@inner
def boost_of(boosts: Table[Boost], item: int) -> float:
    low, high = as_int(0), len(boosts)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if boosts[middle].item < item else (low, middle)
    return float(boosts[low].factor) if low < len(boosts) and boosts[low].item == item else 1.0


@inner
def set_value(model: Model, beliefs: Table[Belief], candidate: Candidate, chance: float) -> None:
    """With a random guess at what other workers are giving it, so that they do not all back the same long shot."""
    if candidate.row == NO_ROW:
        value = (
            priority(model, model.fresh, candidate.added * exp(candidate.promise))
            if candidate.added
            else model.fresh.index
        )
        candidate.value = promised(model, value, candidate.promise)
    elif candidate.added or model.staleness > 1:
        unseen = STALE_GUESS * model.staleness * ((chance * 65536 + candidate.item * GOLDEN) % 1)
        candidate.value = priority(model, beliefs[candidate.row], candidate.added + unseen)
    else:
        candidate.value = beliefs[candidate.row].priority


@inner
def give(model: Model, beliefs: Table[Belief], candidate: Candidate, position: int, chance: float) -> None:
    candidate.added += weight_of(model.weights[POSITION:], POSITION_PLACES, position)
    set_value(model, beliefs, candidate, chance)


@inner
def scaled(value: float, factor: float) -> float:
    """A greater factor is better, whatever the value's sign."""
    return value + abs(value) * (factor - 1) if abs(value) < -LAST_RESORT else value


@inner
def interest_in(model: Model, totals: Totals, seen: ViewerItem, chance: float) -> float:
    """What a viewer who has met the item has left, or 0 for a last resort. Doubt about repeats is in its favour."""
    interest = weight_of(model.weights[REPEAT:], REPEAT_PLACES, as_int(seen.repeat))
    interest *= 1 + 2 / (model.rewarded[REPEAT + 1] + 25) ** 0.5
    # Whether people click an item twice can be learned only by sometimes offering it again, some time later.
    offers_again = chance < SECOND_OFFER_SHARE and totals.rewards > 10 * SECOND_OFFER_CLICKS
    if seen.clicked > CLICKED_EARLIER * (offers_again and model.expected[CLICKED + 1] < SECOND_OFFER_CLICKS):
        if model.rewarded[CLICKED + 1] < SECOND_CLICKS_AS_PROOF:
            return 0.0
        interest *= model.weights[CLICKED + 1] * (1 + 2 / (model.rewarded[CLICKED + 1] + 25) ** 0.5)
    return min(interest, 1.0)


@inner
def insert(best: Table[Lead], count: int, value: float, candidate: int) -> int:
    """Among the request's best, which are kept in falling order. Returns their new count."""
    if count == len(best) and value <= best[count - 1].value:
        return count
    place = min(count, len(best) - 1)
    while place > 0 and best[place - 1].value < value:
        best[place] = best[place - 1]
        place -= 1
    best[place].value, best[place].place = value, candidate
    return min(count + 1, len(best))


@inner
def vary_topics(model: Model, candidates: Table[Candidate], best: Table[Lead], count: int, columns: int) -> None:
    """Order the first so many of the best anew, with each weighed against the topics of those above it."""
    for column in range(1, min(count, columns)):
        above, leader = candidates[best[column - 1].place].tags, column
        for place in range(column, count):
            alike = likeness(candidates[best[place].place].tags, above)
            best[place].value = scaled(best[place].value, exp(model.slopes[PAGE] * alike))
            leader = place if best[place].value > best[leader].value else leader
        best[leader].value, best[column].value = best[column].value, best[leader].value
        best[leader].place, best[column].place = best[column].place, best[leader].place


@inner
def order_page(candidates: Table[Candidate], best: Table[Lead], count: int) -> None:
    """Optimism wins an item its place on the page, but not a high one: a try costs least at the bottom."""
    for column in range(count):
        place = best[column].place
        insert(best, column, scaled(best[column].value, candidates[place].earns), place)
