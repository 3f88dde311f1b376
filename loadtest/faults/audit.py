"""What the client was told, to hold against what the service says it counted."""

import random
import secrets
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import httpx

from ennui import limits


@dataclass
class Click:
    """All that follows one impression. Each report is sent until it is acknowledged, and only then the next."""

    token: str
    item: str
    reward: float  # of many sizes, so that a lost click and a doubled one do not cancel out
    reports: list[dict[str, Any]] = field(default_factory=list)
    cents: int = 0  # of the purchase that stands at the end
    done: int = 0
    sent: int = 0  # times, of the report in hand

    def __post_init__(self) -> None:
        self.reports = self.reports or [{"impression": self.token, "reward": self.reward}]


def any_click(rng: random.Random, token: str, item: str, viewer: str | None) -> Click:
    """A reward, perhaps after a bare click; or a purchase, before or after its click, and perhaps put right."""
    bare, reward, chance = {"impression": token}, rng.randint(1, 64) / 64, rng.random()
    if chance < 0.5:
        return Click(token, item, reward, [bare, bare | {"reward": reward}] if chance < 0.1 else [])
    first, corrected = rng.sample(range(1, 50_000), 2)
    amounts = rng.choice([[first], [first, corrected], [first, 0], [first, corrected, 0]])
    order = {"event": "purchase", "id": secrets.token_hex(8)}
    by_viewer = viewer and rng.random() < 0.8
    target = {"viewer": viewer, "item": item} if by_viewer else bare
    reports: list[dict[str, Any]] = [
        {**order, **(target if place == 0 or rng.random() < 0.5 else {}), "value": cents / 100}
        for place, cents in enumerate(amounts)
    ]
    reports.insert(0 if by_viewer else rng.randint(0, 1), bare)
    return Click(token, item, 1, reports, amounts[-1])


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
        self._check_purchases(totals, histories, http.get(f"/slots/{slot}/report").raise_for_status().json()["totals"])

        reports = [report for click in clicks for report in click.reports]
        for start in range(0, len(reports), limits.FEEDBACK_PER_CALL):
            again = reports[start : start + limits.FEEDBACK_PER_CALL]
            receipts = http.post("/feedback", json=again).raise_for_status().json()
            statuses = Counter(receipt["status"] for receipt in receipts)
            self.expect(statuses.keys() == {"duplicate"}, f"acknowledged clicks, sent again, were {dict(statuses)}")

    def _check_purchases(self, totals: dict[str, Any], histories: list[dict[str, Any]], days: dict[str, Any]) -> None:
        def purchases(counted: dict[str, Any]) -> tuple[int, float]:
            found = counted["events"].get("purchase", {"count": 0, "value": 0})
            return found["count"], found["value"]

        def expected(item: str | None = None) -> tuple[int, float]:
            amounts = [click.cents for click in self.acknowledged if click.cents and item in (None, click.item)]
            return len(amounts), sum(amounts) / 100

        self.expect(
            purchases(totals) == expected(), f"purchases: {expected()} acknowledged, {purchases(totals)} counted"
        )
        for history in histories:
            self.expect(purchases(history) == expected(history["id"]), "the items' histories hold other purchases")
        for total in ("impressions", "reward", "events"):
            self.expect(days[total] == totals[total], f"{total}: {totals[total]} in all, and {days[total]} by day")
