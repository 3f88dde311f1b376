"""One worker's copy of a slot's state: the fold of its events up to a position in its log."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from ennui.evidence.events import EVENT, MUTED, REVIVE
from ennui.policies.base import Items, Policy, Snapshot
from ennui.replica.counts import Counts, split

# Slicing the bytes is much quicker than NumPy for a few events.
_KINDS, _FLAGS = slice(0, None, EVENT.itemsize), slice(1, None, EVENT.itemsize)


class Replica:
    def __init__(self, log_position: bytes, offset: int) -> None:
        self.log_position = log_position
        self.offset = offset
        self.counts = Counts()
        self._builders: Mapping[int, Callable[[], Policy]] = {}
        self._policies: dict[int, Policy] = {}
        self._shown = np.zeros(0, np.bool_)

    def configure(self, builders: Mapping[int, Callable[[], Policy]], variant_counts: Mapping[int, int]) -> None:
        """Name the slot's learners and experiments. What others learned is dropped."""
        self._builders = builders
        self._policies = {learner: policy for learner, policy in self._policies.items() if learner in builders}
        self.counts.configure(builders, variant_counts)

    def policy(self, learner: int) -> Policy:
        policy = self._policies.get(learner)
        if policy is None:
            policy = self._policies[learner] = self._builders[learner]()
        return policy

    def has_shown(self, item: int) -> bool:
        return item < len(self._shown) and self._shown.item(item)

    def count_shown(self, items: Items) -> int:
        return int(np.count_nonzero(self._shown[items[items < len(self._shown)]]))

    def apply(self, log_position: bytes, offset: int, packed: bytes) -> None:
        """Take in the events that end at `offset`, less any that this copy has already had."""
        if offset <= self.offset:
            return
        packed = packed[(self.offset - offset) * EVENT.itemsize :]
        self.log_position, self.offset = log_position, offset
        self.counts.observe(packed)
        events = np.frombuffer(bytearray(packed), EVENT)
        self._mark_shown(events["item"][events["kind"] < REVIVE] if max(packed[_KINDS]) >= REVIVE else events["item"])
        if max(packed[_FLAGS]) >= MUTED:
            events = events[events["flags"] & MUTED == 0]
        for learner, own in split(events, "learner"):
            if learner in self._builders:
                for retirement in self.policy(learner).observe(own):
                    self.counts.note(learner, retirement)

    def forget(self, removed_among: Callable[[Items], Items]) -> int:
        """Drop the histories of deleted items, and say how many there were."""
        self.counts.catch_up()
        forgotten = 0
        for learner, histories in self.counts.histories.items():
            if len(removed := removed_among(histories.rows["item"])):
                histories.forget(removed)
                self.policy(learner).forget(removed)
                forgotten += len(removed)
        return forgotten

    def snapshot(self) -> Snapshot:
        counts = self.counts
        counts.catch_up()
        parts: dict[str, Snapshot] = {
            "slot/0": {
                "traffic": counts.traffic.rings.copy(),
                "latest": counts.latest,
                "retirements": counts.retirements,
                "retirement_count": np.array(counts.retirement_count),
            },
            "crowds/0": counts.crowds.snapshot(),
        }
        parts |= {f"policy/{learner}": policy.snapshot() for learner, policy in self._policies.items()}
        parts |= {f"histories/{learner}": histories.snapshot() for learner, histories in counts.histories.items()}
        parts |= {f"tally/{experiment}": tally.snapshot() for experiment, tally in counts.tallies.items()}
        return {f"{owner}/{name}": array for owner, part in parts.items() for name, array in part.items()}

    def restore(self, snapshot: Snapshot) -> None:
        parts: defaultdict[tuple[str, int], Snapshot] = defaultdict(dict)
        for path, array in snapshot.items():
            kind, number, name = path.split("/", 2)
            parts[kind, int(number)][name] = array
        counts = self.counts
        for (kind, owner), part in parts.items():
            if kind == "slot":
                counts.traffic.rings[:] = part["traffic"]
                counts.latest, counts.retirements = part["latest"], part["retirements"]
                counts.retirement_count = int(part["retirement_count"])
            elif kind == "crowds":
                counts.crowds.restore(part)
            elif kind == "tally" and counts.runs(owner):
                counts.tally(owner).restore(part)
            elif kind == "policy" and owner in self._builders:
                self.policy(owner).restore(part)
            elif kind == "histories" and owner in self._builders:
                counts.histories[owner].restore(part)
                self._mark_shown(counts.histories[owner].rows["item"])

    def _mark_shown(self, items: Items) -> None:
        try:
            self._shown.put(items, True)
        except IndexError:
            earlier = np.flatnonzero(self._shown)
            self._shown = np.zeros(2 * items.max() + 1, np.bool_)  # untouched pages cost nothing
            self._shown[earlier] = self._shown[items] = True
