"""A slot, items and viewers of the load tester's own, which it takes away again."""

import secrets
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ennui.client import Client
from ennui.contract.items import Item, Past
from ennui.errors import NotFoundError
from ennui.policies.base import NO_ITEM, PolicySettings
from ennui.policies.fixed import FixedSettings
from ennui.policies.published import PublishedSettings
from ennui.simulation.audience import Audience
from ennui.simulation.report import progress_bar
from ennui.simulation.signals import tag_name

CONTROL, CHALLENGER = "control", "challenger"
SECONDS_TO_SPREAD = 1  # by when every worker knows of a new item or slot
USUAL_REQUESTS_PER_SECOND = 1500


class Stage:
    def __init__(self, admin: Client, audience: Audience) -> None:
        self.slot = f"loadtest-{secrets.token_hex(4)}"
        self._admin, self._audience = admin, audience
        self._tag = f"only:{self.slot}"  # keeps the items out of every other slot
        self._stocked = 0
        self._viewers: set[int] = set()

    def open(self, policy: PolicySettings, control: PolicySettings | None) -> None:
        world = self._audience.world
        settings: dict[str, Any] = {
            "tags": [self._tag],
            "reward_range": world.reward_range,
            "policy": self._stated(policy),
            **world.slot.model_dump(),
            "pinned": {position: self._id(item) for position, item in world.slot.pinned.items()},
        }
        if control:
            variants = {CONTROL: control, CHALLENGER: policy}
            settings["variants"] = [{"name": name, "policy": self._stated(each)} for name, each in variants.items()]
        self._admin.put_slot(self.slot, settings)
        self.restock(self._audience.available(0))
        time.sleep(SECONDS_TO_SPREAD)

    def restock(self, available: int) -> None:
        arrived, self._stocked = range(self._stocked, available), available  # a failed call may have written them
        now = time.time()
        self._admin.put_items(self._item(item, now) for item in arrived)

    def ask(self, step: int) -> dict[str, Any]:
        """The body of this step's request."""
        world, signals = self._audience.world, self._audience.signals
        ask: dict[str, Any] = {"slot": self.slot, "count": len(world.audience.positions)}
        if (viewer := self._audience.viewer(step)) is not None:
            self._viewers.add(viewer)
            ask["viewer"] = self._id(viewer)
        if signals:
            (values,), (about,) = (column.tolist() for column in signals.asks(step, 1))
            if values:
                ask["context"] = dict(zip(world.context, map(str, values), strict=True))
            if about != NO_ITEM:
                ask["about"] = self._id(about)
        return ask

    def numbers(self, ids: Sequence[str]) -> list[int]:
        return [int(item.removeprefix(f"{self.slot}-")) for item in ids]

    def close(self) -> None:
        with suppress(NotFoundError):
            self._admin.delete_slot(self.slot)
        self._admin.remove_items(map(self._id, range(self._stocked)))
        with progress_bar("Erasing viewers", len(self._viewers)) as advance, ThreadPoolExecutor(4) as threads:
            for _ in threads.map(self._admin.erase_viewer, map(self._id, self._viewers)):
                advance(1)

    def _item(self, number: int, now: float) -> Item:
        item = Item(id=self._id(number), tags=[self._tag], data={"title": self._audience.title(number)})
        if signals := self._audience.signals:
            tags, (impressions, clicks), age = (column[number].tolist() for column in signals.listings)
            item.tags += map(tag_name, tags)
            if impressions:
                item.past = Past(impressions=impressions, clicks=clicks)
            if age:
                item.published_at = datetime.fromtimestamp(now - age / USUAL_REQUESTS_PER_SECOND, UTC)
        return item

    def _id(self, number: int | str) -> str:
        return f"{self.slot}-{number}"

    def _stated(self, policy: PolicySettings) -> dict[str, Any]:
        stated, world = policy.model_dump(exclude_none=True), self._audience.world
        if isinstance(policy, FixedSettings):
            stated["items"] = [self._id(item) for item in policy.items]
        if (
            isinstance(policy, PublishedSettings)
            and not world.is_paper
            and "settle_after" not in policy.model_fields_set
        ):
            stated["settle_after"] *= world.requests_per_second / USUAL_REQUESTS_PER_SECOND  # time is compressed
        return stated
