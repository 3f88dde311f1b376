"""/feedback: check each token, count it once in Redis, and only then acknowledge it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from time import monotonic

from ennui.contract.public import Status
from ennui.engine.events import feedback_events
from ennui.engine.rules import Rules
from ennui.engine.viewer_memory import is_memorable
from ennui.errors import EnnuiError, InvalidError, NotFoundError, UnavailableError
from ennui.evidence.events import EVENT, REWARD, UNCOUNTED, VIEW, pack_event
from ennui.serving.batching import Batcher, answer, refuse
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.contexts import in_context
from ennui.serving.pending import PendingFeedback
from ennui.serving.remembering import remember_feedback
from ennui.serving.slot import Slot
from ennui.serving.tokens import NO_VIEWER, Impression, UnconfirmedError, event_viewer, unsigned
from ennui.store.link import TIMEOUT_SECONDS
from ennui.store.log import IMPLIED_VIEW_CLAIM, REWARD_CLAIM, VIEW_CLAIM, Claim
from ennui.store.viewers import ViewerStore

_BATCH_SIZE = 256
_CLOCK_MARGIN_SECONDS = 1
_NOT_STORED = "the store is unavailable; send this again, and it will count once"
_RECORDED = ord("r")
_STATUSES: dict[int, Status] = {_RECORDED: "recorded", ord("d"): "duplicate", ord("l"): "late"}

Checked = list[tuple[PendingFeedback, Impression]]
# For each claim: the feedback that it answers for, which is None for an implied view; and whose memory it belongs in.
Purpose = tuple[PendingFeedback | None, bytes]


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
        work = self._check(batch)
        if not work:
            return
        claimed = [(slot, checked, *self._claims(slot, checked)) for slot, checked in work.items()]
        calls = [slot.log.record_call(claims, slot.config.version) for slot, _, claims, _ in claimed]
        sent_at, replies = monotonic(), await self._cache.link.run_all(calls)
        if monotonic() - sent_at > TIMEOUT_SECONDS / 2 and all(isinstance(each, UnavailableError) for each in replies):
            self._batcher.fail_waiting(replies[0])
        outcomes: list[tuple[PendingFeedback, Status]] = []
        memorable: dict[bytes, list[tuple[Rules, bytes]]] = {}
        for (slot, checked, claims, purposes), reply in zip(claimed, replies, strict=True):
            if isinstance(reply, UnavailableError):
                self._refuse([pending for pending, _ in checked], reply)
            elif len(reply) == 1:
                self._batcher.requeue([pending for pending, _ in checked], after=partial(_catch_up, slot))
            else:
                slot.clock.hear(reply[0] / 1e6)
                for claim, (pending, viewer), letter in zip(claims, purposes, reply[1], strict=True):
                    if pending:
                        outcomes.append((pending, _STATUSES[letter]))
                    if viewer and letter == _RECORDED:
                        memorable.setdefault(viewer, []).append((slot.config.rules, claim[-1][-EVENT.itemsize :]))
        if memorable:
            await remember_feedback(self._viewers, memorable)
        for pending, status in outcomes:
            self._answer(pending, status)

    def _check(self, batch: list[PendingFeedback]) -> dict[Slot, Checked]:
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
                if slot is None or impression.served_at < slot.config.created_at - _CLOCK_MARGIN_SECONDS:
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
        self._batcher.requeue(doubtful, after=self._cache.refresh)
        return work

    def _claims(self, slot: Slot, checked: Checked) -> tuple[list[Claim], list[Purpose]]:
        now, id_of, range_of = slot.clock.now(), self._cache.index.id_of, slot.config.range_of
        sent, terms = [], []
        for pending, impression in checked:
            (
                _, serial, learner, item, experiment, variant, position, repeat, flags, served_at, wait, step, viewer,
                _, _, signals, handicap, context,
            ) = impression  # fmt: skip
            feedback = pending.feedback
            if not impression.is_of(id_of(item)):
                item = learner = experiment = 0  # only the slot's totals take it
            elif feedback.event == "reward" and (old := range_of(learner)) and not old[0] <= feedback.reward <= old[1]:
                learner = experiment = 0  # they were set up for rewards on another scale
            kind, reward = (REWARD, feedback.reward) if feedback.event == "reward" else (VIEW, 0.0)
            viewer = b"" if viewer == NO_VIEWER else viewer
            event = pack_event(
                kind, flags, position, repeat, item, now, served_at, reward, step,
                event_viewer(viewer) if viewer else 0, learner, experiment, variant, signals, handicap,
            )  # fmt: skip
            sent.append(event)
            terms.append((pending, serial, served_at + wait, kind, flags, reward, viewer, context))
        events = iter(feedback_events(sent))
        claims: list[Claim] = []
        purposes: list[Purpose] = []
        contexts: dict[int, bytes] = {}  # by claim
        for (pending, serial, deadline, kind, flags, reward, viewer, context), event in zip(terms, events, strict=True):
            if context:  # for its claim, and for that of any view that it implies
                contexts[len(claims)] = contexts[len(claims) + (event[0] != kind)] = context
            if event[0] != kind:
                claims.append((serial, IMPLIED_VIEW_CLAIM, deadline, 0.0, event))
                purposes.append((None, viewer))
                event = next(events)
            claims.append((serial, REWARD_CLAIM if kind == REWARD else VIEW_CLAIM, deadline, reward, event))
            purposes.append((pending, viewer if viewer and is_memorable(kind, flags, reward) else b""))
        if contexts:
            logged = in_context([claims[place][-1] for place in contexts], contexts.values())
            for place, run in zip(contexts, logged, strict=True):
                claims[place] = (*claims[place][:-1], run)
        return claims, purposes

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
