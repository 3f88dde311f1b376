"""Words for the context values that reports name. Evidence knows a value only by its hash."""

import numpy as np

from ennui.compiled import Table
from ennui.evidence.contexts import KEY_SHIFT, Contexts
from ennui.serving.slot import Slot

_LEAST_SHARE = 0.01


async def context_names(slot: Slot) -> dict[int, tuple[str, str]]:
    """The key and value behind each hash. Those that are rare, or that might be personal, have none."""
    return await slot.context_names.read()


async def keep_context_names(slot: Slot) -> None:
    """Tells the slot's watch which values are common, and stores the names that it has proved."""
    if (replica := slot.replica) is None:
        return
    tables = [table for route in slot.config.sources if len(table := replica.slot_evidence(route.learner).contexts)]
    watch = slot.context_watch
    watch.watch({value for table in tables for value in _common(table)})
    if proven := dict(watch.proven):
        in_use = {value for table in tables for value in table["values"][0].tolist()}
        await slot.context_names.write(proven, in_use)
        watch.settle(proven)


def _common(contexts: Table[Contexts]) -> list[int]:
    """A request uses one value of each key, so the busiest key's use is that of the table."""
    values, use = contexts["values"][0], contexts["value_use"][0]
    whole = np.bincount(values >> KEY_SHIFT, use).max()
    common: list[int] = values[(values > 0) & (use >= _LEAST_SHARE * whole)].tolist()
    return common
