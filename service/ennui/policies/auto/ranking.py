"""Binary heaps: one of all tried items by priority, and one of a call's leads to candidates."""

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Record, Table, inner
from ennui.policies.auto.state import Belief, Model

Ranking = NDArray[np.int32]  # rows


class Lead(Record):
    value: float
    kind: int  # what `place` is a place in
    place: int


@inner
def rerank(model: Model, beliefs: Table[Belief], ranking: Ranking, row: int) -> None:
    """Move a row whose priority has changed. Only a strict difference moves it, so it stops even among NaNs."""
    place, value = beliefs[row].heap_place, beliefs[row].priority
    while True:
        other = (place - 1) >> 1
        if place == 0 or not beliefs[ranking[other]].priority < value:
            other = 2 * place + 1
            if other + 1 < model.ranked and beliefs[ranking[other + 1]].priority > beliefs[ranking[other]].priority:
                other += 1
            if other >= model.ranked or not beliefs[ranking[other]].priority > value:
                break
        ranking[place], beliefs[ranking[other]].heap_place, place = ranking[other], place, other
    ranking[place], beliefs[row].heap_place = row, place


@inner
def push(heap: Table[Lead], size: int, value: float, kind: int, place: int) -> int:
    hole = size
    while hole > 0 and heap[(hole - 1) >> 1].value < value:
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole].value, heap[hole].kind, heap[hole].place = value, kind, place
    return size + 1


@inner
def drop_top(heap: Table[Lead], size: int) -> int:
    size -= 1
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap[child + 1].value > heap[child].value:
            child += 1
        if heap[child].value <= heap[size].value:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[size]
    return size
