"""A slot's record, arranged for deciding requests."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

from ennui import limits
from ennui.catalogue.index import NO_FILTER, Index, TagFilter, is_private
from ennui.contract.public import Ask
from ennui.contract.slots import SlotSettings
from ennui.engine.deciding import Engine
from ennui.engine.rules import Rules
from ennui.evidence.events import outcome_number
from ennui.experiments.assignment import Split
from ennui.experiments.tally import Design
from ennui.policies.base import Policy, RewardRange
from ennui.policies.fixed import FixedSettings
from ennui.policies.registry import AnyPolicy
from ennui.replica.segments import Role
from ennui.replica.state import Plan
from ennui.serving.slot_record import COMMON, PolicyLineage, SlotRecord

_NONE: frozenset[str] = frozenset()  # shared, as each empty set takes 216 bytes


class LearnerRoute(NamedTuple):
    """The learner that decides for one variant and segment."""

    learner: int
    source: int  # names its slot's evidence in that segment, among all slots'
    variant_index: int
    variant: str | None
    segment: str | None
    policy_name: str
    fixed_ids: tuple[str, ...] | None
    is_baseline: bool


class SlotConfig:
    def __init__(self, name: str, stored: bytes, now: float = 0) -> None:
        self.name = name
        self.etag = etag_of(stored)
        self.stored = stored
        record = self.read_record()
        self.number, self.version, self.created_at = record.number, record.version, record.created_at
        self.settings = settings = _shared(record.settings.without_ended(now).model_dump_json())
        self.expires_at = settings.next_end
        self.boosts = tuple((each.item, each.tag, each.factor) for each in settings.boosts)
        self.tags = frozenset(settings.tags) or _NONE
        self.fields = tuple(settings.fields)
        self.retired_by_hand = frozenset(record.retired_by_hand) or _NONE
        self.retired_or_pinned = self.retired_by_hand.union(settings.pinned_ids.values()) or _NONE
        self.pins = sorted((position - 1, item_id) for position, item_id in settings.pinned_ids.items())
        self.reward_bounds = settings.reward_range or (-limits.REWARD_MAGNITUDE, limits.REWARD_MAGNITUDE)
        self.rules = Rules(record.number, settings.frequency_cap, confirm_views=settings.confirm_views)
        self.engine_without_viewers = Engine(self.rules)
        variants = settings.variants
        self.experiment = record.experiments[-1].number if variants else 0
        self._split = None
        if variants:
            seed = record.experiments[-1].seed or name
            self._split = Split(seed, [each.name for each in variants], [each.weight for each in variants])
        self._open_variants = {variant.name: index for index, variant in enumerate(variants) if variant.weight}
        self.evidence_of = record.evidence_finder()
        self._routes = [
            {segment: self._route(index, lineage, segment) for segment in (COMMON, *settings.segments)}
            for index, lineage in enumerate(record.lineages[: len(variants) or 1])
        ]
        self.routes = [route for by_segment in self._routes for route in by_segment.values()]
        self.sources = list(self._routes[0].values())  # a route to each body of evidence in use
        self.variants = record.learners
        roles: dict[int, dict[int, Role]] = {each.number: {} for each in record.evidence}
        for lineage in record.lineages:
            for learner in lineage.learners.values():
                build = partial(
                    _build, lineage.policy, lineage.reward_range, lineage.goal, record.number << 16 | learner
                )
                roles[self._evidence_number(learner)][learner] = Role(
                    build, lineage.is_published, lineage.since_experiment
                )
        designs = {each.number: Design(len(each.variants), _number_of(each.goal)) for each in record.experiments}
        self.plan = Plan(roles, self._evidence_number, designs, record.ended, _number_of(settings.goal))

    def read_record(self) -> SlotRecord:
        """Not kept, since it would be a tenth of what a lightly used slot holds."""
        return SlotRecord.model_validate_json(self.stored)

    def route_for(
        self, viewer: bytes, segment: str | None, named_variant: str | None = None, chance: float = 0
    ) -> LearnerRoute:
        if self._split is None:
            index = 0
        elif named_variant in self._open_variants:
            index = self._open_variants[named_variant]
        elif viewer:
            index = self._split.of_viewer(int.from_bytes(viewer, "little"))
        else:
            index = self._split.at_random(chance)
        by_segment = self._routes[index]
        return by_segment.get(segment or COMMON) or by_segment[COMMON]

    def passes(self, ask: Ask, number: int, index: Index, *, in_baseline: bool = False) -> bool:
        """Whether an item that an editor named may be shown. It need not carry the slot's tags."""
        if not index.admits(number, filter_of(ask)):
            return False
        item_id = index.ids[number]
        barred = item_id == ask.about or item_id in ask.exclude or item_id in self.retired_by_hand
        barred |= not in_baseline and item_id in ask.shown
        return not barred and (ask.candidates is None or item_id in ask.candidates)

    def admits_private(self, item_id: str, tags: Iterable[str]) -> bool:
        """Whether an item with an `only:` tag is meant for this slot."""
        return item_id in self.settings.pinned_ids.values() or (is_private(self.tags) and self.tags.issubset(tags))

    def capped(self, rate: float | None) -> float | None:
        """An optimistic bound may pass the greatest reward that there is."""
        return rate if rate is None else min(rate, self.reward_bounds[1])

    def range_of(self, learner: int) -> RewardRange:
        """The range that the learner's evidence was set up for."""
        evidence = self.evidence_of(learner)
        return evidence.reward_range if evidence else None

    def _evidence_number(self, learner: int) -> int:
        evidence = self.evidence_of(learner)
        return evidence.number if evidence else 0

    def _route(self, index: int, lineage: PolicyLineage, segment: str) -> LearnerRoute:
        fixed_ids = lineage.policy.items if isinstance(lineage.policy, FixedSettings) else None
        learner = lineage.learners[segment]
        source = (self.number * 1024 + self._evidence_number(learner)) % 0xFFFFFFFF + 1
        name = lineage.policy.name
        return LearnerRoute(
            learner, source, index, lineage.variant, segment or None, name, fixed_ids, name == "baseline"
        )


def filter_of(ask: Ask) -> TagFilter:
    return (
        TagFilter(ask.tags, ask.any_tags, ask.exclude_tags)
        if ask.tags or ask.any_tags or ask.exclude_tags
        else NO_FILTER
    )


@lru_cache(maxsize=64)
def _shared(settings: str) -> SlotSettings:
    """Where there are thousands of slots, most are set up alike."""
    return SlotSettings.model_validate_json(settings)


def _number_of(goal: str | None) -> int:
    return outcome_number(goal) if goal else 0


def _build(settings: AnyPolicy, reward_range: RewardRange, goal: str | None, seed: int) -> Policy:
    policy = settings.build(None if goal else reward_range, seed)  # nothing bounds an event's value
    policy.goal = _number_of(goal)
    return policy


def etag_of(stored: bytes) -> str:
    return f'"{hashlib.blake2b(stored, digest_size=12).hexdigest()}"'
