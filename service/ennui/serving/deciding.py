"""Sorts a batch of one slot's requests into groups of like ones, each with its learner and pool, for the engine."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ennui.catalogue.index import NO_FILTER, Index, TagFilter
from ennui.catalogue.pools import Pools, among
from ennui.compiled import Table
from ennui.contract.public import Ask, Decision
from ennui.engine.deciding import MUST_WAIT, Engine, Pins, logged, uncapped
from ennui.engine.rules import NO_MEMORY, REQUESTER, Records, anonymous
from ennui.engine.viewer_memory import Memories
from ennui.evidence.contexts import Names
from ennui.evidence.events import CROWD, MUTED, OPENS, UNCOUNTED
from ennui.evidence.signals import NO_READERS, Reader
from ennui.policies.base import NO_BOOSTS, NO_ITEM, Choices, Pool
from ennui.replica.crowds import is_placeholder
from ennui.replica.state import Replica
from ennui.serving.baselines import missing_from, showable
from ennui.serving.contexts import as_rows
from ennui.serving.draft import Draft
from ennui.serving.pending import PendingRequest
from ennui.serving.slot import Slot
from ennui.serving.slot_config import LearnerRoute, SlotConfig, filter_of
from ennui.serving.tokens import event_viewer
from ennui.serving.variety import vary
from ennui.serving.versions import choose_versions

# What requests must share for one call to a policy to decide them: a route, `count`, `tags`, `candidates` and pins.
# Under the baseline policy, what may be shown of the request's list takes the place of the two filters.
Likeness = tuple[LearnerRoute, int, TagFilter, tuple[str, ...] | None, Pins]

_FEW_CANDIDATES = 32  # a loop over so many is quicker than NumPy


def decide(
    slot: Slot,
    replica: Replica,
    requests: list[PendingRequest],
    pools: Pools,
    stored_memories: Mapping[bytes, bytes],
    rng: np.random.Generator,
) -> Draft:
    draft = Draft(slot, replica)
    rows: dict[bytes, int] = {}  # each viewer's, in the memories
    for request in requests:
        if request.viewer:
            rows.setdefault(request.viewer, len(rows))
    if rows:
        memories = Memories.load([stored_memories[viewer] for viewer in rows])
        _decide_groups(draft, Engine(draft.config.rules, memories), requests, rows, pools, rng)
        served = {request.viewer for request, _, items in draft.rows if items}
        draft.memories = {viewer: memories.stored(row) for viewer, row in rows.items() if viewer in served}
    else:
        _decide_groups(draft, draft.config.engine_without_viewers, requests, rows, pools, rng)
    if (versions := pools.index.versions) and not versions.keys().isdisjoint(draft.items):
        choose_versions(draft, pools.index, rng)
    return draft


def _decide_groups(
    draft: Draft,
    engine: Engine,
    requests: list[PendingRequest],
    rows: Mapping[bytes, int],
    pools: Pools,
    rng: np.random.Generator,
) -> None:
    config, index, now = draft.config, pools.index, draft.now
    exact_learners: set[int] = set()
    shown: set[int] = set()
    events, log, step = [], [], draft.replica.offset
    for likeness, group in _group(draft, engine, requests, rows, index).items():
        route, count, _, _, pins = likeness
        policy = draft.replica.policy(route.learner)
        if policy.exact:
            if route.learner in exact_learners:
                draft.postponed += group
                continue
            exact_learners.add(route.learner)
            draft.exact = True
        requesters, evidence = _requesters(group, rows, index), draft.replica.evidence_of(route.learner)
        # A published rule would wait for ever on a current item that a pin keeps from it.
        without = config.retired_or_pinned if policy.exact else config.retired_by_hand
        slot_pool = pools.eligible(config.tags, without)
        readers = engine.readers(requesters, _contexts(group), slot_pool, evidence, now)
        chooser, excluded = (engine.without_cap(), []) if route.is_baseline else (engine, _excluded(group, index))
        choose = partial(chooser.choose, policy, rng, now)
        choices = _choose(choose, config, pools, slot_pool, without, likeness, requesters, excluded, readers)
        answers = engine.answer(choices, requesters, now, step, route.learner, config.experiment, route.variant_index)
        described = logged(answers, readers, slot_pool, policy, evidence, route.source)
        events.append(answers.tobytes())
        log.append(described.tobytes())
        step += len(described)
        draft.has_signals |= readers is not NO_READERS or (count > 1 and slot_pool.has_tags)
        _add_rows(draft, group, route, choices, pins, shown)
    draft.events, draft.logged = b"".join(events), b"".join(log)


def _choose(
    choose: Callable[..., Choices],
    config: SlotConfig,
    pools: Pools,
    slot_pool: Pool,
    without: frozenset[str],
    likeness: Likeness,
    requesters: Records,
    excluded: list[list[int]],
    readers: Table[Reader],
) -> Choices:
    """`choose` is the engine's, with its policy, its random numbers and the time."""
    route, count, tags, candidates, pins = likeness
    boosts = pools.boosts(config.boosts) if config.boosts else NO_BOOSTS
    pool = _narrow(
        slot_pool if tags is NO_FILTER else pools.eligible(config.tags, without, tags), route, candidates, pools.index
    )
    choices = choose(pool, slot_pool, count, pins, requesters, excluded, readers, route.source, boosts)
    if not config.settings.max_per_tag or count == 1 or route.is_baseline:
        return choices

    def again(rows: list[int], more: int, full_tags: tuple[str, ...], barred: list[list[int]]) -> Choices:
        rest, narrower = pool, tags._replace(none=tags.none + full_tags)
        if full_tags:
            rest = _narrow(pools.eligible(config.tags, without, narrower), route, candidates, pools.index)
        bars = [own + excluded[row] for row, own in zip(rows, barred, strict=True)] if excluded else barred
        known = readers if readers is NO_READERS else readers[np.array(rows)]
        return choose(rest, slot_pool, more, (), requesters[rows], bars, known, route.source, boosts)

    vary(choices, pins, config, tags, pools.index, again)
    return choices


