"""One slot's decided batch, which counts only if the slot's log takes it."""

from time import monotonic
from typing import TypeAlias

from ennui.contract.public import Decision
from ennui.replica.state import Replica
from ennui.serving.pending import PendingRequest
from ennui.serving.slot import Slot
from ennui.serving.slot_config import LearnerRoute
from ennui.store.scripts import Call

# How old a view may be, where the policy does not need every event.
_STALE_EVENTS = 20_000
_STALE_SECONDS = 0.5


Row: TypeAlias = tuple[PendingRequest, LearnerRoute, list[int]]  # with the items chosen


class Draft:
    def __init__(self, slot: Slot, replica: Replica) -> None:
        self.slot, self.replica, self.config = slot, replica, slot.config
        self.log_position = replica.log_position
        self.now = slot.clock.now()
        self.rows: list[Row] = []
        self.events = b""  # in the order of the rows: an impression for each item, or an empty answer
        self.logged = b""  # the same, among their contexts and items' descriptions
        self.has_signals = False  # whether any event could have `signals` or a context, whether or not it does
        self.items: list[int] = []  # these three have an element for each impression
        self.decisions: list[Decision] = []
        self.tokens: list[bytes] = []
        self.versions: list[tuple[int, str | None]] = []  # so has this, of numbers and names, if any item has versions
        self.memories: dict[bytes, bytes] = {}  # as they will be if this batch is stored
        self.postponed: list[PendingRequest] = []  # they can be decided only after it
        self.exact = False

    @property
    def requests(self) -> list[PendingRequest]:
        return [request for request, _, _ in self.rows]

    def call(self, timeout_seconds: float, *, just_synced: bool) -> Call:
        """A view fetched after these requests arrived is good even for an exact policy, until another batch lands."""
        must_be_current = not just_synced and (self.exact or monotonic() - self.slot.synced_at > _STALE_SECONDS)
        return self.slot.log.append_call(
            self.log_position,
            self.logged,
            impressions=len(self.items),
            version=self.config.version,
            most_unseen=0 if must_be_current else _STALE_EVENTS,
            needs_last_batch=self.exact,
            deadline=self.slot.clock.now() + timeout_seconds,
        )
