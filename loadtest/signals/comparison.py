"""`auto`'s clicks with a signal, over its clicks in the same world without."""

import json
import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Annotated, Any

import numpy as np
import typer

from ennui.errors import InvalidError
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.policy import DEFAULTS, Auto
from ennui.simulation.audience import audience_of
from ennui.simulation.report import progress_bar
from ennui.simulation.run import play
from ennui.simulation.study import standard_error
from ennui.simulation.world import World
from loadtest.edge.random_worlds import FIRST_UNSEEN_WORLD
from loadtest.signals.random_worlds import KINDS, SUBJECTS, random_worlds


def earned(world: World, seed: int, constants: Constants) -> float:
    audience = audience_of(world, seed)
    deque(play(audience, Auto(constants), seed), 0)
    return audience.earned


def log_gains(subject: str, kinds: Sequence[str], constants: Constants, number: int) -> dict[str, float]:
    """By kind of world. Those that differ only in what is withheld share one run without it."""
    gains, without = {}, dict[str, float]()
    for kind, world in random_worlds(subject, number).items():
        if kind not in kinds:
            continue
        truth = world.model_dump_json(exclude={"past": {"told"}, "dates": {"told"}})
        if truth not in without:
            withholding = world.model_copy(update={"withheld": (SUBJECTS[subject].sent_as,)})
            without[truth] = earned(withholding, number, constants)
        gains[kind] = math.log(earned(world, number, constants) / without[truth])
    return gains


def summary(subject: str, kind: str, gains: list[float]) -> dict[str, Any]:
    ratio = math.exp(np.mean(gains))
    return {
        "signal": subject,
        "kind": kind,
        "gain": ratio - 1,
        "stderr": ratio * (standard_error(np.array(gains)) or 0),
        "worst": math.expm1(min(gains)),
        "worlds": len(gains),
    }


def _constants(changes: list[str]) -> Constants:
    constants = DEFAULTS
    for change in changes:
        name, _, value = change.partition("=")
        try:
            constants = constants._replace(**{name: float(value)})
        except (TypeError, ValueError) as error:
            raise InvalidError(
                f"--set {change}: give NAME=NUMBER, with one of {', '.join(Constants._fields)}"
            ) from error
    return constants


def signals(
    signal: Annotated[list[str] | None, typer.Option(help="Repeats.", show_default=", ".join(SUBJECTS))] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Repeats.", show_default=", ".join(KINDS))] = None,
    worlds: Annotated[int, typer.Option(min=2, max=FIRST_UNSEEN_WORLD, help="To draw for each signal.")] = 80,
    unseen: Annotated[bool, typer.Option("--unseen", help="Draw the worlds that are kept out of tuning.")] = False,
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="A constant of auto: NAME=NUMBER. Repeats.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run worlds in.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON each.")] = False,
) -> None:
    """Print what sending each signal does to auto's clicks, where it is real, meaningless and misleading."""
    subjects, constants = list(dict.fromkeys(signal or SUBJECTS)), _constants(changes or [])
    for option, given, known in ("signal", signal, SUBJECTS), ("kind", kind, KINDS):
        if unknown := [name for name in given or () if name not in known]:
            raise InvalidError(f"--{option} {unknown[0]}: choose among {', '.join(known)}")
    numbers = range(FIRST_UNSEEN_WORLD * unseen, FIRST_UNSEEN_WORLD * unseen + worlds)
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for subject in subjects:
            found = []
            with progress_bar(subject, worlds) as advance:
                for gains in pool.map(partial(log_gains, subject, kind or KINDS, constants), numbers):
                    found.append(gains)
                    advance(1)
            for each in found[0]:
                row = summary(subject, each, [gains[each] for gains in found])
                line = "{signal:<9}{kind:<12}{gain:+8.1%} ± {stderr:<6.1%} worst world {worst:+.0%}".format(**row)
                print(json.dumps(row) if as_json else line, flush=True)
