"""Policies as a command line names them."""

import json
import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ennui.errors import InvalidError
from ennui.policies.base import Choices, Policy, PolicySettings, Pool, Requests
from ennui.policies.fixed import Fixed, FixedSettings
from ennui.policies.published import PublishedSettings
from ennui.policies.registry import AnyPolicy
from ennui.policies.ssucb import SsucbSettings
from ennui.policies.ucb_tp import UcbTpSettings
from ennui.simulation.audience import Audience, PaperAudience
from ennui.simulation.run import play
from ennui.simulation.shortcuts import play_oracle, play_published, play_ssucb
from ennui.simulation.world import World, causes


class OracleSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Literal["oracle"] = "oracle"


_SETTINGS: TypeAdapter[PolicySettings | OracleSettings] = TypeAdapter(
    Annotated[AnyPolicy | UcbTpSettings | SsucbSettings | OracleSettings, Field(discriminator="name")]
)


class Contender(NamedTuple):
    label: str
    settings: PolicySettings | OracleSettings


ORACLE = Contender("oracle", OracleSettings())
SIMULATOR_ONLY = (OracleSettings, UcbTpSettings, SsucbSettings)


def contender(text: str, world: World) -> Contender:
    """From a policy's name, or its settings as JSON. What a published policy needs and was not given, it is told."""
    try:
        given = json.loads(text) if text.lstrip().startswith("{") else {"name": text}
        return Contender(text, _SETTINGS.validate_python(_told(given, world) | given))
    except ValidationError as error:
        raise InvalidError(f"policy {text}: {causes(error)}") from error
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"policy {text} is not valid JSON: {error}") from error


def _told(given: dict[str, Any], world: World) -> dict[str, Any]:
    horizon = {"horizon": world.requests}
    match given.get("name"):
        case "ucb-threshold" if not given.keys() & {"delta", "total_rotting", "abrupt_changes"}:
            return horizon | {"total_rotting": 1, "beta": world.items.beta or 1}
        case "ucb-threshold" | "ucb-threshold-exp3" | "ssucb":
            return horizon
        case "ucb-tp":
            return horizon | {"rotting_rate": 1 / math.log(world.requests)}
        case "baseline":
            raise InvalidError("policy baseline: a world's requests bring no list; use fixed or newest")
        case "fixed":
            return {"items": list(range(len(world.audience.positions)))}
    return {}


class _Listed(Fixed):
    """Narrows the pool to the list, as the service does. A simulated item's id is its number."""

    def __init__(self, ids: tuple[str, ...]) -> None:
        if not all(item.isdecimal() and len(item) < 10 for item in ids):
            raise InvalidError("policy fixed: a simulated item's id is its number, counted from 0")
        self._items = np.array(list(dict.fromkeys(map(int, ids)))[::-1], np.int32)

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        return super().choose(requests._replace(pool=Pool(self._items[self._items < len(requests.pool.items)])), rng)


def build(settings: PolicySettings, world: World, seed: int) -> Policy:
    return _Listed(settings.items) if isinstance(settings, FixedSettings) else settings.build(world.reward_range, seed)


def compete(audience: Audience, entrant: Contender, seed: int, workers: int = 1) -> Iterator[int]:
    """Like `play`, by the quickest way that gives the same result."""
    settings, world = entrant.settings, audience.world
    if isinstance(settings, OracleSettings):
        return play_oracle(audience)
    if isinstance(audience, PaperAudience) and isinstance(settings, PublishedSettings):
        return play_published(audience, settings.schedule(seed))
    if isinstance(audience, PaperAudience) and isinstance(settings, SsucbSettings):
        return play_ssucb(audience, math.isqrt(min(settings.horizon, world.requests)))
    return play(audience, build(settings, world, seed), seed, workers=workers)
