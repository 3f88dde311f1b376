"""Once a policy has chosen an item, chooses among its versions. So they share all that is the item's."""

from zlib import crc32

import numpy as np

from ennui.catalogue.index import Index
from ennui.engine.viewer_memory import version_seen, with_version
from ennui.evidence.events import EVENT, IMPRESSION
from ennui.serving.draft import Draft


def choose_versions(draft: Draft, index: Index, rng: np.random.Generator) -> None:
    """A viewer keeps the one that they saw, in any slot. A baseline is what the page has today, so it gets none."""
    for request, route, items in draft.rows:
        viewer = request.viewer
        for item in items:
            names, number = index.versions.get(item, {}), 0
            if names and not route.is_baseline:
                number = version_seen(draft.memories[viewer], item) if viewer else 0
                if number not in names:
                    # By hash, so that two slots of one page, which are decided apart, mostly agree.
                    chance = crc32(viewer + item.to_bytes(4)) / 2**32 if viewer else rng.random()
                    test = draft.replica.headlines.get(item)
                    number = test.choose(list(names), chance) if test else list(names)[int(chance * len(names))]
                if viewer:
                    draft.memories[viewer] = with_version(draft.memories[viewer], item, number)
            draft.versions.append((number, names.get(number)))
    numbers = [number for number, _ in draft.versions]
    draft.events, draft.logged = _marked(draft.events, numbers), _marked(draft.logged, numbers)


def _marked(packed: bytes, numbers: list[int]) -> bytes:
    events = np.frombuffer(bytearray(packed), EVENT)
    events["version"][events["kind"] == IMPRESSION] = numbers
    return events.tobytes()
