"""An experiment's counts, in memory that does not grow with traffic."""

from dataclasses import dataclass, fields
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.evidence.events import CROWD, EVENT, IMPRESSION, REWARD, UNCONFIRMED, VIEW, Events, opens_request
from ennui.policies.base import Snapshot

BUCKET_BITS: Final = 10
SAMPLED_VIEWERS: Final = 32_768
_BACKLOG_BYTES: Final = 4096 * EVENT.itemsize


@dataclass
class Counts:
    """A viewer's events all fall in one bucket, so buckets are independent however often viewers return."""

    requests: NDArray[np.int64]  # [variant, bucket], empty and unseen answers too
    served: NDArray[np.int64]  # [variant], items, seen or not
    impressions: NDArray[np.int64]  # [variant, bucket]
    reward: NDArray[np.float64]  # [variant, bucket]
    magnitude: NDArray[np.float64]  # [variant], the sum of |reward|
    squares: NDArray[np.float64]  # [variant], the sum of reward²
    negatives: NDArray[np.int64]  # [variant], rewards below 0
    anonymous_requests: NDArray[np.int64]  # [variant]
    sample: NDArray[np.uint64]  # the lowest distinct (viewer hash << 8 | variant): all viewers, then a fair sample

    @property
    def sampled_viewers(self) -> NDArray[np.int64]:
        return np.bincount((self.sample & np.uint64(0xFF)).astype(np.intp), minlength=len(self.impressions))


class Tally:
    def __init__(self, variants: int) -> None:
        shape = (variants, 1 << BUCKET_BITS)
        self._counts = Counts(
            requests=np.zeros(shape, np.int64),
            served=np.zeros(variants, np.int64),
            impressions=np.zeros(shape, np.int64),
            reward=np.zeros(shape),
            magnitude=np.zeros(variants),
            squares=np.zeros(variants),
            negatives=np.zeros(variants, np.int64),
            anonymous_requests=np.zeros(variants, np.int64),
            sample=np.zeros(0, np.uint64),
        )
        # Events come a few at a time on the serving path, where NumPy's cost per call would dominate.
        self._backlog = bytearray()

    def observe(self, events: Events) -> None:
        """Count this experiment's events. The result does not depend on how they are cut into calls."""
        self._backlog += events.tobytes()
        if len(self._backlog) >= _BACKLOG_BYTES:
            self._catch_up()

    def counts(self) -> Counts:
        self._catch_up()
        return self._counts

    def snapshot(self) -> Snapshot:
        return {name: array.copy() for name, array in vars(self.counts()).items()}

    def restore(self, snapshot: Snapshot) -> None:
        self._backlog = bytearray()
        for field in fields(Counts):
            setattr(self._counts, field.name, snapshot[field.name].copy())

    def _catch_up(self) -> None:
        events, self._backlog = np.frombuffer(self._backlog, EVENT), bytearray()
        counts, kind, variant = self._counts, events["kind"], events["variant"].astype(np.intp)
        anonymous = (events["viewer"] == 0) | (events["flags"] & CROWD != 0)
        scrambled = _scramble(np.where(anonymous, _request(events), events["viewer"]))  # what was randomised
        cell = variant << BUCKET_BITS | (scrambled & np.uint64((1 << BUCKET_BITS) - 1)).astype(np.intp)

        asked, served = opens_request(events), kind == IMPRESSION
        seen = served & (events["flags"] & UNCONFIRMED == 0) | (kind == VIEW)
        np.add.at(counts.requests.reshape(-1), cell[asked], 1)
        np.add.at(counts.served, variant[served], 1)
        np.add.at(counts.impressions.reshape(-1), cell[seen], 1)

        rewarded = np.flatnonzero(kind == REWARD)
        reward = events["reward"][rewarded]
        np.add.at(counts.reward.reshape(-1), cell[rewarded], reward)
        np.add.at(counts.magnitude, variant[rewarded], np.abs(reward))
        np.add.at(counts.squares, variant[rewarded], reward**2)
        np.add.at(counts.negatives, variant[rewarded[reward < 0]], 1)

        np.add.at(counts.anonymous_requests, variant[asked & anonymous], 1)
        self._sample((scrambled & ~np.uint64(0xFF) | variant.astype(np.uint64))[asked & ~anonymous])

    def _sample(self, keys: NDArray[np.uint64]) -> None:
        sample, keys = self._counts.sample, np.sort(keys)
        places = np.searchsorted(sample, keys)
        new = (places == np.searchsorted(sample, keys, "right")) & (places < SAMPLED_VIEWERS)
        new[1:] &= keys[1:] != keys[:-1]
        if new.any():
            self._counts.sample = np.insert(sample, places[new], keys[new])[:SAMPLED_VIEWERS]


def _request(events: Events) -> NDArray[np.uint64]:
    """The same for all events of one request, whose impressions have consecutive steps."""
    first_step: NDArray[np.uint64] = (events["step"] - events["position"]).view(np.uint64)
    return _scramble(events["served_at"].view(np.uint64)) + first_step


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """MurmurHash3's finaliser."""
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        bits = (bits ^ bits >> np.uint64(33)) * np.uint64(multiplier)
    return bits ^ bits >> np.uint64(33)
