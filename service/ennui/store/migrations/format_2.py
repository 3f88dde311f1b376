"""Format 1 to 2. Names and sizes are spelled out, so that later changes elsewhere cannot alter this step.

Events, viewers' memories and tokens of format 1 are read as they are.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

import numpy as np
import orjson

from ennui.contract.items import link_of
from ennui.policies.base import Snapshot
from ennui.store.link import Link
from ennui.store.migrations.format_2_evidence import OldSnapshot
from ennui.store.scripts import Argument, Script

RENAMED_KEYS = {
    "ennui:{catalogue}:numbers": "ennui:{catalogue}:ids",
    "ennui:{catalogue}:slots": "ennui:{catalogue}:settings",
}
_LISTINGS, _DATA, _SETTINGS = "ennui:{catalogue}:listings", "ennui:{catalogue}:data", "ennui:{catalogue}:settings"
_READ, _REPLACE = Script("read_fields"), Script("replace_fields")
_FIELDS_PER_TURN = 200
_OLD_LISTING_LENGTH = 6
_PUBLISHED = ("ucb-threshold", "ucb-threshold-exp3")
_BLOCK, _MOST_EVIDENCE = 1024, 645

Rows = dict[bytes, bytes]


async def rewrite(link: Link) -> None:
    await _rewrite_hash(link, _LISTINGS, partial(_add_links, link))
    await _rewrite_hash(link, _SETTINGS, _add_evidence)


async def _rewrite_hash(link: Link, key: str, change: Callable[[Rows], Awaitable[Rows]]) -> None:
    cursor = 0
    while True:
        async with link.client() as redis:
            cursor, page = await redis.hscan(key, cursor, count=_FIELDS_PER_TURN)
        rows = cast(Rows, page)
        fields: list[Argument] = []
        for field, row in (await change(rows)).items():
            fields += field, rows[field], row
        await link.run(_REPLACE((key,), *fields))
        if not cursor:
            return


async def _add_links(link: Link, listings: Rows) -> Rows:
    """After `ends_at`, a listing gains the item's link and the reason that it is withheld."""
    old = {number: row for number, row in listings.items() if len(orjson.loads(row)) == _OLD_LISTING_LENGTH}
    return {
        number: row.replace(b"\n", b",%b,null\n" % orjson.dumps(link_of(orjson.loads(data or b"{}"))), 1)
        for (number, row), data in zip(old.items(), await link.run(_READ((_DATA,), *old)), strict=True)
    }


async def _add_evidence(stored: Rows) -> Rows:
    records = {name: orjson.loads(row) for name, row in stored.items()}
    return {name: orjson.dumps(_with_evidence(record)) for name, record in records.items() if "evidence" not in record}


def _with_evidence(record: dict[str, Any]) -> dict[str, Any]:
    """A slot gains evidence for each segment and range that its learners had. Only published rules still rest."""
    settings, lines = record["settings"], record["lines"]
    running, block = len(settings["variants"]) or 1, (record["last_learner"] // _BLOCK + 1) * _BLOCK
    learners: dict[tuple[str, tuple[float, ...]], list[int]] = {
        (segment, tuple(settings["reward_range"] or ())): [] for segment in ("", *settings["segments"])
    }
    for line in lines:
        for segment, learner in list(line["learners"].items()):
            key = segment, tuple(line["reward_range"] or ())
            if key in learners or len(learners) < _MOST_EVIDENCE:
                learners.setdefault(key, []).append(learner)
            else:
                del line["learners"][segment]
    for line in lines[: len(settings["variants"])]:
        line["since_experiment"] = 0  # it goes on from its own histories, whenever they began
    ended = [line for line in lines[running:] if line["policy"]["name"] not in _PUBLISHED]
    variants = {str(each): line["variant"] for line in ended if line["variant"] for each in line["learners"].values()}
    return record | {
        "lines": lines[:running] + [line for line in lines[running:] if line["policy"]["name"] in _PUBLISHED],
        "ended": {"variants": variants, "in_snapshot": True},
        "evidence": [
            {"number": block + place, "segment": segment, "reward_range": bounds or None, "format_1_learners": numbers}
            for place, ((segment, bounds), numbers) in enumerate(learners.items())
        ],
        "last_learner": block + _BLOCK - 1,
    }


def upgrade_snapshot(old: Snapshot, record: dict[str, Any], offset: int) -> Snapshot:
    """Every learner's histories go into the slot's evidence, and a running variant's stay its own as well."""
    new, source = _upgrade_counts(old), OldSnapshot(old, offset)
    old_learners = {learner for evidence in record["evidence"] for learner in evidence["format_1_learners"]}

    def add(owner: str, part: Snapshot) -> None:
        new.update({f"{owner}/{name}": array for name, array in part.items()})

    for evidence in record["evidence"]:
        if learners := evidence["format_1_learners"]:
            add(f"evidence/{evidence['number']}", source.evidence(learners, evidence["reward_range"]))
    for line in record["lines"]:
        for learner in line["learners"].values():
            is_variant = line["since_experiment"] == 0 and learner in old_learners
            if is_variant:
                own = source.evidence([learner], line["reward_range"])
                add(f"variant/{learner}", own | {"since_experiment": np.array(0)})
            prefix = f"policy/{learner}/"
            state = {path: array for path, array in old.items() if path.startswith(prefix)}
            if line["policy"]["name"] in _PUBLISHED:
                new |= state
            elif is_variant and f"{prefix}counts" in state:  # thompson and epsilon-greedy gain the time of revival
                new |= state | {f"{prefix}counts": np.pad(state[f"{prefix}counts"], ((0, 0), (0, 1)))}
    return new


def _upgrade_counts(old: Snapshot) -> Snapshot:
    """Tallies gain counts of requests, traffic loses its empty periods, and retirements are counted by learner."""
    new = {path: array for path, array in old.items() if path.startswith(("tally/", "slot/"))}
    for path, array in old.items():
        if path.startswith("tally/") and path.endswith("/impressions"):
            new[path.replace("impressions", "requests")] = np.zeros_like(array)
            new[path.replace("impressions", "served")] = np.zeros(len(array), np.int64)
    rings = zip((1, 60, 3600), old["slot/0/traffic"], strict=True)
    periods = [(seconds, *cell) for seconds, ring in rings for cell in ring.T.tolist() if cell[0]]
    new["slot/0/traffic"] = np.array(periods, np.float64).reshape(-1, 4)
    counts = Counter(old["slot/0/retirements"]["learner"].tolist())
    counts[0] += int(new.pop("slot/0/retirement_count")) - counts.total()  # those too old to have a row
    new["slot/0/retirement_counts"] = np.array(list(counts.items()), np.int64)
    return new
