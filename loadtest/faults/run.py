"""Every fault, and how one is run."""

from collections.abc import Callable

from loadtest.faults import of_redis, of_service, overload
from loadtest.faults.stage import Stage
from loadtest.faults.trial import Trial

_IN_ORDER: list[Callable[[Stage, Trial], None]] = [
    of_service.clocks_apart,
    of_redis.redis_killed,
    of_redis.redis_paused,
    of_redis.redis_full,
    of_redis.redis_read_only,
    of_redis.scripts_flushed,
    of_redis.replies_dropped,
    of_service.worker_killed,
    overload.overload,
    of_service.shutdown,
    of_redis.redis_absent_at_start,  # it starts the instance that the one before has stopped
    of_redis.embedded_killed,
    of_redis.disk_full,
]
FAULTS = {fault.__name__.replace("_", "-"): fault for fault in _IN_ORDER}


def inject(name: str, stage: Stage, *, timed: bool) -> Trial:
    trial, logged = Trial(timed=timed), set(stage.tracebacks())
    FAULTS[name](stage, trial)
    trial.audit.wrong += [line for line in stage.tracebacks() if line not in logged]
    return trial
