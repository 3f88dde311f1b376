"""One worker's copy of a slot's state: the fold of its events up to a position in its log."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ennui.evidence.events import EVENT, FORGET, LABEL, REVIVE, Events, forgotten
from ennui.evidence.tables import Evidence
from ennui.experiments.tally import Design
from ennui.policies.base import Items, Policy, Snapshot
from ennui.replica.counts import Counts, EndedLearners
from ennui.replica.headlines import Headlines
from ennui.replica.segments import Parts, Role, Segment

# Slicing the bytes, or their 32-bit words, is much quicker than NumPy for a few events.
_EVENT_BYTES = EVENT.itemsize
_KINDS = slice(0, None, _EVENT_BYTES)
_VERSIONS = slice(_EVENT_BYTES - 1, None, _EVENT_BYTES)
_ITEMS, _LEARNERS = slice(1, None, _EVENT_BYTES // 4), slice(11, None, _EVENT_BYTES // 4)


class Plan(NamedTuple):
    """What a slot's settings ask its replicas to keep."""

    roles: Mapping[int, Mapping[int, Role]]  # by the evidence's number, then the learner's
    evidence_number: Callable[[int], int]  # of any learner, present or past; 0 if its evidence is no longer kept
    designs: Mapping[int, Design]  # by experiment
    ended: EndedLearners = EndedLearners()
    goal: int = 0


class Replica:
    def __init__(self, log_position: bytes, offset: int, plan: Plan) -> None:
        self.log_position = log_position
        self.offset = offset
        self.counts = Counts()
        self.headlines = Headlines()
        self._segments: dict[int, Segment] = {}  # by the evidence's number
        self._shown: set[int] = set()
        self.configure(plan)

    def configure(self, plan: Plan) -> None:
        """What the plan no longer names is dropped."""
        self._plan, held = plan, self._segments
        self._segments = {number: segment for number, segment in held.items() if number in plan.roles}
        for number, segment in self._segments.items():
            segment.configure(plan.roles[number])
        if len(held) > len(self._segments):
            self._shown = set(self.shown_items().tolist())
        learners = [learner for roles in plan.roles.values() for learner in roles]
        self.counts.configure(learners, plan.designs, plan.ended)

    def policy(self, learner: int) -> Policy:
        return self._segment(self._plan.evidence_number(learner)).policy(learner)

    def evidence_of(self, learner: int) -> Evidence:
        """A variant's own copy, or else the slot's."""
        return self._segment(self._plan.evidence_number(learner)).evidence_of(learner)

    def slot_evidence(self, learner: int) -> Evidence:
        """All that the slot has seen in this learner's segment."""
        return self._segment(self._plan.evidence_number(learner)).evidence

    def has_shown(self, item: int) -> bool:
        return item in self._shown

    def count_shown(self, items: Items) -> int:
        return int(np.count_nonzero(np.isin(items, self.shown_items())))

    def shown_items(self) -> Items:
        """Once for each segment that has shown them."""
        items = (segment.evidence.histories["item"] for segment in self._segments.values())
        return np.concatenate([np.zeros(0, np.int32), *items])

    def apply(self, log_position: bytes, offset: int, packed: bytes) -> None:
        """Take in the events that end at `offset`, less any that this copy has already had."""
        if offset <= self.offset:
            return
        packed = packed[(self.offset - offset) * _EVENT_BYTES :]
        self.log_position, self.offset = log_position, offset
        events, words = np.frombuffer(bytearray(packed), EVENT), memoryview(packed).cast("I")
        kind = max(packed[_KINDS])
        self._shown.update(words[_ITEMS] if kind < REVIVE else events["item"][events["kind"] < REVIVE].tolist())
        if kind >= LABEL:
            events = events.compress(events["kind"] < LABEL)
            packed = events.tobytes()
        if FORGET not in packed[_KINDS]:
            if packed:
                self._observe(events, packed, memoryview(packed).cast("I")[_LEARNERS].tolist())
            return
        # Items that were logged together are forgotten together, however a worker's reads cut the log.
        batch = np.where(events["kind"] == FORGET, events["at"], -1.0)
        for start, stop in pairwise(np.flatnonzero(np.diff(batch, prepend=np.nan, append=np.nan))):
            if batch[start] < 0:
                run = events[start:stop]
                self._observe(run, run.tobytes(), run["learner"].tolist())
            else:
                self._forget(forgotten(events[start:stop]))

    def snapshot(self) -> Snapshot:
        with self.held() as copy:
            return copy()

    @contextmanager
    def held(self) -> Iterator[Callable[[], Snapshot]]:
        """Gives a function that copies the state as it is now, and may run on a thread.

        Events are still taken in meanwhile, but reach the evidence and its learners only at the end.
        """
        counts = self.counts
        counts.catch_up()
        parts: Parts = {("slot", 0): counts.snapshot(), ("crowds", 0): counts.crowds.snapshot()}
        parts |= {("tally", experiment): tally.snapshot() for experiment, tally in counts.tallies.items()}
        parts["headlines", 0] = {"tests": self.headlines.snapshot()}
        with ExitStack() as stack:
            copies = [stack.enter_context(segment.held(number)) for number, segment in self._segments.items()]
            yield lambda: {
                f"{kind}/{number}/{name}": array
                for each in (parts, *(copy() for copy in copies))
                for (kind, number), part in each.items()
                for name, array in part.items()
            }

    def restore(self, snapshot: Snapshot) -> None:
        """Into a replica that has seen nothing."""
        parts: Parts = defaultdict(dict)
        for path, array in snapshot.items():
            kind, number, name = path.split("/", 2)
            parts[kind, int(number)][name] = array
        counts = self.counts
        for (kind, owner), part in parts.items():
            if kind == "slot":
                counts.restore(part)
            elif kind == "headlines":
                self.headlines.restore(part["tests"])
            elif kind == "crowds":
                counts.crowds.restore(part)
            elif kind == "tally" and counts.runs(owner):
                counts.tally(owner).restore(part)
        self.configure(self._plan)  # the snapshot may hold retirements by learners that have ended since
        for (kind, owner), part in parts.items():
            if kind == "evidence" and owner in self._plan.roles:
                self._segment(owner).restore(part, parts)
        self._shown = set(self.shown_items().tolist())

    def _segment(self, number: int) -> Segment:
        segment = self._segments.get(number)
        if segment is None:
            roles = self._plan.roles[number]
            segment = self._segments[number] = Segment(self.counts.note)
            segment.configure(roles)
        return segment

    def _observe(self, events: Events, packed: bytes, learners: list[int]) -> None:
        self.counts.observe(packed)
        if any(packed[_VERSIONS]):
            self.headlines.observe(events, self._plan.goal)
        number_of = self._plan.evidence_number
        if learners.count(learners[0]) == len(learners):
            if number := number_of(learners[0]):
                self._segment(number).observe(events)
            return
        of_learner = {learner: number_of(learner) for learner in set(learners)}
        numbers = [of_learner[learner] for learner in learners]
        for number in set(numbers) - {0}:
            is_alone = numbers.count(number) == len(numbers)
            self._segment(number).observe(events if is_alone else events[np.equal(numbers, number)])

    def _forget(self, items: Items) -> None:
        for segment in self._segments.values():
            segment.forget(items)
        self._shown.difference_update(items.tolist())
        for item in self.headlines.keys() & items.tolist():
            del self.headlines[item]
