"""/feedback: check each token, count it once in Redis, and only then acknowledge it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from time import monotonic

from ennui.contract.public import Feedback, Status
from ennui.errors import EnnuiError, InvalidError, NotFoundError, UnavailableError
from ennui.policies.events import MUTED, REWARD, UNCONFIRMED, UNCOUNTED, VIEW, pack_event
from ennui.serving import viewer_memory
from ennui.serving.batching import Batcher, answer, refuse
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.draft import event_viewer
from ennui.serving.slot import Slot
from ennui.serving.tokens import NO_VIEWER, Impression, UnconfirmedError, unsigned
from ennui.store.link import TIMEOUT_SECONDS
from ennui.store.log import IMPLIED_VIEW_CLAIM, REWARD_CLAIM, VIEW_CLAIM, Claim
from ennui.store.viewers import ViewerStore

_BATCH_SIZE = 256
_CLOCK_MARGIN_SECONDS = 1
_NOT_STORED = "the store is unavailable; send this again, and it will count once"
_RECORDED = ord("r")
_STATUSES: dict[int, Status] = {_RECORDED: "recorded", ord("d"): "duplicate", ord("l"): "late"}

Change = tuple[Impression, bool, bool]  # whether it was newly seen, and newly clicked


class PendingFeedback:
    """Feedback, while it waits to be stored."""

    __slots__ = ("counted", "feedback", "has_refreshed", "reply")

    def __init__(self, feedback: Feedback, *, counted: bool = True) -> None:
        self.feedback = feedback
        self.counted = counted
        self.has_refreshed = False
        self.reply: asyncio.Future[Status | EnnuiError] = asyncio.get_running_loop().create_future()


class Recorder:
    def __init__(self, cache: CatalogueCache, viewers: ViewerStore, counts: Counter[str]) -> None:
        self._counts = counts
        self._cache = cache
        self._viewers = viewers
        self._batcher = Batcher(self._record, _BATCH_SIZE)
        self.submit, self.require_room = self._batcher.submit, self._batcher.require_room

    def read(self, token: str) -> Impression:
        if self._cache.keyring is None:
            unsigned(token)
            raise UnconfirmedError("impression: the signing keys are not known yet")
        return self._cache.keyring.read(token)

    async def _record(self, batch: list[PendingFeedback]) -> None:
        work = self._check(batch)
        if not work:
            return
        claims = {slot: self._claims(slot, checked) for slot, checked in work.items()}
        calls = [slot.log.record_call(claims[slot], slot.config.record.version) for slot in work]
        outcomes: list[tuple[PendingFeedback, Status]] = []
        changes: defaultdict[bytes, list[Change]] = defaultdict(list)
        sent_at, replies = monotonic(), await self._cache.link.run_all(calls)
        if monotonic() - sent_at > TIMEOUT_SECONDS / 2 and all(isinstance(each, UnavailableError) for each in replies):
            self._refuse(self._batcher.take_waiting(), replies[0])  # or each batch would wait out the silence in turn
        for (slot, checked), reply in zip(work.items(), replies, strict=True):
            if isinstance(reply, UnavailableError):
                self._refuse([pending for pending, _ in checked], reply)
            elif len(reply) == 1:
                self._detour([pending for pending, _ in checked], slot)
            else:
                slot.clock.hear(reply[0] / 1e6)
                _read_statuses(checked, reply[1], outcomes, changes)
        if changes:
            await self._remember(changes)
        for pending, status in outcomes:
            self._answer(pending, status)

    def _check(self, batch: list[PendingFeedback]) -> dict[Slot, list[tuple[PendingFeedback, Impression]]]:
        work, doubtful = defaultdict(list), []
        for pending in batch:
            feedback = pending.feedback
            try:
                impression = self.read(feedback.impression)
                slot = self._cache.slots_by_number.get(impression.slot)
                if not pending.counted or impression.flags & UNCOUNTED:
                    self._answer(pending, "ignored")
                    continue
                # A restore or a failover may have given the slot's number to a later one.
                if slot is None or impression.served_at < slot.config.record.created_at - _CLOCK_MARGIN_SECONDS:
                    if pending.has_refreshed:
                        self._answer(pending, "late")  # the slot was deleted
                    else:
                        doubtful.append(pending)
                    continue
                low, high = slot.config.reward_bounds
                if feedback.event == "reward" and not low <= feedback.reward <= high:
                    raise UnconfirmedError(
                        f"reward: {feedback.reward:g} is outside the slot's range, {low:g} to {high:g}"
                    )
                work[slot].append((pending, impression))
            except InvalidError as error:
                if isinstance(error, UnconfirmedError) and not pending.has_refreshed:
                    doubtful.append(pending)
                else:
                    self._refuse([pending], error.with_traceback(None))
        if doubtful:
            self._detour(doubtful, None)
        return work

    def _claims(self, slot: Slot, checked: list[tuple[PendingFeedback, Impression]]) -> list[Claim]:
        now, id_of, other_ranges = slot.clock.now(), self._cache.index.id_of, slot.config.other_ranges
        claims: list[Claim] = []
        for pending, impression in checked:
            _, serial, learner, item, experiment, variant, position, repeat, flags, served_at, *_ = impression
            feedback, deadline = pending.feedback, served_at + impression.wait
            if not impression.is_of(id_of(item)):
                item = learner = experiment = 0  # only the slot's totals take it
            elif (old_range := other_ranges.get(learner)) and not old_range[0] <= feedback.reward <= old_range[1]:
                learner = experiment = 0  # they were set up for rewards on another scale
            before = (position, repeat, item, now, served_at)
            after = (impression.step, event_viewer(impression.viewer), learner, experiment, variant)
            if feedback.event == "view" or flags & UNCONFIRMED:
                kind = VIEW_CLAIM if feedback.event == "view" else IMPLIED_VIEW_CLAIM
                view_flags = flags if flags & UNCONFIRMED else flags | MUTED  # it counted as seen when served
                claims.append((serial, kind, deadline, 0.0, pack_event(VIEW, view_flags, *before, 0.0, *after)))
            if feedback.event == "reward":
                reward = feedback.reward
                claims.append(
                    (serial, REWARD_CLAIM, deadline, reward, pack_event(REWARD, flags, *before, reward, *after))
                )
        return claims

    async def _remember(self, changes: dict[bytes, list[Change]]) -> None:
        now = self._cache.clock.now()

        def apply(viewer: bytes, stored: bytes) -> bytes:
            for impression, seen, clicked in changes[viewer]:
                stored = viewer_memory.note(stored, impression.slot, impression.item, now, seen=seen, clicked=clicked)[
                    0
                ]
            return stored

        try:
            memories = await self._viewers.recall(changes, TIMEOUT_SECONDS)
        except UnavailableError:
            return
        updates = {viewer: (old, new) for viewer, old in memories.items() if (new := apply(viewer, old)) != old}
        await self._viewers.update(updates, apply, TIMEOUT_SECONDS)

    def _answer(self, pending: PendingFeedback, status: Status) -> None:
        self._counts[status] += 1
        answer(pending, status)

    def _refuse(self, batch: Sequence[PendingFeedback], error: InvalidError | UnavailableError) -> None:
        self._counts["invalid" if isinstance(error, InvalidError) else "unavailable"] += len(batch)
        # The route is public, so it does not pass on Redis's address or its words.
        refuse(batch, error if isinstance(error, InvalidError) else UnavailableError(_NOT_STORED))

    def _detour(self, batch: Sequence[PendingFeedback], slot: Slot | None) -> None:
        async def run() -> None:
            try:
                await (slot.catch_up() if slot else self._cache.refresh())
            except UnavailableError as fault:
                return self._refuse(batch, fault)
            except NotFoundError:
                pass
            for pending in batch:
                pending.has_refreshed = True
            return self._batcher.put_back(batch)

        self._batcher.set_aside(batch, run())


def _read_statuses(
    checked: list[tuple[PendingFeedback, Impression]],
    statuses: bytes,
    outcomes: list[tuple[PendingFeedback, Status]],
    changes: defaultdict[bytes, list[Change]],
) -> None:
    letters = iter(statuses)
    for pending, impression in checked:
        feedback, letter = pending.feedback, next(letters)
        seen = clicked = False
        if impression.flags & UNCONFIRMED:
            seen = letter == _RECORDED
            letter = next(letters) if feedback.event == "reward" else letter
        outcomes.append((pending, _STATUSES[letter]))
        if impression.viewer != NO_VIEWER:
            clicked = letter == _RECORDED and feedback.event == "reward" and feedback.reward > 0
            if seen or clicked:
                changes[impression.viewer].append((impression, seen, clicked))
