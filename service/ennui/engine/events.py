"""The events that choices and feedback make."""

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import entry, strict_inner
from ennui.engine.rules import NO_MEMORY, SOURCE, Records
from ennui.engine.viewer_memory import note
from ennui.evidence.events import EMPTY_ANSWER, EVENT, IMPRESSION, MUTED, REWARD, UNCONFIRMED, VIEW, Events
from ennui.policies.base import NO_ITEM, Items

_EVENT_BYTES = EVENT.itemsize


@entry(SOURCE, allocates=False)
def write_answers(
    rules: Records,
    entries: Records,
    sizes: NDArray[np.int32],
    requesters: Records,
    items: Items,
    flags: NDArray[np.uint8],
    now: float,
    step: int,
    learner: int,
    experiment: int,
    variant: int,
    events: Events,
) -> int:
    """Write each request's impressions, or its empty answer, and add them to its viewer's memory. Returns how many."""
    count, width = 0, items.shape[1]
    for request in range(len(requesters)):
        requester, served = requesters[request], 0
        while served < width and items[request, served] != NO_ITEM:
            served += 1
        for position in range(max(served, 1)):
            event, row = events[count], requester["memory"]
            event["kind"], event["flags"] = EMPTY_ANSWER, rules[0]["flags"] | requester["flags"]
            event["position"], event["step"], event["viewer"] = position, step + count, requester["viewer"]
            event["at"] = event["served_at"] = now
            event["repeat"] = event["item"] = event["reward"] = event["learner"] = 0
            event["signals"] = event["handicap"] = 0
            event["experiment"], event["variant"] = experiment, variant
            count += 1
            if served:
                event["kind"], event["item"], event["learner"] = IMPRESSION, items[request, position], learner
                event["flags"] |= flags[request, position]
                if row != NO_MEMORY:
                    sizes[row] = note(rules[0], entries[row], sizes[row], event)
    return count


@strict_inner
def write_feedback(sent: np.void, may_imply_view: bool, events: Events, count: int) -> int:
    """Append the events of one piece of feedback, and return the new count.

    `sent` is the impression's event, with the feedback's `kind`, `at` and `reward`.
    """
    is_unconfirmed = sent["flags"] & UNCONFIRMED != 0
    if sent["kind"] == VIEW or (is_unconfirmed and may_imply_view):
        events[count] = sent
        events[count]["kind"], events[count]["reward"] = VIEW, 0
        if not is_unconfirmed:  # it counted as seen when it was served
            events[count]["flags"] |= MUTED
        count += 1
    if sent["kind"] == REWARD:
        events[count] = sent
        count += 1
    return count


def feedback_events(sent: list[bytes]) -> list[bytes]:
    """`write_feedback` for packed events. The caller must drop a view that it has had before."""
    for each in sent:
        if each[0] != REWARD or each[1] & UNCONFIRMED:
            break
    else:  # plain clicks are their own events, and a lone one should not pay for arrays
        return sent
    events = np.zeros(2 * len(sent), EVENT)
    count, packed = _write_all_feedback(np.frombuffer(bytearray().join(sent), EVENT), events), events.tobytes()
    return [packed[start : start + _EVENT_BYTES] for start in range(0, count * _EVENT_BYTES, _EVENT_BYTES)]


@entry(SOURCE, allocates=False)
def _write_all_feedback(sent: Events, events: Events) -> int:
    count = 0
    for index in range(len(sent)):
        count = write_feedback(sent[index], True, events, count)
    return count
