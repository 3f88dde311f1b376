"""The tokens of a draft's impressions."""

from ennui.catalogue.index import Index
from ennui.evidence.events import IMPRESSION, unpack_events
from ennui.serving.draft import Draft
from ennui.serving.tokens import Keyring, id_mark, link_mark


def sign(draft: Draft, keyring: Keyring, index: Index) -> None:
    """Before the round trip, during which an item may get a link that these tokens must not vouch for."""
    slot, wait, rows, tokens = draft.slot, draft.config.settings.wait, iter(draft.rows), draft.tokens
    marks: dict[int, tuple[int, bytes]] = {}
    serial = slot.next_serial
    for kind, flags, position, repeat, item, at, _, _, step, _, learner, experiment, variant in unpack_events(
        draft.events
    ):
        if not position:
            viewer = next(rows).request.viewer
        if kind != IMPRESSION:
            continue
        if item not in marks:
            marks[item] = id_mark(index.ids[item]), link_mark(index.links[item])
        of_id, of_link = marks[item]
        token = keyring.sign(
            slot.number, serial, learner, item, experiment, variant, position, repeat, flags, at, wait, step,
            viewer, of_id, of_link,
        )  # fmt: skip
        tokens.append(token)
        serial += 1
    slot.next_serial = serial
