"""Writes stored events into viewers' memories before the answer, so that a next request finds them on any worker."""

from collections import defaultdict
from collections.abc import Mapping

from ennui.engine.rules import Rules
from ennui.engine.viewer_memory import capped_among, with_events
from ennui.errors import UnavailableError
from ennui.evidence.events import EVENT
from ennui.serving.draft import Draft
from ennui.store.link import TIMEOUT_SECONDS
from ennui.store.viewers import ViewerStore

OverCap = set[tuple[bytes, int]]  # viewers and items


async def remember_impressions(
    store: ViewerStore, drafts: list[Draft], memories: dict[bytes, bytes], timeout_seconds: float
) -> dict[Draft, OverCap]:
    """Brings `memories` up to date too. Returns what another worker's simultaneous write has put past a cap."""
    over_cap: dict[Draft, OverCap] = defaultdict(set)
    shares: dict[Draft, dict[bytes, tuple[list[int], bytes]]] = {}

    def redo(viewer: bytes, stored: bytes) -> bytes:
        for draft in drafts:
            if viewer not in draft.memories:
                continue
            if draft not in shares:
                shares[draft] = _by_viewer(draft)
            rules, (items, events) = draft.config.rules, shares[draft][viewer]
            if rules.frequency_cap:
                over_cap[draft] -= {(viewer, item) for item in items}
                over_cap[draft] |= {(viewer, item) for item in capped_among(stored, rules, items, draft.now)}
            stored = with_events(stored, rules, events)
        memories[viewer] = stored
        return stored

    changes: dict[bytes, tuple[bytes, bytes]] = {}
    for draft in drafts:
        for viewer, new in draft.memories.items():
            if viewer in changes:  # two slots of one page, each drafted without the other
                old = changes[viewer][0]
                changes[viewer] = (old, redo(viewer, old))
            else:
                changes[viewer] = (memories[viewer], new)
                memories[viewer] = new
    await store.update(changes, redo, timeout_seconds)
    return over_cap


async def remember_feedback(store: ViewerStore, events: Mapping[bytes, list[tuple[Rules, bytes]]]) -> None:
    """Takes each viewer's events, with the rules of the slot of each."""

    def apply(viewer: bytes, stored: bytes) -> bytes:
        for rules, event in events[viewer]:
            stored = with_events(stored, rules, event)
        return stored

    try:
        memories = await store.recall(events, TIMEOUT_SECONDS)
    except UnavailableError:
        return
    updates = {viewer: (old, new) for viewer, old in memories.items() if (new := apply(viewer, old)) != old}
    await store.update(updates, apply, TIMEOUT_SECONDS)


def _by_viewer(draft: Draft) -> dict[bytes, tuple[list[int], bytes]]:
    """Each viewer's items and events."""
    shares: dict[bytes, tuple[list[int], bytes]] = {}
    end = 0
    for request, _, items in draft.rows:
        start, end = end, end + max(len(items), 1) * EVENT.itemsize
        earlier_items, earlier_events = shares.get(request.viewer, ([], b""))
        if request.viewer:
            shares[request.viewer] = earlier_items + items, earlier_events + draft.events[start:end]
    return shares
