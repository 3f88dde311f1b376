"""Feedback that could not be stored, from senders that cannot try again: links, pixels and browsers' beacons.

It was never acknowledged, so it is kept only in this worker's memory, and sent again until Redis takes it.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from ennui import limits
from ennui.contract.public import Feedback, Status
from ennui.errors import EnnuiError, InvalidError, UnavailableError
from ennui.serving.batching import refuse
from ennui.serving.pending import PendingFeedback
from ennui.serving.recorder import Recorder

_PAUSE_SECONDS = 0.5
_SENT_PER_TURN = 256


class Retries:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._held: dict[tuple[str, str, bool], Feedback] = {}

    def submit(self, batch: Sequence[PendingFeedback]) -> None:
        """As `Recorder.submit`, but whatever is refused as unavailable is tried again."""
        try:
            self._recorder.submit(batch)
        except UnavailableError as overload:
            refuse(batch, overload)
        for pending in batch:
            if pending.counted and not pending.feedback.needs_key:
                pending.reply.add_done_callback(partial(self._hold, pending.feedback))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(UnavailableError):
                while self._held and await self._send_some():
                    pass

    def _hold(self, feedback: Feedback, reply: asyncio.Future[Status | EnnuiError]) -> None:
        if (
            not reply.cancelled()
            and isinstance(reply.result(), UnavailableError)
            and len(self._held) < limits.HELD_FEEDBACK
        ):
            with suppress(InvalidError):  # made-up tokens must not take the room
                self._recorder.read(token := feedback.impression or "")
                self._held.setdefault((token, feedback.event, "reward" in feedback.model_fields_set), feedback)

    async def _send_some(self) -> bool:
        batch = {key: PendingFeedback(feedback) for key, feedback in islice(self._held.items(), _SENT_PER_TURN)}
        self._recorder.submit(list(batch.values()))
        progress = False
        for key, pending in batch.items():
            outcome = await pending.reply
            del self._held[key]
            if isinstance(outcome, UnavailableError):
                self._held[key] = pending.feedback  # to the back, so that one slot's outage holds up no other's
            else:
                progress = True
        return progress
