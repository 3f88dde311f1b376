"""What is stored about a slot beside its settings, and how that follows a change to them."""

from pydantic import BaseModel, ConfigDict, Field

from ennui import limits
from ennui.contract.slots import SlotSettings, Variant
from ennui.errors import InvalidError
from ennui.policies.base import RewardRange
from ennui.policies.registry import AnyPolicy

COMMON = ""  # the segment of requests that name none, or an undeclared one
_RESTING_LINEAGES = 4


class PolicyLineage(BaseModel):
    """One policy's learning in a slot: a learner for each segment. It outlives renaming and promotion."""

    variant: str | None
    policy: AnyPolicy
    reward_range: RewardRange
    learners: dict[str, int] = {}


class Experiment(BaseModel):
    number: int
    variants: list[Variant]
    started_at: float
    ended_at: float | None = None
    # The defaults are those of an experiment begun under format 1.
    seed: str | None = None  # of its split; None: the slot's name
    counts_requests: bool = False


class SlotRecord(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    number: int
    created_at: float = 0
    version: int = 0
    settings: SlotSettings = SlotSettings()
    # One for each variant, or just one; then those of earlier settings, in case they return.
    lineages: list[PolicyLineage] = Field(default=[], alias="lines")
    last_learner: int = 0
    experiments: list[Experiment] = []
    retired_by_hand: list[str] = []

    def change_settings(self, settings: SlotSettings, now: float, promoted: str | None = None) -> None:
        if settings.variants != self.settings.variants or settings.reward_range != self.settings.reward_range:
            self._next_experiment(settings, now)
        self.settings = settings
        wanted: list[tuple[str | None, AnyPolicy]] = [(variant.name, variant.policy) for variant in settings.variants]
        wanted = wanted or [(None, settings.policy)]
        lineages = [
            PolicyLineage(variant=name, policy=policy, reward_range=settings.reward_range) for name, policy in wanted
        ]
        spare = list(self.lineages)
        # A variant keeps its own learning if it can, and otherwise takes over what the same policy learned.
        for must_be_own in (True, False):
            for lineage in (lineage for lineage in lineages if not lineage.learners):
                for old in spare:
                    alike = (old.policy, old.reward_range) == (lineage.policy, lineage.reward_range)
                    name = promoted or lineage.variant
                    if alike and (not must_be_own or (name is not None and old.variant == name)):
                        lineage.learners = old.learners
                        spare.remove(old)
                        break
        for lineage in lineages:
            self._add_learners(lineage)
        self.lineages = lineages + spare[:_RESTING_LINEAGES]

    def _add_learners(self, lineage: PolicyLineage) -> None:
        declared = [COMMON, *self.settings.segments]
        undeclared = [segment for segment in lineage.learners if segment not in declared]
        for segment in undeclared[: -limits.SEGMENTS]:
            del lineage.learners[segment]
        for segment in declared:
            if segment not in lineage.learners:
                self.last_learner += 1
                lineage.learners[segment] = self.last_learner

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
            Experiment(number=number, variants=settings.variants, started_at=now, seed=seed, counts_requests=True)
        )


def _treatments(settings: SlotSettings) -> dict[str, tuple[AnyPolicy, RewardRange]]:
    return {variant.name: (variant.policy, settings.reward_range) for variant in settings.variants}
