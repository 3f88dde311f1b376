"""river, MABWiser and Vowpal Wabbit behind Ennui's policy interface. Each is imported only when it is built."""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import numpy as np

from ennui.evidence.events import IMPRESSION, Events
from ennui.policies.base import Choices, Requests, Retirement
from ennui.policies.fill import fill
from ennui.policies.memoryless import Memoryless

EPSILON = 0.1
Outcome = tuple[int, bool]  # an item, and whether it was clicked


class Peer(Memoryless):
    """These libraries learn from finished outcomes, so an impression is held for `wait` seconds for its click."""

    learns = True
    wait = 0.0

    def __init__(self) -> None:
        self._held: OrderedDict[int, tuple[float, Outcome]] = OrderedDict()

    @abstractmethod
    def pick(self, items: list[int], count: int) -> list[int]:
        """Distinct items, best first. `items` is 0, 1, 2, ... up to the newest."""

    @abstractmethod
    def learn(self, outcomes: list[Outcome]) -> None: ...

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        """One decision for the whole batch."""
        finished = []
        while self._held and next(iter(self._held.values()))[0] <= requests.now:
            finished.append(self._held.popitem(last=False)[1][1])
        if finished:
            self.learn(finished)
        items = requests.pool.items.tolist()
        picked = self.pick(items, min(len(items), len(requests.positions))) if items else []
        return fill(requests, np.array(picked, np.int32), rng)

    def observe(self, events: Events) -> list[Retirement]:
        for kind, step, item, served_at in events[["kind", "step", "item", "served_at"]].tolist():
            if kind == IMPRESSION or step in self._held:
                self._held[step] = served_at + self.wait, (item, kind != IMPRESSION)
        return []


class River(Peer):
    def __init__(self, items: int, seed: int, thompson: bool) -> None:
        from river import bandit

        super().__init__()
        self._bandit = bandit.ThompsonSampling(seed=seed) if thompson else bandit.EpsilonGreedy(EPSILON, seed=seed)

    def pick(self, items: list[int], count: int) -> list[int]:
        picked: list[int] = []
        for _ in range(count):
            picked.append(self._bandit.pull([item for item in items if item not in picked] if picked else items))
        return picked

    def learn(self, outcomes: list[Outcome]) -> None:
        for item, clicked in outcomes:
            self._bandit.update(item, clicked)


class Mabwiser(Peer):
    def __init__(self, items: int, seed: int, thompson: bool) -> None:
        from mabwiser.mab import MAB, LearningPolicy

        super().__init__()
        policy = LearningPolicy.ThompsonSampling() if thompson else LearningPolicy.EpsilonGreedy(EPSILON)
        self._bandit = MAB(list(range(items)), policy, seed=seed)
        self._bandit.fit([], [])

    def pick(self, items: list[int], count: int) -> list[int]:
        score = self._bandit.predict_expectations().__getitem__
        return [max(items, key=score)] if count == 1 else sorted(items, key=score, reverse=True)[:count]

    def learn(self, outcomes: list[Outcome]) -> None:
        self._bandit.partial_fit(*np.array(outcomes, np.int64).T)


class VowpalWabbit(Peer):
    """`--cb_explore`, whose actions count from 1 and whose cost is the click's negative."""

    def __init__(self, items: int, seed: int) -> None:
        from vowpalwabbit import Workspace

        super().__init__()
        self._model = Workspace(f"--cb_explore {items} --epsilon {EPSILON} --quiet")
        self._rng = np.random.default_rng(seed)
        self._chances: dict[int, list[float]] = {}  # for each item, those with which its held impressions were drawn
        self._last: dict[int, float] = {}

    def pick(self, items: list[int], count: int) -> list[int]:
        chances = np.array(self._model.predict("| slot")[: len(items)])
        chances /= chances.sum()
        picked: list[int] = self._rng.choice(len(items), count, replace=False, p=chances).tolist()
        self._last = {item: chances[item] for item in picked}
        return picked

    def observe(self, events: Events) -> list[Retirement]:
        for item in events["item"][events["kind"] == IMPRESSION].tolist():
            self._chances.setdefault(item, []).append(self._last[item])
        return super().observe(events)

    def learn(self, outcomes: list[Outcome]) -> None:
        for item, clicked in outcomes:
            chance = self._chances[item].pop(0) if self._chances.get(item) else self._last[item]
            self._model.learn(f"{item + 1}:{-int(clicked)}:{chance} | slot")


PEERS: dict[str, Callable[[int, int], Peer]] = {
    "river-epsilon-greedy": partial(River, thompson=False),
    "river-thompson": partial(River, thompson=True),
    "mabwiser-epsilon-greedy": partial(Mabwiser, thompson=False),
    "mabwiser-thompson": partial(Mabwiser, thompson=True),
    "vowpal-wabbit": VowpalWabbit,
}
