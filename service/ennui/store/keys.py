"""The name of every key. Keys that one script touches share a hash tag, so Redis Cluster keeps them together."""

FORMAT_VERSION = 2

META = "ennui:{catalogue}:meta"
CHANGES = "ennui:{catalogue}:changes"
RECORD = "ennui:{catalogue}:record"
SLOTS = "ennui:{catalogue}:settings"
NUMBERS = "ennui:{catalogue}:ids"
LISTINGS = "ennui:{catalogue}:listings"
DATA = "ennui:{catalogue}:data"


def record_batch(batch: str) -> str:
    return f"{RECORD}:{batch}"


class SlotKeys:
    """Named by the slot's number, so a slot made again under an old name inherits nothing."""

    def __init__(self, number: int) -> None:
        self._prefix = f"ennui:{{slot:{number}}}:"
        self.state = self._prefix + "state"
        self.log = self._prefix + "log"
        self.snapshot = self._prefix + "snapshot"
        self.context_names = self._prefix + "context-names"
        self.missing_ids = self._prefix + "missing-ids"
        self.draft = self._prefix + "draft"
        self.draft_owner = self._prefix + "draft-owner"

    def receipt(self, writer: str) -> str:
        return f"{self._prefix}receipt:{writer}"

    def counted(self, block: int, part: str = "") -> str:
        return f"{self._prefix}counted:{block:x}{part}"

    def values(self, event_id: bytes) -> str:
        return f"{self._prefix}values:{event_id.hex()}"


def viewers(shard: int) -> tuple[str, str]:
    """The current generation of viewers' memories, and the one before."""
    return f"ennui:{{viewers:{shard}}}:current", f"ennui:{{viewers:{shard}}}:previous"


def clicks(shard: int) -> tuple[str, str]:
    """The same, of their latest clicks."""
    return f"ennui:{{viewers:{shard}}}:clicks", f"ennui:{{viewers:{shard}}}:previous-clicks"


def attribution(shard: int, event_id: bytes) -> str:
    return f"ennui:{{ids:{shard}}}:{event_id.hex()}"
