"""One segment's evidence, and the learners that rest on it.

Workers hear of settings at different moments, and one that starts late replays the log under the newest. So a learner
starts at a place in the log, never when its settings arrive, and nothing that outlives a learner depends on it.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Final, NamedTuple, cast

import numpy as np

from ennui.compiled import Table, digest_of, entry
from ennui.evidence.events import EVENT, IMPRESSION, MUTED, REVIVE, Event, Events
from ennui.evidence.tables import Evidence
from ennui.policies.base import Items, Policy, Retirement, Snapshot

_ANYONE: Final = -1
_SOURCE: Final = digest_of("evidence")

logger = logging.getLogger(__name__)

Parts = dict[tuple[str, int], Snapshot]  # of a snapshot, by kind and number


class Role(NamedTuple):
    build: Callable[[], Policy]
    is_published: bool  # then it learns from its own events alone, whatever the evidence holds
    since_experiment: int | None  # for a variant, the first that it took part in


class _Learner(NamedTuple):
    policy: Policy | None  # None for a published rule, whose evidence is only for reports
    evidence: Evidence
    since_experiment: int | None


class Segment:
    def __init__(self, note: Callable[[int, Retirement], None]) -> None:
        self.evidence = Evidence()
        self._note = note
        self._roles: Mapping[int, Role] = {}
        self._rules: dict[int, Policy] = {}
        self._started: dict[int, _Learner] = {}
        self._waiting: list[int] = []
        self._provisional: dict[int, _Learner] = {}  # as they would start now; good until the evidence changes

    def configure(self, roles: Mapping[int, Role]) -> None:
        self._roles, self._provisional = roles, {}
        self._rules = {
            number: self._rules.get(number) or role.build() for number, role in roles.items() if role.is_published
        }
        self._started = {
            number: learner
            for number, learner in self._started.items()
            if number in roles and roles[number].since_experiment == learner.since_experiment
        }
        self._waiting = [
            number
            for number, role in roles.items()
            if number not in self._started and (role.since_experiment is not None or not role.is_published)
        ]

    def policy(self, number: int) -> Policy:
        return self._rules.get(number) or cast(Policy, self._learner(number).policy)

    def evidence_of(self, number: int) -> Evidence:
        """A variant's own copy, or else the slot's."""
        return self.evidence if self._roles[number].since_experiment is None else self._learner(number).evidence

    def observe(self, events: Events) -> None:
        done = 0
        for place, number in sorted(self._starts(events)) if self._waiting else ():
            self._take(events[done:place])
            self._start(number, float(events["at"][place]))
            done = place
        self._take(events[done:] if done else events)

    def forget(self, items: Items) -> None:
        self._provisional.clear()
        for rule in self._rules.values():
            rule.forget(items)
        for policy, evidence, _ in self._started.values():
            if policy:
                policy.forget(items)
            evidence.forget(items)
        self.evidence.forget(items)

    def snapshot(self) -> Parts:
        """Of the learners."""
        parts = {("policy", number): rule.snapshot() for number, rule in self._rules.items()}
        for number, (policy, evidence, since) in self._started.items():
            if policy:
                parts["policy", number] = policy.snapshot()
            if since is not None:
                parts["variant", number] = evidence.snapshot() | {"since_experiment": np.array(since)}
        return parts

    def restore(self, parts: Parts) -> None:
        for number, role in self._roles.items():
            saved, copied, evidence = parts.get(("policy", number)), parts.get(("variant", number)), self.evidence
            if role.is_published and saved:
                self._rules[number].restore(saved)
            if copied and int(copied["since_experiment"]) == role.since_experiment:
                evidence = Evidence()
                evidence.restore(copied)
            elif role.since_experiment is not None or role.is_published or not saved:
                continue
            self._started[number] = _Learner(_policy(role, evidence, saved), evidence, role.since_experiment)
            self._waiting.remove(number)

    def _learner(self, number: int) -> _Learner:
        learner = self._started.get(number) or self._provisional.get(number)
        if learner is None:
            role = self._roles[number]
            evidence = self.evidence if role.since_experiment is None else self.evidence.copy_for_variant(math.inf)
            learner = self._provisional[number] = _Learner(_policy(role, evidence), evidence, role.since_experiment)
        return learner

    def _starts(self, events: Events) -> Iterator[tuple[int, int]]:
        """A policy starts at its first impression, and new variants all together at their experiment's first."""
        served = events["kind"] == IMPRESSION
        for number in self._waiting:
            since = self._roles[number].since_experiment
            opening = served & (events["learner"] == number if since is None else events["experiment"] >= since)
            if opening.any():
                yield int(opening.argmax()), number

    def _start(self, number: int, at: float) -> None:
        learner = self._started[number] = self._learner(number)
        self._waiting.remove(number)
        if learner.since_experiment is not None:
            totals = learner.evidence.totals[0]
            totals.copied_at = max(at, math.nextafter(totals.now, math.inf))

    def _take(self, events: Events) -> None:
        if not len(events):
            return
        self._provisional.clear()
        is_counted = False
        for number, (policy, evidence, since) in self._started.items():
            own = events
            if since is None:
                is_counted = True
            else:
                own, copied_at = np.empty(len(events), EVENT), evidence.totals["copied_at"].item()
                own = own[: _pick_for_variant(_typed(events), number, since, copied_at, _typed(own))]
            if policy and policy.counts_evidence:
                self._teach(number, policy, own)
            else:
                evidence.observe(own)
                if policy:
                    self._teach(number, policy, _unmuted(own, _ANYONE))
        if not is_counted:
            self.evidence.observe(events)
        for number, rule in self._rules.items():
            self._teach(number, rule, _unmuted(events, number))

    def _teach(self, number: int, policy: Policy, events: Events) -> None:
        if len(events):
            for retirement in policy.observe(events):
                self._note(number, retirement)


def _policy(role: Role, evidence: Evidence, saved: Snapshot | None = None) -> Policy | None:
    if role.is_published:
        return None
    policy = role.build()
    if saved:
        try:
            policy.start_from(evidence, saved)
            return policy
        except (LookupError, TypeError, ValueError) as error:
            logger.warning("A policy's saved state is damaged, so it starts again from the evidence: %r", error)
            policy = role.build()
    policy.start_from(evidence)
    return policy


def _typed(events: Events) -> Table[Event]:
    return cast("Table[Event]", events)


def _unmuted(events: Events, learner: int) -> Events:
    picked = np.empty(len(events), EVENT)
    return picked[: _pick_unmuted(_typed(events), learner, _typed(picked))]


@entry(_SOURCE)
def _pick_unmuted(events: Table[Event], learner: int, picked: Table[Event]) -> int:
    count = 0
    for place in range(len(events)):
        if not events[place].flags & MUTED and (learner == _ANYONE or learner == events[place].learner):
            picked[count] = events[place]
            count += 1
    return count


@entry(_SOURCE)
def _pick_for_variant(events: Table[Event], learner: int, since: int, copied_at: float, picked: Table[Event]) -> int:
    """Its own events, and late feedback for what the slot served before it."""
    count = 0
    for place in range(len(events)):
        event = events[place]
        is_earlier = event.experiment < since and event.kind < REVIVE
        if is_earlier or event.learner == learner:
            picked[count] = event
            if not is_earlier:  # evidence tells the two apart by time, and workers' stamps may be out of order
                picked[count].at, picked[count].served_at = max(event.at, copied_at), max(event.served_at, copied_at)
            count += 1
    return count