def _group(
    draft: Draft, engine: Engine, requests: list[PendingRequest], rows: Mapping[bytes, int], index: Index
) -> dict[Likeness, list[PendingRequest]]:
    config, capped = draft.config, None
    if rows and config.rules.frequency_cap:
        pins = tuple((position, index.numbers.get(item_id, NO_ITEM)) for position, item_id in config.pins)
        capped = engine.capped(_requesters(requests, rows, index), pins, draft.now)
    groups: dict[Likeness, list[PendingRequest]] = {}
    for number, request in enumerate(requests):
        ask, barred = request.ask, capped[number] if capped else 0
        if barred == MUST_WAIT:
            draft.postponed.append(request)
            continue
        route = config.route_for(request.viewer, ask.segment, request.variant, request.chance)
        pins = pins_for(ask, config, index) if config.pins else ()
        tags, candidates = filter_of(ask), ask.candidates
        if ask.baseline or route.is_baseline:
            draft.slot.note_baseline(ask.baseline)
        if route.is_baseline:
            tags, candidates, request.missing = NO_FILTER, showable(ask, config, index), missing_from(ask, index)
        likeness = route, ask.count, tags, candidates, uncapped(pins, barred) if barred else pins
        groups.setdefault(likeness, []).append(request)
    return groups


def _narrow(pool: Pool, route: LearnerRoute, candidates: tuple[str, ...] | None, index: Index) -> Pool:
    if route.is_baseline:
        return Pool(np.array(index.numbers_of(reversed(candidates or ())), np.int32))
    if route.fixed_ids:
        allowed = set(route.fixed_ids if candidates is None else candidates)
        listed = [item_id for item_id in dict.fromkeys(route.fixed_ids) if item_id in allowed]
        return among(pool, index.numbers_of(reversed(listed)))
    if candidates is None:
        return pool
    numbers = sorted(set(index.numbers_of(candidates)))
    if len(numbers) > _FEW_CANDIDATES:
        return among(pool, numbers)
    member = pool.member.data
    return Pool(np.array([number for number in numbers if number < len(member) and member[number]], np.int32))


def _requesters(requests: list[PendingRequest], rows: Mapping[bytes, int], index: Index) -> Records:
    for each in requests:
        if each.viewer or each.crowd or each.ask.about or not each.counted:
            break
    else:
        return anonymous(len(requests))
    fields = [
        (
            rows.get(each.viewer, NO_MEMORY),
            event_viewer(each.viewer or each.crowd),
            _flags(each),
            index.numbers.get(each.ask.about or "", NO_ITEM),
        )
        for each in requests
    ]
    return np.array(fields, REQUESTER)


def _contexts(requests: list[PendingRequest]) -> Names | None:
    for request in requests:
        if request.context:
            return as_rows([each.context for each in requests])
    return None


def _flags(request: PendingRequest) -> int:
    if not request.crowd:
        return 0 if request.counted else UNCOUNTED
    # A busy id may yet be one viewer's, who must not get past their share of influence by naming the item.
    is_aimed = len(request.ask.candidates or ()) == 1 and not is_placeholder(request.viewer_id or "")
    return CROWD | MUTED * is_aimed


def _excluded(requests: list[PendingRequest], index: Index) -> list[list[int]]:
    for request in requests:
        if request.ask.exclude or request.ask.shown:
            return [index.numbers_of(each.ask.exclude + each.ask.shown) for each in requests]
    return []


def _add_rows(
    draft: Draft, group: list[PendingRequest], route: LearnerRoute, choices: Choices, pins: Pins, shown: set[int]
) -> None:
    pinned, has_shown = [item for _, item in pins] if pins else (), draft.replica.has_shown
    decision: Decision
    for request, items, flags in zip(group, choices.items.tolist(), choices.flags.tolist(), strict=True):
        if items[-1] == NO_ITEM:
            del items[items.index(NO_ITEM) :]
        for position, item in enumerate(items):
            if item in pinned:
                decision = "pinned"
            elif route.is_baseline:
                decision = "baseline"
            elif item not in shown and not has_shown(item):
                decision = "fresh"
            else:
                decision = "returned" if flags[position] & OPENS else "kept"
            shown.add(item)
            draft.decisions.append(decision)
        draft.items += items
        draft.rows.append((request, route, items))


def pins_for(ask: Ask, config: SlotConfig, index: Index) -> Pins:
    return tuple(
        (position, number)
        for position, item_id in config.pins
        if position < ask.count and (number := index.numbers.get(item_id)) and config.passes(ask, number, index)
    )
