"""Requests for items, and feedback, while they wait in a worker's queues."""

import asyncio
from collections.abc import Sequence
from random import random
from time import monotonic
from typing import NamedTuple

from ennui.contract.public import Ask, Feedback, Status
from ennui.errors import EnnuiError


class Caller(NamedTuple):
    """What a call's headers say."""

    counted: bool = True  # False for a crawler
    viewer_id: str | None = None  # these two come from a trusted gateway
    variant: str | None = None


class PendingRequest:
    __slots__ = (
        "arrived",
        "ask",
        "chance",
        "context",
        "counted",
        "crowd",
        "has_refreshed",
        "missing",
        "reply",
        "variant",
        "viewer",
        "viewer_id",
    )

    def __init__(self, ask: Ask, caller: Caller) -> None:
        self.ask = ask
        self.counted, gateway_viewer, self.variant = caller
        self.viewer_id = ask.viewer or gateway_viewer
        self.viewer = b""  # the keyed hash
        self.crowd = b""  # the same, in its place, for an id that many readers share
        self.context = b""  # its keyed hashes
        self.missing: Sequence[str] = ()  # of a baseline that is served, the ids that the catalogue lacks
        # Drawn once. A request that is decided again must not drift to the variant that answers at the first try.
        self.chance = random()
        self.arrived = monotonic()
        self.has_refreshed = False
        self.reply: asyncio.Future[bytes | EnnuiError] = asyncio.get_running_loop().create_future()


class PendingFeedback:
    __slots__ = ("counted", "feedback", "has_key", "has_refreshed", "reply")

    def __init__(self, feedback: Feedback, *, counted: bool = True, has_key: bool = False) -> None:
        self.feedback = feedback
        self.counted = counted
        self.has_key = has_key
        self.has_refreshed = False
        self.reply: asyncio.Future[Status | EnnuiError] = asyncio.get_running_loop().create_future()
