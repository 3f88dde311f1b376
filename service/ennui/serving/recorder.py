"""/feedback: check each token, count it once in Redis, and only then acknowledge it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from time import monotonic

from ennui.contract.public import Feedback, Status
from ennui.errors import EnnuiError, InvalidError, NotFoundError, UnavailableError
from ennui.policies.events import MUTED, REWARD, UNCONFIRMED, UNCOUNTED, VIEW, pack_event
from ennui.serving import memory
from ennui.serving.batching import Batcher, answer, refuse
from ennui.serving.draft import event_viewer
from ennui.serving.mirror import Mirror
from ennui.serving.slot import Slot
from ennui.serving.tokens import NO_VIEWER, Impression, UnconfirmedError, unsigned
from ennui.store.link import PATIENCE_SECONDS
from ennui.store.log import IMPLIED_VIEW_CLAIM, REWARD_CLAIM, VIEW_CLAIM, Claim
from ennui.store.viewers import ViewerStore

_BATCH_SIZE = 256
_CLOCK_MARGIN_SECONDS = 1
_NOT_STORED = "the store is unavailable; send this again, and it will count once"
_RECORDED = ord("r")
_STATUSES: dict[int, Status] = {_RECORDED: "recorded", ord("d"): "duplicate", ord("l"): "late"}

Change = tuple[Impression, bool, bool]  # whether it was newly seen, and newly clicked


class Report:
    """Feedback, while it waits to be stored."""

    __slots__ = ("counted", "feedback", "has_refreshed", "reply")

    def __init__(self, feedback: Feedback, *, counted: bool = True) -> None:
        self.feedback = feedback
        self.counted = counted
        self.has_refreshed = False
        self.reply: asyncio.Future[Status | EnnuiError] = asyncio.get_running_loop().create_future()


class Recorder:
    def __init__(self, mirror: Mirror, viewers: ViewerStore, counts: Counter[str]) -> None:
        self._counts = counts
        self._mirror = mirror
        self._viewers = viewers
        self._batcher = Batcher(self._record, _BATCH_SIZE)
        self.submit, self.require_room = self._batcher.submit, self._batcher.require_room

    def read(self, token: str) -> Impression:
        if self._mirror.keyring is None:
            unsigned(token)
            raise UnconfirmedError("impression: the signing keys are not known yet")
        return self._mirror.keyring.read(token)

    async def _record(self, reports: list[Report]) -> None:
        work = self._check(reports)
        if not work:
            return
        claims = {slot: self._claims(slot, checked) for slot, checked in work.items()}
        calls = [slot.log.record_call(claims[slot], slot.layout.record.version) for slot in work]
        outcomes: list[tuple[Report, Status]] = []
        changes: defaultdict[bytes, list[Change]] = defaultdict(list)
        sent_at, replies = monotonic(), await self._mirror.link.run_all(calls)
        if monotonic() - sent_at > PATIENCE_SECONDS / 2 and all(isinstance(each, UnavailableError) for each in replies):
            self._refuse(self._batcher.take_waiting(), replies[0])  # or each batch would wait out the silence in turn
        for (slot, checked), reply in zip(work.items(), replies, strict=True):
            if isinstance(reply, UnavailableError):
                self._refuse([report for report, _ in checked], reply)
            elif len(reply) == 1:
                self._detour([report for report, _ in checked], slot)
            else:
                slot.clock.hear(reply[0] / 1e6)
                _read_statuses(checked, reply[1], outcomes, changes)
        if changes:
            await self._remember(changes)
        for report, status in outcomes:
            self._answer(report, status)

    def _check(self, reports: list[Report]) -> dict[Slot, list[tuple[Report, Impression]]]:
        work, doubtful = defaultdict(list), []
        for report in reports:
            feedback = report.feedback
            try:
                impression = self.read(feedback.impression)
                slot = self._mirror.slots_by_number.get(impression.slot)
                if not report.counted or impression.flags & UNCOUNTED:
                    self._answer(report, "ignored")
                    continue
                # A restore or a failover may have given the slot's number to a later one.
                if slot is None or impression.served_at < slot.layout.record.created_at - _CLOCK_MARGIN_SECONDS:
                    if report.has_refreshed:
                        self._answer(report, "late")  # the slot was deleted
                    else:
                        doubtful.append(report)
                    continue
                low, high = slot.layout.reward_bounds
                if feedback.event == "reward" and not low <= feedback.reward <= high:
                    raise UnconfirmedError(
                        f"reward: {feedback.reward:g} is outside the slot's range, {low:g} to {high:g}"
                    )
                work[slot].append((report, impression))
            except InvalidError as error:
                if isinstance(error, UnconfirmedError) and not report.has_refreshed:
                    doubtful.append(report)
                else:
                    self._refuse([report], error.with_traceback(None))
        if doubtful:
            self._detour(doubtful, None)
        return work

    def _claims(self, slot: Slot, checked: list[tuple[Report, Impression]]) -> list[Claim]:
        now, id_of, other_ranges = slot.clock.now(), self._mirror.index.id_of, slot.layout.other_ranges
        claims: list[Claim] = []
        for report, impression in checked:
            _, serial, learner, item, experiment, variant, position, repeat, flags, served_at, *_ = impression
            feedback, deadline = report.feedback, served_at + impression.wait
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
        now = self._mirror.clock.now()

        def apply(viewer: bytes, stored: bytes) -> bytes:
            for impression, seen, clicked in changes[viewer]:
                stored = memory.note(stored, impression.slot, impression.item, now, seen=seen, clicked=clicked)[0]
            return stored

        try:
            memories = await self._viewers.recall(changes, PATIENCE_SECONDS)
        except UnavailableError:
            return
        updates = {viewer: (old, new) for viewer, old in memories.items() if (new := apply(viewer, old)) != old}
        await self._viewers.update(updates, apply, PATIENCE_SECONDS)

    def _answer(self, report: Report, status: Status) -> None:
        self._counts[status] += 1
        answer(report, status)

    def _refuse(self, reports: Sequence[Report], error: InvalidError | UnavailableError) -> None:
        self._counts["invalid" if isinstance(error, InvalidError) else "unavailable"] += len(reports)
        # The route is public, so it does not pass on Redis's address or its words.
        refuse(reports, error if isinstance(error, InvalidError) else UnavailableError(_NOT_STORED))

    def _detour(self, reports: Sequence[Report], slot: Slot | None) -> None:
        async def run() -> None:
            try:
                await (slot.catch_up() if slot else self._mirror.refresh())
            except UnavailableError as fault:
                return self._refuse(reports, fault)
            except NotFoundError:
                pass
            for report in reports:
                report.has_refreshed = True
            return self._batcher.put_back(reports)

        self._batcher.set_aside(reports, run())


def _read_statuses(
    checked: list[tuple[Report, Impression]],
    statuses: bytes,
    outcomes: list[tuple[Report, Status]],
    changes: defaultdict[bytes, list[Change]],
) -> None:
    letters = iter(statuses)
    for report, impression in checked:
        feedback, letter = report.feedback, next(letters)
        seen = clicked = False
        if impression.flags & UNCONFIRMED:
            seen = letter == _RECORDED
            letter = next(letters) if feedback.event == "reward" else letter
        outcomes.append((report, _STATUSES[letter]))
        if impression.viewer != NO_VIEWER:
            clicked = letter == _RECORDED and feedback.event == "reward" and feedback.reward > 0
            if seen or clicked:
                changes[impression.viewer].append((impression, seen, clicked))
