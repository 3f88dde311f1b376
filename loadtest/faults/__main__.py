"""`python -m loadtest.faults`"""

import shutil
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ennui.errors import EnnuiError, InvalidError
from loadtest.faults.run import FAULTS, inject
from loadtest.faults.stage import Stage
from loadtest.faults.trial import Trial
from loadtest.harness.command import run

_ROW = "{:<22} {:>6} {:>7} {:>8} {:>8} {:>9}  {}"


def faults(
    short: Annotated[bool, typer.Option("--short", help="Check the counts only, as a busy machine can.")] = False,
    repeat: Annotated[int, typer.Option(min=1, help="Passes, all on the same processes.")] = 1,
    only: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(FAULTS)}.")] = None,
) -> None:
    """Inject each fault under load, and check that no acknowledged click or purchase is lost or doubled."""
    if unknown := set(only or ()) - FAULTS.keys():
        raise InvalidError(f"--only: {', '.join(unknown)} is not among {', '.join(FAULTS)}")
    folder, clicks, wrong, slow = Path(tempfile.mkdtemp(prefix="ennui-faults-")), 0, 0, 0
    orders: Counter[str] = Counter()
    with closing(Stage(folder)) as stage:
        for number in range(1, repeat + 1):
            began = time.monotonic()
            print(_ROW.format(f"Pass {number}", "clicks", "retried", "degraded", "slowest", "recovery", ""))
            for name in only or FAULTS:
                trial = inject(name, stage, timed=not short)
                _report(name, trial)
                clicks += len(trial.audit.acknowledged)
                orders.update(
                    "refunds" if not report["value"] else "corrections" if place else "purchases"
                    for click in trial.audit.acknowledged
                    for place, report in enumerate(report for report in click.reports if "id" in report)
                )
                wrong += bool(trial.audit.wrong)
                slow += bool(trial.failures and not trial.audit.wrong)
            print(f"{time.monotonic() - began:.0f} s\n")
    if wrong or slow:
        raise EnnuiError(f"{wrong} trials went wrong and {slow} more were too slow; the logs are in {folder}")
    shutil.rmtree(folder)
    print(f"{repeat} of {repeat} passed: each of {clicks:,} acknowledged clicks counted exactly once.")
    print("So did", ", ".join(f"{count:,} {name}" for name, count in orders.most_common()))


def _report(name: str, trial: Trial) -> None:
    counts = trial.audit.counts
    figures = (len(trial.audit.acknowledged), counts["clicks to retry"], counts["degraded"])
    times = (f"{trial.traffic.slowest * 1000:.0f} ms", f"{trial.recovery_seconds:.1f} s")
    print(_ROW.format(name, *figures, *times, "; ".join(trial.notes)), flush=True)
    for failure in trial.failures[:10]:
        print(f"  FAILED: {failure}", flush=True)


if __name__ == "__main__":
    run(faults)
