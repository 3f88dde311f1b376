"""What is stored about a slot beside its settings, and how that follows a change to them."""

from collections.abc import Callable

from pydantic import BaseModel, ConfigDict, Field

from ennui import limits
from ennui.contract.slots import SlotSettings, Variant
from ennui.errors import InvalidError
from ennui.policies.base import RewardRange
from ennui.policies.published import PublishedSettings
from ennui.policies.registry import AnyPolicy
from ennui.replica.counts import Counts, EndedLearners

COMMON = ""  # the segment of requests that name none, or an undeclared one
_RESTING_RULES = 4
_EARLIER_RANGES = 4
_BLOCK = 1024  # of learners' numbers; more than a slot ever has bodies of evidence at once
_LAST_LEARNER = 2**31 - 1


class EvidenceRecord(BaseModel):
    """Names one body of the slot's evidence.

    Its learners' numbers are its own plus a multiple of `_BLOCK`. So late feedback finds it after the learner is gone,
    and the record does not grow with each change of policy.
    """

    number: int
    segment: str
    reward_range: RewardRange
    format_1_learners: list[int] = []


class PolicyLineage(BaseModel):
    """One policy's learning in a slot: a learner for each segment.

    It ends with the policy or the variant, and the next starts from the evidence. A published rule cannot, so its
    lineage outlives renaming and promotion, and rests in case the rule returns.
    """

    variant: str | None
    policy: AnyPolicy
    reward_range: RewardRange
    goal: str | None = None
    learners: dict[str, int] = {}
    since_experiment: int | None = None  # while it is a variant

    @property
    def aim(self) -> tuple[AnyPolicy, RewardRange, str | None]:
        return self.policy, self.reward_range, self.goal

    @property
    def is_published(self) -> bool:
        return isinstance(self.policy, PublishedSettings)


class Experiment(BaseModel):
    number: int
    variants: list[Variant]
    started_at: float
    ended_at: float | None = None
    promoted: str | None = None
    goal: str | None = None
    # The defaults are those of an experiment begun under format 1.
    seed: str | None = None  # of its split; None: the slot's name
    counts_requests: bool = False


