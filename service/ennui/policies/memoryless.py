"""The base of policies that learn nothing."""

from ennui.evidence.events import Events
from ennui.policies.base import Explanation, Items, Policy, Retirement, Snapshot


class Memoryless(Policy):
    learns = False

    def observe(self, events: Events) -> list[Retirement]:
        return []

    def explain(self, item: int, now: float) -> Explanation:
        return Explanation("kept")

    def forget(self, items: Items) -> None:
        pass

    def snapshot(self) -> Snapshot:
        return {}

    def restore(self, snapshot: Snapshot) -> None:
        pass
