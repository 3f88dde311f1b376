"""Clicks that a site saves up and reports together.

They arrive after a silence that no delay of single clicks explains, and land in a later window than their impressions.
`slack` is how much exposure may be out of step with its clicks in that way. It is 0 where clicks come one by one.
"""

import math

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import Record

CLUMP_CLICKS = 12
CLUMP_SPREAD = 0.05  # a clump takes at most this share of the silence before it, in exposure and in time
REMEMBERED_CLUMPS = 10


@inner
def note_arrival(slot: Record) -> None:
    clump = slot.clump
    since = slot.exposure - clump.began_exposure
    if since > CLUMP_SPREAD * clump.silent_exposure:  # the clicks so far were one group, and this starts the next
        if slot.slack > 0:
            slot.slack *= math.exp(-min(since / slot.slack, 1.0) / REMEMBERED_CLUMPS)
        if clump.clicks >= CLUMP_CLICKS and clump.ended_at - clump.began_at <= CLUMP_SPREAD * clump.silent_seconds:
            slot.slack = max(slot.slack, clump.silent_exposure)
        clump.silent_exposure = slot.exposure - clump.ended_exposure
        clump.silent_seconds = slot.now - max(clump.ended_at, slot.began_at)
        clump.began_exposure, clump.began_at, clump.clicks = slot.exposure, slot.now, 0
    clump.ended_exposure, clump.ended_at = slot.exposure, slot.now
    clump.clicks += 1
