"""Vowpal Wabbit's contextual bandit, told all that a site tells Ennui. It fills one position."""

from collections import Counter
from functools import cache
from typing import Any, Final

import numpy as np

from ennui.errors import InvalidError
from ennui.policies.base import NO_ITEM
from ennui.simulation.audience import Audience
from ennui.simulation.run import BATCH

# Namespaces. Of a request: Context, Viewer and Page's tags. Of an action: Item, Tags, and how it Suits the request.
BY_TAG: Final = "-q CT -q VT -q PT"
BY_ITEM: Final = f"{BY_TAG} -q CI -q VI -q PI"
# SquareCB with coin betting led a wider search on other seeds, so most of the grid lies around that.
LEARNERS: Final = ("--coin", "--coin --ftrl_alpha 16 --ftrl_beta 4", "-l 0.1")
GRID: Final = (
    *(f"--squarecb --gamma_scale {scale} {learner} {BY_TAG}" for scale in (100, 300, 1000) for learner in LEARNERS),
    f"--squarecb --gamma_scale 300 --coin {BY_ITEM}",
    f"--epsilon 0.1 --clip_p 1 --coin {BY_TAG}",
    f"--softmax --lambda 100 -l 0.02 {BY_TAG}",
)
BITS: Final = 20  # ample room for every pair


class ContextualBandit:
    """It hears of every click as soon as its batch is served, which spares it the delay that Ennui has."""

    def __init__(self, audience: Audience, options: str, seed: int) -> None:
        from vowpalwabbit import Workspace

        if (signals := audience.signals) is None:
            raise ValueError("the world has no signals")
        try:
            self._model = Workspace(f"--cb_explore_adf --quiet -b {BITS} --random_seed {seed} {options}")
        except RuntimeError as error:
            raise InvalidError(f"Vowpal Wabbit refuses {options!r}: {error}") from error
        self._audience, self._signals, self._rng = audience, signals, np.random.default_rng([seed, 1])
        self._tags: list[list[int]] = signals.listings.tags.tolist()
        self._listed = [_space("I", [item]) + _space("T", tags) for item, tags in enumerate(self._tags)]
        self._seen: Counter[tuple[int | None, int]] = Counter()
        self._clicked: set[tuple[int | None, int]] = set()
        self._parsed = cache(self._model.example)  # parsing would cost more than predicting

    def play(self) -> None:
        last = self._audience.world.requests
        for first in range(0, last, BATCH):
            steps = range(first, min(first + BATCH, last))
            contexts, abouts = (column.tolist() for column in self._signals.asks(first, len(steps)))
            viewers = list(map(self._audience.viewer, steps))
            offers = [self._offer(first, *request) for request in zip(viewers, contexts, abouts, strict=True)]
            picks = [self._pick(lines) for _, lines in offers]
            shown = [items[action] for (items, _), (action, _) in zip(offers, picks, strict=True)]
            rewards = self._audience.show(first, np.array(shown, np.int32)[:, None])["reward"][:, 0].tolist()
            for viewer, item, (_, lines), pick, reward in zip(viewers, shown, offers, picks, rewards, strict=True):
                self._learn(lines, *pick, reward)
                if viewer is not None:
                    self._seen[viewer, item] += 1
                    if reward:
                        self._clicked.add((viewer, item))

    def _offer(self, step: int, viewer: int | None, context: list[int], about: int) -> tuple[list[int], list[str]]:
        """The eligible items, and the request in Vowpal Wabbit's text: a shared line, then a line for each."""
        page = [] if about == NO_ITEM else self._tags[about]
        values = [f"{key}_{value}" for key, value in enumerate(context)]
        shared = "shared" + _space("C", values) + _space("V", [] if viewer is None else [viewer]) + _space("P", page)
        items = [item for item in range(self._audience.available(step)) if item != about]
        return items, [shared, *(self._action(item, viewer, page) for item in items)]

    def _action(self, item: int, viewer: int | None, page: list[int]) -> str:
        suits = ["kin"] * any(tag in page for tag in self._tags[item]) if page else []
        if seen := self._seen.get((viewer, item)):
            suits += ["seen", f"seen{seen.bit_length()}"] + ["clicked"] * ((viewer, item) in self._clicked)
        return self._listed[item] + _space("S", suits)

    def _pick(self, lines: list[str]) -> tuple[int, float]:
        chances = np.array(self._model.predict(list(map(self._parsed, lines))))
        action = int(chances.cumsum().searchsorted(self._rng.random() * chances.sum(), "right"))
        return action, chances[action]

    def _learn(self, lines: list[str], action: int, chance: float, reward: float) -> None:
        examples = list(map(self._parsed, lines))
        examples[action + 1] = self._model.example(f"0:{-reward}:{chance} {lines[action + 1]}")
        self._model.learn(examples)


def _space(name: str, features: list[Any]) -> str:
    """Names begin with a letter, or they would be taken for numbers and left unhashed."""
    return f" |{name} " + " ".join(f"{name}{feature}" for feature in features) if features else ""
