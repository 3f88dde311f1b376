"""The names that users give to slots, variants, segments, events and keys."""

from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from ennui import limits

NAME_PATTERN = r"^[^/\x00-\x1f\x7f]+$"
RESERVED_EVENTS = frozenset({"impression", "view", "reward", "revision", "revive", "retire", "empty"})


def _is_free(name: str) -> str:
    if name in RESERVED_EVENTS:
        raise ValueError(f"{name!r} is the name of one of Ennui's own events")
    return name


Name = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_LENGTH, pattern=NAME_PATTERN)]
EventName = Annotated[Name, AfterValidator(_is_free)]
