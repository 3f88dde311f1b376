"""The tokens of a draft's impressions."""

from ennui.catalogue.index import Index
from ennui.evidence.events import IMPRESSION, unpack_events
from ennui.serving.draft import Draft
from ennui.serving.tokens import Keyring, id_mark, link_mark

_MARKS_KEPT = 10_000


class Signer:
    def __init__(self) -> None:
        self._marks: dict[int, tuple[int, bytes]] = {}  # of items' ids and links, until the catalogue changes
        self._marked: tuple[Index, int] | None = None

    def sign(self, draft: Draft, keyring: Keyring, index: Index) -> None:
        """Before the round trip, during which an item may get a link that these tokens must not vouch for."""
        if self._marked != (index, index.version) or len(self._marks) > _MARKS_KEPT:
            self._marked, self._marks = (index, index.version), {}
        slot, wait, rows, marks = draft.slot, draft.config.settings.wait, iter(draft.rows), self._marks
        serial = slot.next_serial
        for event in unpack_events(draft.events):
            kind, flags, position, repeat, item, at, _, _, step, _, learner, experiment, variant, signals, handicap = (
                event
            )
            if not position:
                request = next(rows)[0]
            if kind != IMPRESSION:
                continue
            if item not in marks:
                marks[item] = id_mark(index.ids[item]), link_mark(index.links[item])
            of_id, of_link = marks[item]
            version = draft.versions[len(draft.tokens)][0] if draft.versions else 0
            has_tail = draft.has_signals or handicap or version
            tail = keyring.tail(serial, signals, handicap, request.context, version) if has_tail else b""
            token = keyring.sign(
                slot.number, serial, learner, item, experiment, variant, position, repeat, flags, at, wait, step,
                request.viewer, of_id, of_link, tail=tail,
            )  # fmt: skip
            draft.tokens.append(token)
            serial += 1
        slot.next_serial = serial
