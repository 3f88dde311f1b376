"""What the client was told, to hold against what the service says it counted."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import httpx

from ennui import limits


@dataclass
class Click:
    token: str
    item: str
    reward: float  # of many sizes, so that a lost click and a doubled one do not cancel out
    sent: int = 0

    @property
    def body(self) -> dict[str, Any]:
        return {"impression": self.token, "reward": self.reward}


@dataclass
class Audit:
    counts: Counter[str] = field(default_factory=Counter)
    acknowledged: list[Click] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    slow: list[str] = field(default_factory=list)  # promises about time, which a busy machine can break
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, name: str, amount: int = 1) -> None:
        with self._lock:
            self.counts[name] += amount

    def expect(self, holds: object, complaint: str) -> None:
        if not holds:
            self.wrong.append(complaint)

    def expect_in_time(self, holds: object, complaint: str) -> None:
        if not holds:
            self.slow.append(complaint)

    def check_counts(self, http: httpx.Client, slot: str) -> None:
        """Once traffic has stopped and every click has been acknowledged."""
        clicks, counts = self.acknowledged, self.counts
        self.expect(clicks, "no click was acknowledged")
        totals = http.get(f"/slots/{slot}").raise_for_status().json()
        counted, sent = (totals["feedback"], totals["reward"]), (len(clicks), sum(click.reward for click in clicks))
        self.expect(counted == sent, f"clicks and their sum: {sent} acknowledged, {counted} counted")
        # An impression may be stored and its answer then lost or degraded.
        self.expect(
            0 <= totals["impressions"] - counts["impressions"] <= counts["in doubt"],
            f"impressions: {counts['impressions']} received and {counts['in doubt']} in doubt, "
            f"{totals['impressions']} counted",
        )
        histories = http.get(f"/slots/{slot}/histories", params={"limit": 1000}).raise_for_status().json()["histories"]
        by_item = Counter({history["id"]: history["feedback"] for history in histories})
        self.expect(by_item == Counter(click.item for click in clicks), "the items' histories hold other clicks")
        in_histories = sum(history["impressions"] for history in histories)
        self.expect(in_histories == totals["impressions"], f"the items' histories hold {in_histories} impressions")
        for start in range(0, len(clicks), limits.FEEDBACK_PER_CALL):
            again = [click.body for click in clicks[start : start + limits.FEEDBACK_PER_CALL]]
            receipts = http.post("/feedback", json=again).raise_for_status().json()
            statuses = Counter(receipt["status"] for receipt in receipts)
            self.expect(statuses.keys() == {"duplicate"}, f"acknowledged clicks, sent again, were {dict(statuses)}")
