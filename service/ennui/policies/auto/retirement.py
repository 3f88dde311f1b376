"""When an item counts as retired. Choosing needs only the indices; this is the account given of it."""

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import KEPT, RETIRED, Record

STRETCH = 128  # impressions
CLEARLY_BELOW = 0.25  # of the threshold
# A returned item's retirement is news once its exposure has grown this much: if it is clearly below, and if not.
NEW_FALL, NEW_CASE = 1.25, 4.0


@inner
def track_threshold(slot: Record, index: float) -> None:
    """The threshold is the lowest index that has lately been enough to be shown."""
    slot.lowest_shown = min(slot.lowest_shown, index) if slot.shown % STRETCH else index
    slot.shown += 1
    if slot.shown % STRETCH == 0:
        slot.threshold = min(slot.lowest_shown, slot.lowest_before)
        slot.lowest_before = slot.lowest_shown


@inner
def retires(slot: Record, history: Record) -> bool:
    """Retire an item that is below the threshold on settled evidence and has stopped being shown. Say if it is news."""
    if history.state != KEPT or history.index >= slot.threshold or history.owed > 0:
        return False
    if history.settled < 0.8 * history.exposure or history.settled <= 0 or history.answered_at == slot.now:
        return False
    rest = slot.clock - history.shown_at
    clearly = slot.threshold - history.index > CLEARLY_BELOW * abs(slot.threshold)
    if rest < STRETCH + (0.0 if clearly else (history.shown_at - history.run_began) / 4):
        return False
    history.state = RETIRED
    if history.exposure < (NEW_FALL if clearly else NEW_CASE) * history.retired_exposure:
        return False
    history.retired_exposure = history.exposure
    return True


@inner
def deciding_window(slot: Record, history: Record) -> tuple[float, float, float]:
    """The size, reward and bound of a window that is below the threshold: a recent one, or else the whole history."""
    if history.bound < slot.threshold:
        return history.bound_size, history.bound_reward, history.bound
    return history.settled, history.reward, history.index
