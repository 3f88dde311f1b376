"""What the admin routes tell about a slot. Times are Unix seconds."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ennui.contract.slots import SlotSettings, Variant
from ennui.experiments.results import Results
from ennui.policies.base import Cause, Window

State = Literal["fresh", "kept", "retired"]


class SlotNames(BaseModel):
    slots: list[str]


class SlotReport(BaseModel):
    name: str
    settings: SlotSettings
    etag: str = Field(description="The `ETag` header, for `If-Match`. Traffic does not change it.")
    impressions: int = Field(description="Items served.")
    views: int
    feedback: int = Field(description="Rewards recorded.")
    reward: float = Field(description="Their sum.")
    duplicate: int
    late: int
    retired_by_hand: list[str]
    warnings: list[str]


class Bucket(BaseModel):
    """A stretch of an item's impressions, with the rewards that they earned whenever those arrived."""

    started_at: float
    impressions: int
    reward: float


class History(BaseModel):
    id: str
    variant: str | None
    segment: str | None
    state: State
    impressions: int
    views: int
    feedback: int
    reward: float
    last_shown_at: float | None
    buckets: list[Bucket] = Field(
        description="Oldest first, and of unequal sizes. With `confirm_views` they count only what was seen."
    )


class HistoryPage(BaseModel):
    histories: list[History]
    next: str | None


class RetirementReport(BaseModel):
    at: float
    id: str | None = Field(description="Null once the item is deleted.")
    variant: str | None
    segment: str | None
    window: Window | None = Field(description="Null when an editor retired the item.")
    threshold: float | None
    reason: str


class Retirements(BaseModel):
    retirements: list[RetirementReport] = Field(description="The latest, newest first.")
    total: int


class EffectReport(BaseModel):
    """What one thing multiplies an item's rate by."""

    cause: Cause
    factor: float = Field(description="In `learned`, exactly 1 says that the cause is known to matter little.")
    tag: str | None = None
    id: str | None = Field(default=None, description="The item, where a context suits one that has no tags.")
    key: str | None = Field(default=None, description="Of the context.")
    value: str | None = Field(default=None, description="Of the context.")
    sentence: str = Field(description="Plain text, which may hold tags, titles and context values as they were sent.")


class ItemReport(History):
    index: float | None
    threshold: float | None
    windows: list[Window]
    prior: list[EffectReport] = Field(
        default=[], description="What sets its starting estimate apart from the slot's, strongest first."
    )
    retirements: list[RetirementReport]


class TrafficPoint(BaseModel):
    at: float
    impressions: int
    reward: float


class Showing(BaseModel):
    id: str
    data: dict[str, Any]
    share: float = Field(description="Its part of the slot's latest impressions.")
    position: float = Field(description="Its mean position among them; the first is 1.")
    impressions: int
    reward: float
    buckets: list[Bucket] = Field(description="Its history in the segment that has shown it most, under any variant.")


class LearnedReport(BaseModel):
    """What a policy has worked out about its slot. Weights are relative to a first view in first place."""

    threshold: float | None
    click_delay_seconds: float | None = Field(description="The median.")
    position_weights: list[float]
    repeat_weights: list[float]
    clicked_weight: float | None
    effects: list[EffectReport] = Field(default=[], description="Only those that the evidence bears out.")


class Learner(BaseModel):
    variant: str | None
    segment: str | None
    policy: str
    fresh: int = Field(description="Eligible items that it has never shown.")
    learned: LearnedReport


class Overview(BaseModel):
    now: float
    eligible: int
    fresh: int = Field(description="Eligible items never shown in this slot.")
    arrivals: int = Field(description="Items that started in the last day, and after the slot's first impression.")
    retirements: int
    traffic: dict[Literal["second", "minute", "hour"], list[TrafficPoint]]
    showing: list[Showing]
    learners: list[Learner]


class ExperimentReport(Results):
    number: int
    started_at: float
    ended_at: float | None
    settings: list[Variant]


class Experiments(BaseModel):
    experiments: list[ExperimentReport] = Field(description="Newest first.")


class EventReport(BaseModel):
    offset: int
    event: Literal["impression", "view", "reward", "revive", "retire", "empty"]
    slot: str
    at: float
    served_at: float
    id: str | None = Field(description="Null once the item is deleted, and for an experiment's empty answer.")
    position: int
    variant: str | None
    segment: str | None
    experiment: int | None
    reward: float | None


class EventPage(BaseModel):
    events: list[EventReport]
    next: str = Field(description="The cursor to go on from, now or later.")
    more: bool
    missed: int = Field(description="Records dropped between the cursor and the first event here; most are events.")
