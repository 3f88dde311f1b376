"""/feedback: check each token, count it once in Redis, and only then acknowledge it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from time import monotonic

from ennui import limits
from ennui.contract.public import Status
from ennui.engine.rules import Rules
from ennui.errors import EnnuiError, InvalidError, NotFoundError, UnavailableError
from ennui.evidence.events import EVENT, UNCOUNTED
from ennui.serving.attribution import attributed
from ennui.serving.batching import Batcher, answer, refuse
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.claiming import Checked, claims_of
from ennui.serving.pending import PendingFeedback
from ennui.serving.remembering import remember_feedback
from ennui.serving.slot import Slot
from ennui.serving.tokens import Impression, Keyring, UnconfirmedError, unsigned
from ennui.store.link import TIMEOUT_SECONDS
from ennui.store.viewers import ViewerStore

_BATCH_SIZE = 256
_NOT_STORED = "the store is unavailable; send this again, and it will count once"
_RECORDED = ord("r")
_STATUSES: dict[int, Status] = {_RECORDED: "recorded", ord("d"): "duplicate", ord("l"): "late"}
_REFUSALS = {
    ord("n"): f"event: a slot takes {limits.PUBLIC_EVENT_NAMES} names that were first sent with no key, "
    f"{limits.KEYED_EVENT_NAMES} that were first sent with one, and its goal; this would be one more",
    ord("v"): f"id: it has had its limit of {limits.VALUES_PER_ID} values, and can now only be refunded",
}

Unattributed = list[tuple[PendingFeedback, Impression | None]]


class Recorder:
    def __init__(self, cache: CatalogueCache, viewers: ViewerStore, counts: Counter[str]) -> None:
        self._counts = counts
        self._cache = cache
        self._viewers = viewers
        self._batcher = Batcher(self._record, self._refuse, _BATCH_SIZE)
        self.submit, self.require_room = self._batcher.submit, self._batcher.require_room

    def read(self, token: str) -> Impression:
        if self._cache.keyring is None:
            unsigned(token)
            raise UnconfirmedError("impression: the signing keys are not known yet")
        return self._cache.keyring.read(token)

    async def _record(self, batch: list[PendingFeedback]) -> None:
        """Events that must be looked up go second, so that they find the clicks of the same call."""
        keyring, (direct, others) = self._cache.keyring, self._read(batch)
        if keyring is None:
            return self._refuse([pending for pending, _ in others], UnavailableError())
        began = monotonic()
        await self._store(keyring, direct)
        if not others:
            return None
        try:
            if monotonic() - began > TIMEOUT_SECONDS / 2:  # or they would wait out a second silence
                raise UnavailableError
            found = await attributed(self._cache, keyring, self._viewers, others)
        except UnavailableError as fault:
            self._give_up_waiting(fault, began)
            return self._refuse([pending for pending, _ in others], fault)
        matched: Checked = []
        for (pending, _), impression in zip(others, found, strict=True):
            if isinstance(impression, str):
                self._answer(pending, impression)
            else:
                matched.append((pending, impression))
        return await self._store(keyring, matched)

    def _read(self, batch: list[PendingFeedback]) -> tuple[Checked, Unattributed]:
        direct: Checked = []
        others: Unattributed = []
        doubtful: list[PendingFeedback] = []
        for pending in batch:
            token = pending.feedback.impression
            try:
                impression = None if token is None else self.read(token)
            except InvalidError as error:
                self._doubt(pending, error, doubtful)
                continue
            if not pending.counted or (impression and impression.flags & UNCOUNTED):
                self._answer(pending, "ignored")
            elif impression and not pending.feedback.id:
                direct.append((pending, impression))
            else:
                others.append((pending, impression))
        self._batcher.requeue(doubtful, after=self._cache.refresh)
        return direct, others

    def _by_slot(self, checked: Checked) -> dict[Slot, Checked]:
        work: dict[Slot, Checked] = defaultdict(list)
        doubtful: list[PendingFeedback] = []
        for pending, impression in checked:
            feedback, slot = pending.feedback, self._cache.slot_of(impression)
            if slot is None:
                if pending.has_refreshed:
                    self._answer(pending, "late")  # the slot was deleted
                else:
                    doubtful.append(pending)
                continue
            low, high = slot.config.reward_bounds
            if feedback.event == "reward" and not low <= feedback.reward <= high:
                cause = f"reward: {feedback.reward:g} is outside the slot's range, {low:g} to {high:g}"
                self._doubt(pending, UnconfirmedError(cause), doubtful)
            else:
                work[slot].append((pending, impression))
        self._batcher.requeue(doubtful, after=self._cache.refresh)
        return work

    async def _store(self, keyring: Keyring, checked: Checked) -> None:
        claimed = [(slot, own, claims_of(slot, own, self._cache.index)) for slot, own in self._by_slot(checked).items()]
        if not claimed:
            return
        calls = [slot.log.record_call(found.claims, slot.config.version) for slot, _, found in claimed]
        clicks: dict[bytes, list[tuple[float, bytes]]] = {}
        clicked = {pending for _, _, found in claimed for pending in found.clicks}
        for pending, impression in checked if clicked else ():
            if pending in clicked:
                clicks.setdefault(impression.viewer, []).append((impression.deadline, keyring.pack(impression)))
        began, replies = monotonic(), await self._cache.link.run_all(calls + self._viewers.click_calls(clicks))
        if all(isinstance(each, UnavailableError) for each in replies):
            self._give_up_waiting(replies[0], began)
        # A purchase could not find a click that was not listed, so that is not yet acknowledged.
        unlisted = clicked if any(isinstance(each, UnavailableError) for each in replies[len(calls) :]) else ()

        letters: list[tuple[PendingFeedback, int]] = []
        memorable: dict[bytes, list[tuple[Rules, bytes]]] = {}
        for (slot, own, (claims, purposes, _)), reply in zip(claimed, replies, strict=False):
            if isinstance(reply, UnavailableError):
                self._refuse([pending for pending, _ in own], reply)
            elif len(reply) == 1:
                self._batcher.requeue([pending for pending, _ in own], after=partial(_catch_up, slot))
            else:
                slot.clock.hear(reply[0] / 1e6)
                for claim, (sender, viewer), letter in zip(claims, purposes, reply[1], strict=True):
                    if sender:
                        letters.append((sender, letter))
                    if viewer and letter == _RECORDED:
                        memorable.setdefault(viewer, []).append((slot.config.rules, claim[-1][-EVENT.itemsize :]))
        if memorable:
            await remember_feedback(self._viewers, memorable)
        for pending, letter in letters:
            if letter in _REFUSALS:
                self._refuse([pending], InvalidError(_REFUSALS[letter]))
            elif pending in unlisted:
                self._refuse([pending], UnavailableError())
            else:
                self._answer(pending, _STATUSES[letter])

    def _doubt(self, pending: PendingFeedback, error: InvalidError, doubtful: list[PendingFeedback]) -> None:
        if isinstance(error, UnconfirmedError) and not pending.has_refreshed:
            doubtful.append(pending)
        else:
            self._refuse([pending], error.with_traceback(None))

    def _give_up_waiting(self, fault: UnavailableError, began: float) -> None:
        if monotonic() - began > TIMEOUT_SECONDS / 2:
            self._batcher.fail_waiting(fault)

    def _answer(self, pending: PendingFeedback, status: Status) -> None:
        self._counts[status] += 1
        answer(pending, status)

    def _refuse(self, batch: Sequence[PendingFeedback], error: EnnuiError) -> None:
        self._counts["invalid" if isinstance(error, InvalidError) else "unavailable"] += len(batch)
        # The route is public, so it does not pass on Redis's address or its words.
        refuse(batch, error if isinstance(error, InvalidError) else UnavailableError(_NOT_STORED))


async def _catch_up(slot: Slot) -> None:
    with suppress(NotFoundError):  # the next check finds the slot gone, and its feedback late
        await slot.catch_up()
