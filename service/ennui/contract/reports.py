"""What the admin routes tell about a slot. Times are Unix seconds."""

import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from ennui.contract.items import Performance
from ennui.contract.slots import SlotSettings, Variant
from ennui.experiments.results import EventTotal, Results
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
    events: dict[str, EventTotal] = Field(default={}, description="Each named event's count and value, less refunds.")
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
    events: dict[str, EventTotal] = {}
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


class VersionReport(BaseModel):
    name: str | None = Field(description="Null is the original.")
    number: int = Field(description="Its `version_number` in exported events.")
    impressions: int = Field(description="These three are plain counts, since it joined the test.")
    views: int
    reward: float
    lift: float | None = Field(description="An estimate against the original, which allows for when each was shown.")
    share: float = Field(description="Of new viewers, now.")
    is_winner: bool = Field(description="It clearly beats every other, at 95% however often you look.")


class ItemReport(History):
    whole_slot: Performance = Field(description="Plain counts over every variant and segment.")
    versions: list[VersionReport] = Field(default=[], description="In the whole slot, if the item has any.")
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
    goal_delay_seconds: float | None = Field(default=None, description="The median, from serving.")
    goal_per_click: float | None = Field(default=None, description="Its value, for an item at the usual price.")


class Learner(BaseModel):
    variant: str | None
    segment: str | None
    policy: str
    views: int = Field(default=0, description="Those that it has learned from.")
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
    promoted: str | None = Field(default=None, description="The variant that got all the traffic at its end.")


class Experiments(BaseModel):
    experiments: list[ExperimentReport] = Field(description="Newest first.")


class Totals(BaseModel):
    requests: int = Field(description="Empty answers too, but not degraded ones or crawlers'.")
    impressions: int
    views: int
    reward: float
    events: dict[str, EventTotal]


class Day(Totals):
    date: datetime.date = Field(description="Of serving, in UTC. Feedback counts on its impression's day.")


class Days(BaseModel):
    days: list[Day] = Field(description="Those of the range, from the slot's first day with traffic up to today.")


class LeadingItem(BaseModel):
    id: str | None = Field(description="Null once the item is deleted.")
    title: str | None
    impressions: int
    reward: float
    events: dict[str, EventTotal]


class RangeReport(Days):
    slot: str
    goal: str | None
    first_day: datetime.date
    last_day: datetime.date
    totals: Totals
    items: list[LeadingItem] = Field(description="Best first. An item's older days count only where it was a leader.")
    experiments: list[ExperimentReport] = Field(description="Those that ran in the range, on its days. Newest first.")


class EventReport(BaseModel):
    offset: int
    event: str = Field(description="impression, view, reward, revision, revive, retire, empty, or an event's name.")
    slot: str
    at: float
    served_at: float
    id: str | None = Field(description="Null once the item is deleted, and for an experiment's empty answer.")
    position: int
    variant: str | None
    segment: str | None
    experiment: int | None
    reward: float | None = Field(description="Of a revision, what it adds to the click that it replaces.")
    request_id: str | None = Field(default=None, description="The same in all events of one answer.")
    impression_id: str | None = Field(default=None, description="The same in all events of one served item.")
    event_id: str | None = Field(default=None, description="The `id` that a named event was sent with.")
    version: str | None = Field(default=None, description="Null for the original, and `(gone)` after its test.")
    version_number: int | None = Field(default=None, description="Which tells an item's versions apart even then.")
    count: int | None = Field(default=None, description="Of a named event: 1, or -1 where one is withdrawn.")
    value: float | None = Field(default=None, description="With the same sign, so that sums give the totals.")


class EventPage(BaseModel):
    events: list[EventReport]
    next: str = Field(description="The cursor to go on from, now or later.")
    more: bool
    missed: int = Field(description="Records dropped between the cursor and the first event here; most are events.")
