"""A slot's `max_per_tag`. Items past a limit are dropped from a policy's answer, and it is asked for others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TypeAlias

from ennui.catalogue.index import Index, TagFilter
from ennui.engine.deciding import Pins
from ennui.policies.base import NO_ITEM, Choices
from ennui.serving.slot_config import SlotConfig

ANY_TAG = "*"
# A pool without some tags takes time to make. So at first only the dropped items are left out, then their tags, and in
# the end every tag that is full, after which each round gains an item.
_ROUNDS_BY_ITEM, _ROUNDS_BY_BREACH = 2, 4

# For these requests, so many items from outside these tags, and for each request outside its list.
ChooseAgain: TypeAlias = Callable[[list[int], int, tuple[str, ...], list[list[int]]], Choices]


class Variety:
    """The room that one answer has left for each tag."""

    __slots__ = ("_default", "_room", "_tags")

    def __init__(self, config: SlotConfig, wanted: TagFilter, index: Index, items: Iterable[int] = ()) -> None:
        limits, unlimited = config.settings.max_per_tag, 1 << 30
        self._default, self._tags = limits.get(ANY_TAG, unlimited), index.tags
        self._room = dict.fromkeys((*config.tags, *wanted.all, *wanted.any), unlimited) | limits
        for item in items:
            self.add(item)

    def over_limit(self, item: int) -> list[str]:
        return [tag for tag in self._tags[item] if self._room.get(tag, 1) <= 0]

    def add(self, item: int) -> None:
        for tag in self._tags[item]:
            self._room[tag] = self._room.get(tag, self._default) - 1

    def full(self) -> set[str]:
        return {tag for tag, room in self._room.items() if room <= 0}


class _Answer:
    __slots__ = ("breached", "kept", "missing", "offered", "variety")

    def __init__(self, variety: Variety, wanted: int) -> None:
        self.variety, self.missing = variety, wanted
        self.kept: list[tuple[int, int]] = []  # items and their flags
        self.offered: list[int] = []
        self.breached: set[str] = set()

    def offer(self, chosen: Sequence[tuple[int, int]]) -> None:
        for item, flags in chosen:
            self.offered.append(item)
            if breached := self.variety.over_limit(item):
                self.breached.update(breached)
            elif self.missing:
                self.variety.add(item)
                self.kept.append((item, flags))
                self.missing -= 1
        if not chosen:
            self.missing = 0

    def tags_to_avoid(self, turn: int) -> tuple[str, ...]:
        if turn <= _ROUNDS_BY_ITEM:
            return ()
        return tuple(sorted(self.breached if turn <= _ROUNDS_BY_BREACH else self.variety.full()))


def vary(choices: Choices, pins: Pins, config: SlotConfig, wanted: TagFilter, index: Index, again: ChooseAgain) -> None:
    """Changes `choices`. Pins count towards the limits, and are never dropped."""
    pinned, short = {item for _, item in pins}, {}
    for row, chosen in enumerate(_rows(choices)):
        own = [each for each in chosen if each[0] not in pinned] if pins else chosen
        answer = _Answer(Variety(config, wanted, index, pinned), len(own))
        answer.offer(own)
        if answer.missing:
            short[row] = answer, {item: flags for item, flags in chosen if item in pinned}
    for turn in count(1):
        groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, (answer, _) in short.items():
            if answer.missing:
                groups[answer.tags_to_avoid(turn)].append(row)
        if not groups:
            break
        for without, rows in groups.items():
            answers = [short[row][0] for row in rows]
            more = again(
                rows, max(each.missing for each in answers), without, [[*pinned, *each.offered] for each in answers]
            )
            for answer, chosen in zip(answers, _rows(more), strict=True):
                answer.offer(chosen)
    for row, (answer, pin_flags) in short.items():
        for position, item in pins:
            answer.kept.insert(position, (item, pin_flags[item]))
        padded = answer.kept + [(NO_ITEM, 0)] * (choices.items.shape[1] - len(answer.kept))
        choices.items[row], choices.flags[row] = zip(*padded, strict=True)


def _rows(choices: Choices) -> list[list[tuple[int, int]]]:
    rows = zip(choices.items.tolist(), choices.flags.tolist(), strict=True)
    return [[each for each in zip(items, flags, strict=True) if each[0] != NO_ITEM] for items, flags in rows]
