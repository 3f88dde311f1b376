"""What each kind of event adds to an item's history and to the slot's totals."""

import numpy as np

from ennui.policies.auto.clumps import note_arrival
from ennui.policies.auto.conditions import note_conditions
from ennui.policies.auto.delay import INSTANT, await_clicks, bin_of
from ennui.policies.auto.index import FEW_REWARDS, fade_unconfirmed
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CLASSES, CURVES, KEPT, RETIRED, Record
from ennui.policies.auto.retirement import track_threshold
from ennui.policies.auto.weights import interest
from ennui.policies.events import ASIDE, CLICKED_BEFORE, OPENS, UNCONFIRMED, VIEW

MOST_CROWDING = 64.0
MOST_STALENESS = 2000.0
PROOF_CLICKS = 20.0


@inner
def begin(slot: Record, history: Record) -> None:
    """Give an item a blank history, and a first try."""
    history.exposure = history.settled = history.reward = history.new_reward = history.kept_reward = 0.0
    history.unconfirmed = history.retired_exposure = history.fading = history.shown = 0.0
    history.born = history.shown_at = history.run_began = slot.clock
    history.stamp, history.unworn, history.marks, history.state, history.revived = slot.now, 1.0, 0, KEPT, 0
    history.waiting.count, history.retesting, history.peak = 0, 0, -np.inf
    for curve in range(CURVES):
        history.worn[curve] = history.fit[curve] = 0.0


@inner
def revive(slot: Record, history: Record) -> None:
    """An item that was doing well gets a try long enough to prove that again, so that bad luck cannot lose it."""
    was_good = history.settled > 0 and history.index >= slot.threshold > -np.inf
    clicks = PROOF_CLICKS * slot.noise / (slot.spread**2 if slot.signed else history.mean)
    history.least_trial = min(clicks, history.settled) if was_good else 0.0
    history.revived_at = slot.now


@inner
def weigh(slot: Record, event: Record) -> tuple[int, int, int, float]:
    """The impression's three classes, and its exposure."""
    position, repeat = min(event.position, CLASSES - 1), min(event.repeat, CLASSES - 1)
    clicked = event.flags & CLICKED_BEFORE != 0
    exposure = slot.positions.weight[position] * interest(slot, repeat, clicked) * slot.tide.level
    return position, repeat, int(clicked), exposure


@inner
def expose(slot: Record, history: Record, event: Record) -> None:
    position, repeat, clicked, exposure = weigh(slot, event)
    seen_share = (slot.confirmed + 100) / (slot.offered + 100)
    is_seen = event.kind == VIEW or not event.flags & UNCONFIRMED
    slot.offered += not is_seen
    slot.confirmed += event.kind == VIEW
    if is_seen:
        slot.clock += 1
        slot.exposure += exposure
        await_clicks(slot.delay, slot.waiting, slot.now, exposure)
        if slot.rewards > FEW_REWARDS:
            forecast = history.mean * exposure
            slot.positions.awaited[position] += forecast / slot.positions.weight[position]
            slot.repeats.awaited[repeat] += forecast / slot.repeats.weight[repeat]
            slot.clicked.awaited[clicked] += forecast / slot.clicked.weight[clicked]
    if event.served_at < history.revived_at:  # it counts for the slot alone, as its reward will
        return
    fade_unconfirmed(slot, history)
    if not is_seen:
        added = exposure * seen_share
        history.unconfirmed += added
    else:
        added = exposure
        if event.kind == VIEW:
            replaced = min(history.unconfirmed, exposure)
            history.unconfirmed -= replaced
            added -= replaced
        history.shown += 1
        history.exposure += exposure
        history.shown_at = slot.clock
        note_conditions(slot, history, exposure, position, repeat)
        if history.settled < 4 * slot.fresh.evidence:
            slot.trying += exposure
        await_clicks(slot.delay, history.waiting, slot.now, exposure)
    history.in_flight += added
    history.owed -= added


@inner
def credit(slot: Record, history: Record, event: Record) -> None:
    position, repeat, clicked, exposure = weigh(slot, event)
    reward = event.reward
    slot.delay.counts[bin_of(event.at - event.served_at)] += 1
    if event.at - event.served_at < INSTANT:
        history.answered_at = slot.now
    else:
        note_arrival(slot)
    slot.reward += reward
    slot.largest = max(slot.largest, reward)
    slot.earned += reward
    if event.served_at >= history.revived_at:
        history.new_reward += reward
    # The noise that matters is that of items still on trial, so busy ones count for less.
    share = 1.0 if slot.signed else min(10 * slot.largest / (history.reward + 1e-300), 1.0)
    slot.sampled += share * reward
    slot.squares += share * reward * reward
    if slot.rewards > FEW_REWARDS:
        slot.explained += share * reward * min(history.mean * exposure, slot.largest)
        slot.positions.reward[position] += reward
        slot.repeats.reward[repeat] += reward
        slot.clicked.reward[clicked] += reward
    if reward < 0 and not slot.signed:
        slot.signed, slot.rewards, slot.tide.level = 1, 0, 1.0
        slot.centre_score = slot.centre_weight = slot.spread_score = slot.spread_weight = 0.0
    slot.rewards += 1
    if slot.rewards == FEW_REWARDS and not slot.signed:  # these had no forecast, so they overstate the noise
        slot.sampled, slot.squares = slot.sampled / 8, slot.squares / 8
    if slot.rewards <= FEW_REWARDS:
        slot.next_tick = slot.events


@inner
def note_showing(slot: Record, history: Record, event: Record, is_new: bool) -> None:
    if event.flags & OPENS:
        if is_new:
            slot.crowding *= 0.99
            slot.staleness *= 0.998
        elif history.state == KEPT and history.retired_exposure == 0:  # another worker opened it too
            slot.crowding = min(slot.crowding + 2, MOST_CROWDING)
            slot.staleness += (2 * min(slot.clock - history.born, MOST_STALENESS) - slot.staleness) / 16
    if not event.flags & ASIDE and not history.retesting:
        if history.state == RETIRED:
            history.state, history.run_began = KEPT, slot.clock
        track_threshold(slot, history.index)
