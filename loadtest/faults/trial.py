"""One fault's course: traffic, the fault, recovery, and the audit."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import httpx

from loadtest.faults.audit import Audit
from loadtest.faults.shelf import Shelf
from loadtest.faults.traffic import Traffic
from loadtest.harness.processes import wait_until

ANSWER_SECONDS = 0.25
RECOVERY_SECONDS = 5
_GIVE_UP_SECONDS = 60
_SPREAD_SECONDS = 0.3  # for an edit to reach every worker
_OUTAGE_SECONDS = 1.0


class Instance(Protocol):
    url: str
    http: httpx.Client


class Trial:
    def __init__(self, *, timed: bool) -> None:
        """Unless `timed`, the machine may be busy: counts are checked, and timings are not."""
        self.timed = timed
        self.audit = Audit()
        self.recovery_seconds = 0.0
        self.notes: list[str] = []
        self.shelf: Shelf
        self.traffic: Traffic
        self._instances: list[Instance] = []

    @property
    def failures(self) -> list[str]:
        return list(dict.fromkeys(self.audit.wrong + (self.audit.slow if self.timed else [])))

    @contextmanager
    def under_load(
        self, *instances: Instance, answer_seconds: float = ANSWER_SECONDS, **slot_settings: object
    ) -> Iterator[None]:
        self._instances = list(instances)
        self.shelf = Shelf(instances[0].http, _SPREAD_SECONDS if self.timed else 1, **slot_settings)
        self.traffic = Traffic([instance.url for instance in instances], self.shelf, self.audit)
        try:
            self.settle()
            yield
        finally:
            self.traffic.stop()
        slowest = self.traffic.slowest
        self.audit.expect_in_time(slowest <= answer_seconds, f"/recommend took {slowest * 1000:.0f} ms")
        for instance in self._instances:
            self.audit.check_counts(instance.http, self.shelf.slot)
        self.shelf.clear(instances[0].http)

    def use(self, *instances: Instance) -> None:
        self._instances = list(instances)
        self.traffic.urls = [instance.url for instance in instances]

    def settle(self) -> None:
        """Wait for traffic to flow well, and note how long trouble lasted from now."""
        began = time.monotonic()
        self.traffic.start_counting()
        try:
            wait_until(self.traffic.flows_well, _GIVE_UP_SECONDS, "traffic flowing well")
        except TimeoutError as error:
            raise TimeoutError("\n".join([str(error), *self.failures[:5]])) from None
        seconds = self.traffic.last_trouble_at - began
        self.audit.expect_in_time(seconds <= RECOVERY_SECONDS, f"recovery took {seconds:.1f} s")
        self.recovery_seconds = max(self.recovery_seconds, seconds)

    def outage(self, begin: Callable[[], object], end: Callable[[], object], seconds: float = _OUTAGE_SECONDS) -> None:
        """Just before it an item is taken down; during it, one item's time ends and another's starts."""
        audit, shelf, counts = self.audit, self.shelf, self.audit.counts
        shelf.edit(self._instances[0].http, turn_in_seconds=_SPREAD_SECONDS + 0.2)
        time.sleep(_SPREAD_SECONDS)
        begin()
        try:
            time.sleep(seconds)
            wait_until(lambda: counts["degraded"] and counts["clicks to retry"], _GIVE_UP_SECONDS, "an outage")
        finally:
            end()
        self.settle()
        audit.expect(self.traffic.degraded_items, "degraded answers had no items")
        audit.expect_in_time(shelf.id("starting") in self.traffic.degraded_items, "an item did not start on time")

    def expect_no_trouble(self) -> None:
        trouble = self.audit.counts["degraded"] + self.audit.counts["clicks to retry"]
        self.audit.expect_in_time(not trouble, f"{trouble} calls were degraded or refused")
