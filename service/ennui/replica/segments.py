"""One segment's evidence, and the learners that rest on it.

Workers hear of settings at different moments, and one that starts late replays the log under the newest. So a learner
starts at a place in the log, never when its settings arrive, and nothing that outlives a learner depends on it.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Final, NamedTuple, cast

import numpy as np

from ennui.compiled import Table, as_int, digest_of, entry
from ennui.evidence.events import (
    CLICK,
    DESCRIBE,
    EVENT,
    IMPRESSION,
    MUTED,
    OUTCOME,
    RETRACTION,
    REVISION,
    REVIVE,
    REWARD,
    Events,
)
from ennui.evidence.records import Totals
from ennui.evidence.tables import Evidence
from ennui.policies.base import Items, Policy, Retirement, Snapshot

_ANYONE: Final = -1
_BACKLOG_BYTES: Final = 128 * EVENT.itemsize
_KINDS: Final = slice(0, None, EVENT.itemsize)
_FLAGS: Final = slice(1, None, EVENT.itemsize)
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
        self._evidence = Evidence()
        self._backlog = bytearray()  # for evidence that no policy counts, which no decision needs
        self._note = note
        self._roles: Mapping[int, Role] = {}
        self._rules: dict[int, Policy] = {}
        self._started: dict[int, _Learner] = {}
        self._waiting: list[int] = []
        self._provisional: dict[int, _Learner] = {}  # as they would start now; good until the evidence changes
        self._held_back: list[Callable[[], None]] | None = None

    @property
    def evidence(self) -> Evidence:
        self._catch_up()
        return self._evidence

    def configure(self, roles: Mapping[int, Role]) -> None:
        self._catch_up()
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
        self._catch_up()
        return self.evidence if self._roles[number].since_experiment is None else self._learner(number).evidence

    def observe(self, events: Events) -> None:
        for number, rule in self._rules.items():
            self._teach(number, rule, _as_rewards(events, number, rule))
        if self._held_back is None:
            self._observe(events)
        else:
            self._held_back.append(partial(self._observe, events))

    def forget(self, items: Items) -> None:
        for rule in self._rules.values():
            rule.forget(items)
        if self._held_back is None:
            self._forget(items)
        else:
            self._held_back.append(partial(self._forget, items))

    @contextmanager
    def held(self, own: int) -> Iterator[Callable[[], Parts]]:
        """See `Replica.held`. A published rule cannot fall behind, so it is copied at once."""
        self._catch_up()
        rules = {("policy", number): rule.snapshot() for number, rule in self._rules.items()}
        held_back = self._held_back = []
        try:
            yield partial(_snapshot, rules, own, self._evidence, dict(self._started))
        finally:
            self._held_back = None
            for work in held_back:
                work()

    def restore(self, own: Snapshot, parts: Parts) -> None:
        self.evidence.restore(own)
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

    def _observe(self, events: Events) -> None:
        if self._waiting:
            done = 0
            for place, number in sorted(self._starts(events)):
                self._take(events[done:place])
                self._start(number, float(events["at"][place]))
                done = place
            events = events[done:]
        self._take(events)

    def _forget(self, items: Items) -> None:
        self._catch_up()
        self._provisional.clear()
        for policy, evidence, _ in self._started.values():
            if policy:
                policy.forget(items)
            evidence.forget(items)
        self.evidence.forget(items)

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
        self._catch_up()
        learner = self._started[number] = self._learner(number)
        self._waiting.remove(number)
        if learner.since_experiment is not None:
            totals = learner.evidence.totals[0]
            totals.copied_at = max(at, math.nextafter(totals.now, math.inf))

    def _take(self, events: Events) -> None:
        if not len(events):
            return
        self._provisional.clear()
        packed = events.tobytes()
        for number, (policy, evidence, since) in self._started.items():
            if policy and policy.learns:
                own = events if since is None else _of_variant(events, number, since, evidence)
                takes_all = policy.counts_evidence or (
                    not policy.goal and max(packed[_FLAGS]) < MUTED and max(packed[_KINDS]) < REVISION
                )  # only a crowd's and a context's flags are higher
                self._teach(number, policy, own if takes_all else _as_rewards(own, _ANYONE, policy))
        self._backlog += packed
        if len(self._backlog) >= _BACKLOG_BYTES:
            self._catch_up()

    def _catch_up(self) -> None:
        if not self._backlog:
            return
        events, self._backlog, is_counted = np.frombuffer(self._backlog, EVENT), bytearray(), False
        for number, (policy, evidence, since) in self._started.items():
            if policy and policy.counts_evidence:
                is_counted |= since is None
            elif since is not None:
                evidence.observe(_of_variant(events, number, since, evidence))
        if not is_counted:
            self._evidence.observe(events)

    def _teach(self, number: int, policy: Policy, events: Events) -> None:
        if len(events):
            for retirement in policy.observe(events):
                self._note(number, retirement)


def _snapshot(rules: Parts, own: int, evidence: Evidence, learners: Mapping[int, _Learner]) -> Parts:
    parts = rules | {("evidence", own): evidence.snapshot()}
    for number, (policy, copy, since) in learners.items():
        if policy:
            parts["policy", number] = policy.snapshot()
        if since is not None:
            parts["variant", number] = copy.snapshot() | {"since_experiment": np.array(since)}
    return parts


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


def _of_variant(events: Events, learner: int, since: int, evidence: Evidence) -> Events:
    picked = np.empty(len(events), EVENT)
    return picked[: _pick_for_variant(events, learner, since, evidence.totals, picked)]


def _as_rewards(events: Events, learner: int, policy: Policy) -> Events:
    """For a policy that knows only rewards. A published rule takes each one once, so nothing is put right for it."""
    picked = np.empty(len(events), EVENT)
    return picked[: _pick_rewards(events, learner, policy.goal, not policy.exact, picked)]


@entry(_SOURCE, allocates=False)
def _pick_rewards(events: Events, learner: int, goal: int, corrects: bool, picked: Events) -> int:
    count = 0
    for place in range(len(events)):
        event = events[place]
        kind, reward = event["kind"], event["reward"]
        if event["flags"] & MUTED or (learner != _ANYONE and learner != event["learner"]):
            continue
        if kind == REWARD or kind >= REVISION:
            outcome = as_int(event["signals"]) << 8 | event["outcome"] if kind >= OUTCOME else 0
            if outcome != goal or not (corrects or kind in (REWARD, OUTCOME)):
                continue
            kind, reward = REWARD, reward - CLICK if kind == REVISION else -reward if kind == RETRACTION else reward
        picked[count] = event
        picked[count]["kind"], picked[count]["reward"] = kind, reward
        count += 1
    return count


@entry(_SOURCE, allocates=False)
def _pick_for_variant(events: Events, learner: int, since: int, totals: Table[Totals], picked: Events) -> int:
    """Its own events, and late feedback for what the slot served before it."""
    count, copied_at = 0, totals[0].copied_at
    for place in range(len(events)):
        event = events[place]
        is_earlier = event["experiment"] < since and (event["kind"] < REVIVE or event["kind"] >= DESCRIBE)
        if is_earlier or event["learner"] == learner:
            picked[count] = event
            if not is_earlier:  # evidence tells the two apart by time, and workers' stamps may be out of order
                picked[count]["at"], picked[count]["served_at"] = (
                    max(event["at"], copied_at),
                    max(event["served_at"], copied_at),
                )
            count += 1
    return count
