"""The chain that brings what an earlier release stored up to this one's format, a step for each format.

A step's `rewrite` runs once for the store, before any worker serves. Several workers may run it together and any may be
killed, so it must be safe to repeat. A snapshot names its own format, and is upgraded whenever it is read.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from ennui.policies.base import Snapshot
from ennui.store import keys, meta
from ennui.store.link import Link
from ennui.store.migrations import format_2
from ennui.store.scripts import Script

_BEGIN = Script("begin_migration")

logger = logging.getLogger(__name__)


class Step(NamedTuple):
    renamed_keys: Mapping[str, str]
    rewrite: Callable[[Link], Awaitable[None]]
    upgrade_snapshot: Callable[[Snapshot, dict[str, Any], int], Snapshot]


STEPS = {2: Step(format_2.RENAMED_KEYS, format_2.rewrite, format_2.upgrade_snapshot)}


async def migrate(link: Link, version: int) -> None:
    """From the format before this one."""
    step = STEPS[version]
    logger.info("Migrating the store to format %d", version)
    await link.run(_BEGIN((keys.META, *(key for pair in step.renamed_keys.items() for key in pair)), version))
    await step.rewrite(link)
    async with link.client() as redis:
        await redis.hdel(keys.META, f"{meta.MIGRATING}{version}")
    logger.info("The store is in format %d", version)


def upgraded(snapshot: Snapshot, stored_format: int, record: dict[str, Any], offset: int) -> Snapshot:
    """Given the slot's present record, and how many events the snapshot stands for."""
    for version in range(stored_format + 1, keys.FORMAT_VERSION + 1):
        snapshot = STEPS[version].upgrade_snapshot(snapshot, record, offset)
    return snapshot
