"""A request for items, while it waits for them."""

import asyncio
from time import monotonic

from ennui.contract.public import Ask
from ennui.errors import EnnuiError


class Ticket:
    __slots__ = ("arrived", "ask", "has_refreshed", "reply", "variant", "viewer", "viewer_id")

    def __init__(self, ask: Ask, gateway_viewer: str | None = None, gateway_variant: str | None = None) -> None:
        self.ask = ask
        self.viewer_id = ask.viewer or gateway_viewer
        self.viewer = b""  # the keyed hash
        self.variant = gateway_variant
        self.arrived = monotonic()
        self.has_refreshed = False
        self.reply: asyncio.Future[bytes | EnnuiError] = asyncio.get_running_loop().create_future()
