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
from ennui.serving.recorder import Recorder, Report

_PAUSE_SECONDS = 0.5
_REPORTS_PER_TURN = 256


class Retries:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._held: dict[tuple[str, str], Feedback] = {}

    def submit(self, reports: Sequence[Report]) -> None:
        """As `Recorder.submit`, but whatever is refused as unavailable is tried again."""
        try:
            self._recorder.submit(reports)
        except UnavailableError as overload:
            refuse(reports, overload)
        for report in reports:
            if report.counted:
                report.reply.add_done_callback(partial(self._hold, report.feedback))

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
                self._recorder.read(feedback.impression)
                self._held.setdefault((feedback.impression, feedback.event), feedback)

    async def _send_some(self) -> bool:
        reports = {key: Report(feedback) for key, feedback in islice(self._held.items(), _REPORTS_PER_TURN)}
        self._recorder.submit(list(reports.values()))
        progress = False
        for key, report in reports.items():
            outcome = await report.reply
            del self._held[key]
            if isinstance(outcome, UnavailableError):
                self._held[key] = report.feedback  # to the back, so that one slot's outage holds up no other's
            else:
                progress = True
        return progress
