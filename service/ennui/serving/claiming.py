"""Turns one slot's feedback into claims: its own, and before it those of the click and the view that it implies."""

from typing import NamedTuple, TypeAlias

from ennui import limits
from ennui.catalogue.index import Index
from ennui.engine.events import feedback_events
from ennui.engine.viewer_memory import is_memorable
from ennui.evidence.events import OUTCOME, REWARD, VIEW, labels, named, outcome_number, pack_event
from ennui.serving.attribution import event_id
from ennui.serving.contexts import in_context
from ennui.serving.pending import PendingFeedback
from ennui.serving.slot import Slot
from ennui.serving.tokens import NO_VIEWER, Impression, event_viewer
from ennui.store import claims as kinds
from ennui.store.claims import Claim, Named

Checked: TypeAlias = list[tuple[PendingFeedback, Impression]]
# For each claim: the feedback that it answers for, which is None if it is implied; and whose memory it belongs in.
Purpose: TypeAlias = tuple[PendingFeedback | None, bytes]


class Claims(NamedTuple):
    claims: list[Claim]
    purposes: list[Purpose]
    clicks: list[PendingFeedback]  # those that a viewer made


def claims_of(slot: Slot, checked: Checked, index: Index) -> Claims:
    now, config = slot.clock.now(), slot.config
    sent, terms = [], []
    for pending, impression in checked:
        (
            _, _, learner, item, experiment, variant, position, repeat, flags, served_at, _, step, viewer,
            _, _, signals, handicap, _, version,
        ) = impression  # fmt: skip
        feedback = pending.feedback
        name = _named(pending, config.settings.goal) if feedback.is_named else None
        kind, reward = (VIEW, 0.0) if feedback.event == "view" else (REWARD, feedback.reward)
        if not impression.is_of(index.id_of(item)):
            item = learner = experiment = 0  # only the slot's totals take it
        elif kind == REWARD and (old := config.range_of(learner)) and not old[0] <= reward <= old[1]:
            if name:
                kind, reward = VIEW, 0.0  # where a click cannot be reported, none is implied
            else:
                learner = experiment = 0  # they were set up for rewards on another scale
        viewer = b"" if viewer == NO_VIEWER else viewer
        event = pack_event(
            kind, flags, position, repeat, item, now, served_at, reward, step,
            event_viewer(viewer) if viewer else 0, learner, experiment, variant, signals, handicap,
        )  # fmt: skip
        event = event[:-1] + bytes([version]) if version and item else event
        sent.append(event)
        terms.append((pending, impression, name, kind, reward, viewer, event))

    events, found = iter(feedback_events(sent)), Claims([], [], [])
    claims, purposes, clicks = found
    contexts: dict[int, bytes] = {}  # by claim
    for (pending, impression, name, kind, reward, viewer, own), event in zip(terms, events, strict=True):
        serial, deadline, feedback = impression.serial, impression.deadline, pending.feedback
        if impression.context:  # for its claim, and for that of any view that it implies
            contexts[len(claims)] = contexts[len(claims) + (event[0] != kind)] = impression.context
        if event[0] != kind:
            claims.append((serial, kinds.IMPLIED_VIEW_CLAIM, deadline, 0.0, name, event))
            purposes.append((None, viewer))
            event = next(events)
        if kind == VIEW:
            claim = kinds.IMPLIED_VIEW_CLAIM if name else kinds.VIEW_CLAIM
        elif name:
            claim = kinds.IMPLIED_CLICK_CLAIM
        else:
            claim = kinds.REWARD_CLAIM if "reward" in feedback.model_fields_set else kinds.CLICK_CLAIM
        claims.append((serial, claim, deadline, reward, name, event))
        purposes.append(
            (None if name else pending, viewer if viewer and is_memorable(kind, impression.flags, reward) else b"")
        )
        if viewer and reward > 0:
            clicks.append(pending)
        if name:
            records = named(bytes([OUTCOME]) + own[1:], outcome_number(feedback.event)) + labels(feedback.id or "")
            claim = kinds.IDENTIFIED_CLAIM if feedback.id else kinds.OUTCOME_CLAIM
            claims.append((serial, claim, deadline, 1.0 if feedback.value is None else feedback.value, name, records))
            purposes.append((pending, b""))
    if contexts:
        logged = in_context([claims[place][-1] for place in contexts], contexts.values())
        for place, run in zip(contexts, logged, strict=True):
            claims[place] = (*claims[place][:-1], run)
    return found


def _named(pending: PendingFeedback, goal: str | None) -> Named:
    """Callers with no key have a quota of names apart, so that they cannot crowd out the site's own."""
    feedback = pending.feedback
    quota = limits.KEYED_EVENT_NAMES if pending.has_key else limits.PUBLIC_EVENT_NAMES
    return Named(feedback.event.encode(), 0 if feedback.event == goal else quota, event_id(feedback))
