"""Evidence from format 1's histories, which were each learner's own, and from what its `auto` kept in private.

The totals are exact. Format 1's buckets had only a start, a size and a reward, so their other fields are estimates.
Layouts are spelled out, so that later changes elsewhere cannot alter this step.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.policies.base import Snapshot

Array: TypeAlias = NDArray[Any]


def _fields(size: int, **offsets: tuple[int, Any]) -> np.dtype[np.void]:
    places, formats = zip(*offsets.values(), strict=True)
    return np.dtype({"names": list(offsets), "offsets": list(places), "formats": list(formats), "itemsize": size})


def _record(integers: str, floats: str, **others: str) -> np.dtype[np.void]:
    return np.dtype(
        list((dict.fromkeys(integers.split(), "i8") | dict.fromkeys(floats.split(), "f8") | others).items())
    )


# Of format 1's `auto`. A factor has a weight and a forecast for each of 64 positions, repeats, or states of clicking.
_FACTOR = _fields(2056, weight=(8, "64f8"), expected=(1032, "64f8"), awaited=(1544, "64f8"))
_AUTO_SLOT = _fields(
    12760,
    sampled=(56, "f8"),
    squares=(64, "f8"),
    signed=(352, "i8"),
    mean_delay=(440, "f8"),
    delays=(448, "133f8"),
    factors=(4896, (_FACTOR, 3)),
    tide_offset=(11080, "f8"),
    tide_waves=(11232, "4f8"),
)
_AUTO_HISTORY = _fields(
    1304, exposure=(0, "f8"), reward=(16, "f8"), new_reward=(24, "f8"), shown=(208, "f8"), phases=(1088, "4f8")
)
_AUTO_RANK = _fields(16, item=(8, "i8"))
_OLD_BUCKETS = 32  # and the size of the smallest

_KNOTS = ([0, 1, 2, 3, 4, 9, 49], [0, 1, 2, 4, 8, 20], [0, 1])  # of position, repeat and clicked
_GUESSED_EXPONENTS = (0.6, 0.4, 1.0)
_CLICKED, _SILENT = 13, 15  # places among a bucket's conditions
_MOST_BUCKETS, _LARGEST_REWARDS, _REMEMBERED_DELAYS = 20, 8, 4096
_TILTS = np.linspace(-8, 8, 161)

_COUNTS = ("impressions", "views", "feedback", "seen")
_HISTORY = _record(" ".join(_COUNTS), "reward first_at last_at", item="i4", buckets="i4", rewarded="31f4")
_BUCKET = _record(
    "first_step last_step served seen", "first_at last_at reward", muted_reward="f4", answered="f4", conditions="31f4"
)
_TOTALS = _record(
    "items first_step step served seen unconfirmed confirmed rewards rewarded_step",
    "first_at now reward squares negative_squares mean_delay steps_per_reward",
    largest="8f8",
    delays="133f4",
)


class _Factor(NamedTuple):
    shares: Array  # of the slot's impressions, at each knot
    weights: Array


class OldSnapshot:
    def __init__(self, arrays: Snapshot, offset: int) -> None:
        self._arrays = arrays
        rows = [array[1:] for path, array in arrays.items() if path.endswith("/rows") and len(array) > 1]
        trails = [array.ravel() for path, array in arrays.items() if path.endswith("/trails")]
        # Only some buckets have a step. The others' lie between those, by time.
        stepped = [each[each["first_step"] > 0] for each in trails]
        began = min((each["first_at"].min() for each in rows), default=0)
        ended = max((each["last_at"].max() for each in rows), default=0)
        times: Array = np.concatenate([[began, ended], *(each["started_at"] for each in stepped)])
        steps: Array = np.concatenate([[0, max(offset - 1, 0)], *(each["first_step"] for each in stepped)])
        self._clock = np.sort(times), np.sort(steps)

    def evidence(self, learners: Sequence[int], reward_range: Sequence[float] | None) -> Snapshot:
        """Of all that these learners served."""
        learners = [each for each in learners if len(self._arrays.get(f"histories/{each}/rows", ())) > 1]
        if not learners:
            return {"totals": np.zeros(1, _TOTALS), "histories": np.zeros(0, _HISTORY), "buckets": np.zeros(0, _BUCKET)}
        slots = [self._arrays.get(f"policy/{learner}/slot") for learner in learners]
        autos = [slot.view(_AUTO_SLOT)[0] for slot in slots if slot is not None]
        auto = max(autos, key=lambda slot: slot["delays"].sum(), default=None)
        factors = self._factors(auto)
        converted = zip(*(self._convert(learner, factors) for learner in learners), strict=True)
        histories, buckets = _fold(*map(np.concatenate, converted))
        totals = self._totals(histories, buckets, auto, reward_range)
        return {"totals": totals, "histories": histories, "buckets": buckets}

    def _factors(self, auto: Any) -> list[_Factor]:
        """As `auto` measured them, or else the latest impressions' positions and the usual guesses."""
        factors = []
        for index, (knots, exponent) in enumerate(zip(_KNOTS, _GUESSED_EXPONENTS, strict=True)):
            counts = (
                np.bincount(self._arrays["slot/0/latest"][:, 1] * (index == 0), minlength=64) + 1e-9 * np.eye(64)[0]
            )
            weights = np.arange(1.0, 65) ** -exponent
            if auto is not None:
                old = auto["factors"][index]
                forecast, weights = np.maximum(old["expected"] + old["awaited"], 0), old["weight"]
                counts = forecast if forecast.any() else counts
            places = np.interp(np.log1p(range(64)), np.log1p(knots), range(len(knots)))
            shares = np.maximum(1 - np.abs(places - np.arange(len(knots))[:, None]), 0) @ counts
            factors.append(_Factor(shares / shares.sum(), weights[knots]))
        return factors

    def _convert(self, learner: int, factors: list[_Factor]) -> tuple[Array, Array]:
        """One learner's histories, and their buckets in the same order."""
        rows, trails = self._arrays[f"histories/{learner}/rows"][1:], self._arrays[f"histories/{learner}/trails"]
        histories = np.zeros(len(rows), _HISTORY)
        for name in ("item", *_COUNTS, "reward", "first_at", "last_at"):
            histories[name] = rows[name]
        widths = _OLD_BUCKETS << np.ceil(np.log2(np.maximum(rows["seen"] / _OLD_BUCKETS**2, 1))).astype(np.int64)
        histories["buckets"] = counts = np.maximum(-(-rows["seen"] // widths), 1)
        owner, place = _owners(counts)
        row, width, old = rows[owner], widths[owner], trails[rows["trail"][owner], place]
        buckets = np.zeros(len(owner), _BUCKET)
        buckets["first_at"] = np.where(row["trail"], old["started_at"], row["first_at"])
        ends = np.where(place == counts[owner] - 1, row["last_at"], np.roll(buckets["first_at"], -1))
        buckets["last_at"] = np.maximum(ends, buckets["first_at"])
        guessed = np.interp(buckets["first_at"], *self._clock)
        guessed = np.where(row["trail"], np.minimum(guessed, trails["first_step"][row["trail"], 1]), guessed)
        buckets["first_step"] = np.where(place, old["first_step"], guessed)
        buckets["last_step"] = np.maximum(np.interp(buckets["last_at"], *self._clock), buckets["first_step"])
        buckets["seen"] = np.minimum(row["seen"] - place * width, width)
        unseen = np.maximum(row["impressions"] - row["seen"], 0)
        buckets["served"] = buckets["seen"] + (unseen + place) // counts[owner]
        buckets["reward"] = np.where(row["trail"], old["reward"], row["reward"])

        taught, credited, mean_weight = self._as_auto_saw(learner, rows)
        seen, earned = buckets["seen"] * taught[owner], buckets["reward"] * credited[owner]
        buckets["muted_reward"] = buckets["reward"] - earned
        buckets["answered"] = seen * row["feedback"] / np.maximum(row["seen"], 1)
        shown, rewarded = _tilted(factors, mean_weight)
        buckets["conditions"][:, :_SILENT] = shown[owner] * seen[:, None]
        # Until `_totals` knows a reward's size, these are sums of reward and not counts.
        sums = np.add.reduceat(np.abs(earned), counts.cumsum() - counts)
        histories["rewarded"][:, :_SILENT] = rewarded * sums[:, None]
        return histories, buckets

    def _as_auto_saw(self, learner: int, rows: Array) -> tuple[Array, Array, Array]:
        """For each item, the shares of its impressions and its reward that `auto` counted, and their mean weight.

        It left out what was muted, and what came before a revival. The weight is NaN where it is not known.
        """
        taught, credited, mean_weight = np.ones(len(rows)), np.ones(len(rows)), np.full(len(rows), np.nan)
        if f"policy/{learner}/slot" in self._arrays:
            slot = self._arrays[f"policy/{learner}/slot"].view(_AUTO_SLOT)[0]
            items = self._arrays[f"policy/{learner}/ranks"].view(_AUTO_RANK)["item"]
            old = self._arrays[f"policy/{learner}/histories"].view(_AUTO_HISTORY)
            _, ours, theirs = np.intersect1d(rows["item"], items, return_indices=True)
            shown, reward = old["shown"][theirs], rows["reward"][ours]
            taught[ours] = np.minimum(shown / np.maximum(rows["seen"][ours], 1), 1)
            known = old["reward"][theirs] + old["new_reward"][theirs]
            credited[ours] = np.divide(known, reward, out=np.ones(len(ours)), where=(reward != 0) & (taught[ours] < 1))
            tide = np.exp(np.clip(slot["tide_offset"] + old["phases"][theirs] @ slot["tide_waves"], -2, 2))
            mean_weight[ours] = old["exposure"][theirs] / np.maximum(shown, 1) / tide
        return taught, np.clip(credited, 0, 1), mean_weight

    def _totals(self, histories: Array, buckets: Array, auto: Any, reward_range: Sequence[float] | None) -> Array:
        totals = np.zeros(1, _TOTALS)
        own, earned = totals[0], buckets["reward"] - buckets["muted_reward"]
        own["items"], own["first_at"], own["now"] = len(histories), buckets["first_at"].min(), self._clock[0][-1]
        own["first_step"], own["step"] = buckets["first_step"].min(), buckets["last_step"].max()
        own["served"], own["reward"] = histories["impressions"].sum(), earned.sum()
        own["seen"] = round(buckets["conditions"][:, _CLICKED:_SILENT].sum(dtype=np.float64))
        if unseen := max(own["served"] - histories["seen"].sum(), 0):
            own["confirmed"] = min(histories["views"].sum(), histories["seen"].sum())
            own["unconfirmed"] = own["confirmed"] + unseen
        own["rewarded_step"] = own["step"]
        if not (magnitude := np.abs(earned).sum()):
            return totals

        # Format 1 kept no sum of squares, so a reward's usual size comes from what is known.
        means = histories["reward"] / np.maximum(histories["feedback"], 1)
        size = magnitude / max(histories["feedback"].sum(), 1)
        if auto is not None and auto["signed"]:
            size = max(size, auto["squares"] / magnitude)
        elif auto is not None and auto["sampled"] > 0:
            size = auto["squares"] / auto["sampled"]
        elif reward_range and tuple(reward_range) == (0, 1):
            size = 1.0
        histories["rewarded"] /= size
        own["rewards"] = rewards = max(round(magnitude / size), 1)
        own["squares"] = size * max(magnitude - size * _LARGEST_REWARDS, 0)  # which are kept apart
        own["negative_squares"] = size * -np.minimum(earned, 0).sum()
        largest = np.sort(np.append(np.abs(means), [size] * _LARGEST_REWARDS))[::-1]
        own["largest"][:rewards] = largest[: min(rewards, _LARGEST_REWARDS)]
        own["steps_per_reward"] = (own["step"] - own["first_step"] + 1) / rewards
        if auto is not None and auto["delays"].any():
            own["delays"] = auto["delays"] * min(rewards, _REMEMBERED_DELAYS) / auto["delays"].sum()
            own["mean_delay"] = auto["mean_delay"]
        return totals


def _owners(counts: Array) -> tuple[Array, Array]:
    """For each bucket, its history and its place in that."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts)[owner]


def _tilted(factors: list[_Factor], mean_weights: Array) -> tuple[Array, Array]:
    """For each item, the shares of its impressions and of its rewards at each knot.

    They are the slot's, tilted by a power of the knots' weights until they have the item's mean weight.
    """
    shown, rewarded, reached = [], [], np.ones(len(_TILTS))
    for shares, weights in factors:
        tilted = shares * weights ** _TILTS[:, None]
        tilted /= tilted.sum(axis=1, keepdims=True)
        shown.append(tilted)
        rewarded.append(tilted * weights / (tilted @ weights)[:, None])
        reached *= tilted @ weights
    found = np.nan_to_num(np.interp(mean_weights, reached, range(len(_TILTS))), nan=len(_TILTS) // 2)
    nearest = found.round().astype(np.intp)
    return np.hstack(shown, dtype=np.float32)[nearest], np.hstack(rewarded, dtype=np.float32)[nearest]


def _fold(histories: Array, buckets: Array) -> tuple[Array, Array]:
    """Join the histories of each item, and merge its buckets until they fit, the oldest most."""
    _, item = np.unique(histories["item"], return_inverse=True)
    began = np.full(item.max() + 1, np.inf)
    np.minimum.at(began, item, histories["first_at"])
    row = np.argsort(np.argsort(began, kind="stable"))[item]  # in order of first showing
    bucket_row, order = row.repeat(histories["buckets"]), np.argsort(row, kind="stable")
    histories = _join(histories[order], row[order])
    buckets = buckets[np.lexsort((buckets["first_step"], buckets["first_at"], bucket_row))]
    owner, place = _owners(histories["buckets"])
    count = histories["buckets"][owner]
    newer = count - 1 - place
    group = np.where(count > _MOST_BUCKETS, np.minimum(_MOST_BUCKETS * (newer / count) ** 0.7 // 1, newer), newer)
    keys = owner * _MOST_BUCKETS + (_MOST_BUCKETS - 1 - group.astype(np.int64))
    histories["buckets"] = np.bincount(np.unique(keys) // _MOST_BUCKETS)
    return histories, _join(buckets, keys)


def _join(rows: Array, keys: Array) -> Array:
    """One row for each run of equal keys."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    joined = np.zeros(len(starts), rows.dtype)
    for name in rows.dtype.names or ():
        join = {"first": np.minimum, "last": np.maximum, "item": np.maximum}.get(name.partition("_")[0], np.add)
        joined[name] = join.reduceat(rows[name], starts)
    return joined
