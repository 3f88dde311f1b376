"""Adds stored batches to viewers' memories, before the answer, so that a next request finds them on any worker."""

from collections import defaultdict

from ennui.serving import viewer_memory
from ennui.serving.draft import Draft
from ennui.store.viewers import ViewerStore

OverCap = set[tuple[bytes, int]]  # viewers and items


async def remember(
    store: ViewerStore, drafts: list[Draft], memories: dict[bytes, bytes], timeout_seconds: float
) -> dict[Draft, OverCap]:
    """Brings `memories` up to date too. Returns what another worker's simultaneous write has put past a cap."""
    over_cap: dict[Draft, OverCap] = defaultdict(set)

    def redo(viewer: bytes, stored: bytes) -> bytes:
        for draft in drafts:
            if viewer in draft.memories:
                stored = _add(draft, viewer, stored, over_cap[draft])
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


def _add(draft: Draft, viewer: bytes, stored: bytes, over_cap: OverCap) -> bytes:
    settings = draft.config.settings
    for row in draft.rows:
        if row.request.viewer != viewer or not row.items:
            continue
        stored = viewer_memory.note_answer(stored, draft.slot.number)
        for item in row.items:
            over_cap.discard((viewer, item))
            stored, served, _, _ = viewer_memory.note(
                stored, draft.slot.number, item, draft.now, served=1, seen=not settings.confirm_views
            )
            if settings.frequency_cap and served >= settings.frequency_cap:
                over_cap.add((viewer, item))
    return stored