class SlotRecord(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    number: int
    created_at: float = 0
    version: int = 0
    settings: SlotSettings = SlotSettings()
    # One for each variant, or just one; then the published rules that rest.
    lineages: list[PolicyLineage] = Field(default=[], alias="lines")
    evidence: list[EvidenceRecord] = []  # latest in use first
    last_learner: int = 0
    experiments: list[Experiment] = []
    retired_by_hand: list[str] = []
    ended: EndedLearners = EndedLearners()

    @property
    def learners(self) -> dict[int, str | None]:
        """Each one's variant."""
        return {learner: lineage.variant for lineage in self.lineages for learner in lineage.learners.values()}

    def keep_retirements(self, before: "SlotRecord", counts: Counts) -> None:
        """Of the learners that this record no longer has. The counts must be up to date under the one before."""
        self.ended = counts.end_all_but(self.learners, before.learners | before.ended.variants)

    def change_settings(self, settings: SlotSettings, now: float, promoted: str | None = None) -> None:
        if settings.variants != self.settings.variants or _measure(settings) != _measure(self.settings):
            self._next_experiment(settings, now)
        self.settings = settings
        self._keep_evidence()
        wanted: list[tuple[str | None, AnyPolicy]] = [(variant.name, variant.policy) for variant in settings.variants]
        since = self.experiments[-1].number if wanted else None
        lineages = [
            PolicyLineage(
                variant=name,
                policy=policy,
                reward_range=settings.reward_range,
                goal=settings.goal,
                since_experiment=since,
            )
            for name, policy in wanted or [(None, settings.policy)]
        ]
        spare = list(self.lineages)
        # A published rule keeps its own learning if it can, and otherwise takes over what the same rule learned.
        for must_be_own in (True, False):
            for lineage in (lineage for lineage in lineages if not lineage.learners):
                for old in spare:
                    if old.aim != lineage.aim:
                        continue
                    goes_on = old.variant == lineage.variant and (old.since_experiment is None) == (since is None)
                    is_own = old.variant == (promoted or lineage.variant)
                    if (is_own or not must_be_own) if old.is_published else goes_on:
                        lineage.learners = old.learners
                        if goes_on:
                            lineage.since_experiment = old.since_experiment
                        spare.remove(old)
                        break
        resting = [old.model_copy(update={"since_experiment": None}) for old in spare if old.is_published]
        self.lineages = lineages + resting[:_RESTING_RULES]
        evidence_of = self.evidence_finder()
        for lineage in self.lineages:
            lineage.learners = {name: learner for name, learner in lineage.learners.items() if evidence_of(learner)}
        for lineage in lineages:
            self._add_learners(lineage)

    def evidence_finder(self) -> Callable[[int], EvidenceRecord | None]:
        """Finds the evidence of any learner that the slot ever had, if it is still kept."""
        by_place = {each.number % _BLOCK: each for each in self.evidence}
        listed = {learner: each for each in self.evidence for learner in each.format_1_learners}

        def find(learner: int) -> EvidenceRecord | None:
            evidence = by_place.get(learner % _BLOCK)
            return evidence if evidence and learner >= evidence.number else listed.get(learner)

        return find

    def _keep_evidence(self) -> None:
        """That of the declared segments, then that of the latest other segments and ranges."""
        bounds, declared = self.settings.reward_range, dict.fromkeys([COMMON, *self.settings.segments])
        own = {each.segment: each for each in self.evidence if each.reward_range == bounds}
        undeclared = [each for each in own.values() if each.segment not in declared][: limits.SEGMENTS]
        ranges = list(dict.fromkeys(each.reward_range for each in self.evidence if each.reward_range != bounds))
        earlier = [each for each in self.evidence if each.reward_range in ranges[:_EARLIER_RANGES]]
        if new := [segment for segment in declared if segment not in own]:
            block, taken = self._next_block(), {each.number % _BLOCK for each in self.evidence}
            for segment, place in zip(new, sorted(set(range(_BLOCK)) - taken), strict=False):
                own[segment] = EvidenceRecord(number=block + place, segment=segment, reward_range=bounds)
        self.evidence = [own[segment] for segment in declared] + undeclared + earlier

    def _add_learners(self, lineage: PolicyLineage) -> None:
        declared = self.evidence[: len({COMMON, *self.settings.segments})]
        if new := [each for each in declared if each.segment not in lineage.learners]:
            block = self._next_block()
            lineage.learners |= {each.segment: block + each.number % _BLOCK for each in new}

    def _next_block(self) -> int:
        block = (self.last_learner // _BLOCK + 1) * _BLOCK
        if block > _LAST_LEARNER:
            raise InvalidError("policy: this slot has had its limit of two million policies and variants")
        self.last_learner = block + _BLOCK - 1
        return block

    def _next_experiment(self, settings: SlotSettings, now: float) -> None:
        if self.settings.variants:
            self.experiments[-1].ended_at = now
        if not settings.variants:
            return
        number = len(self.experiments) + 1
        if number > limits.EXPERIMENTS:
            raise InvalidError(f"variants: this slot has run its limit of {limits.EXPERIMENTS:,} experiments")
        # Viewers are drawn afresh, or each side would inherit what the last experiment did to them.
        only_reweighted = _treatments(settings) == _treatments(self.settings)
        seed = self.experiments[-1].seed if only_reweighted else f"{self.number}/{number}"
        self.experiments.append(
            Experiment(
                number=number,
                variants=settings.variants,
                started_at=now,
                goal=settings.goal,
                seed=seed,
                counts_requests=True,
            )
        )


def _measure(settings: SlotSettings) -> tuple[RewardRange, str | None]:
    return settings.reward_range, settings.goal


def _treatments(settings: SlotSettings) -> dict[str, object]:
    return {variant.name: (variant.policy, _measure(settings)) for variant in settings.variants}
