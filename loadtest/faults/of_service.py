"""What can happen to the service's own processes."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

from loadtest.faults.ahead import SKEW_SECONDS
from loadtest.faults.audit import Click
from loadtest.faults.stage import Stage
from loadtest.faults.trial import ANSWER_SECONDS, RECOVERY_SECONDS, Trial
from loadtest.harness.processes import wait_until

_FROZEN_SECONDS = 0.6


def worker_killed(stage: Stage, trial: Trial) -> None:
    with trial.under_load(*stage.instances(), answer_seconds=_FROZEN_SECONDS + ANSWER_SECONDS):
        trial.traffic.may_disconnect = True
        busiest = max(stage.workers(), key=lambda worker: len(worker.net_connections("tcp4")))
        busiest.suspend()  # so that it dies with work in hand, and a health check unanswered
        time.sleep(_FROZEN_SECONDS)
        busiest.kill()
        killed_at = time.monotonic()
        wait_until(lambda: not busiest.is_running(), 30, "the supervisor noticing")
        stage.wait_for_workers()
        seconds = time.monotonic() - killed_at
        trial.audit.expect_in_time(seconds <= RECOVERY_SECONDS, f"the worker was replaced after {seconds:.1f} s")
        trial.notes.append(f"replaced in {seconds:.1f} s")
        trial.settle()


def clocks_apart(stage: Stage, trial: Trial) -> None:
    """They are apart in every trial of two instances. Here nothing else happens."""
    first, second = stage.instances()
    behind, ahead = (parsedate_to_datetime(each.http.get("/healthz").headers["Date"]) for each in (first, second))
    skew = (ahead - behind).total_seconds()
    trial.audit.expect(abs(skew - SKEW_SECONDS) < 5, f"the clocks were {skew:.0f} s apart")
    with trial.under_load(first, second, wait=SKEW_SECONDS - 5):  # by the wrong clock, clicks would be late
        trial.shelf.edit(second.http, turn_in_seconds=0.2)
        time.sleep(0.7)
    trial.expect_no_trouble()


def shutdown(stage: Stage, trial: Trial) -> None:
    """A click is held on its way to Redis while the instance is told to stop."""
    first, second = stage.instances()
    with trial.under_load(first, second), ThreadPoolExecutor() as pool:
        trial.traffic.may_disconnect = True
        while (answer := second.http.post("/recommend", json={"slot": trial.shelf.slot}).json())["degraded"]:
            trial.audit.count("in doubt")
        trial.audit.count("impressions")
        click = Click(answer["items"][0]["impression"], answer["items"][0]["id"], reward=1)
        stage.relay.signal(signal.SIGSTOP)
        try:
            held = pool.submit(second.http.post, "/feedback", json=click.reports[0])
            time.sleep(0.3)
            second.signal(signal.SIGTERM)
            time.sleep(0.4)
        finally:
            stage.relay.signal(signal.SIGCONT)
        receipt = held.result()
        trial.audit.expect(receipt.json() == {"status": "recorded"}, f"a click in flight got {receipt.text}")
        trial.audit.acknowledged.append(click)
        assert second.popen
        trial.audit.expect(second.popen.wait(30) == 0, "the instance ended with an error")
        trial.use(first)
        trial.settle()
