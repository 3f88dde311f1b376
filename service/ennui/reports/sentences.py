"""Effects in an editor's words. `Effect` in policies/base.py says what each factor compares."""

from typing import Final

from ennui.policies.base import Cause

_LEARNED: Final[dict[Cause, str]] = {
    "tag": "{subject} does {change} than the usual item",
    "context": "{subject} does {change} where {key} is {value}",
    "past": "Items whose past counts show twice the usual rate do {change} here",
    "elsewhere": "Items with twice the usual rate in another slot or segment do {change} here",
    "age": "Items first shown at this slot's usual age do {change} than new ones",
    "kinship": "Items on the page's own topic do {change}",
    "taste": "Items do {change} with a reader who clicks their topic twice as often as other topics",
    "page": "An item does {change} below another on the same topic",
    "recent": "An item does {change} when the reader's last few were on the same topic",
    "price": "Clicks on items at twice the price do {change} for the goal",
}
_MATTERS_LITTLE: Final[dict[Cause, str]] = {
    "past": "Past counts predict little here",
    "elsewhere": "An item's record in other slots and segments predicts little here",
    "kinship": "The page's own topic matters little here",
    "taste": "The topics that a reader has clicked predict little here",
}
_PRIOR: Final[dict[Cause, str]] = {
    "tag": "Its tag {tag} makes",
    "past": "Its past counts make",
    "elsewhere": "Its record in another slot or segment makes",
    "age": "Its age makes",
    "price": "Its price makes",
}
_LEAST_CHANGE: Final = 0.02
_LEAST_IN_TIMES: Final = 1.5


def of_learned(cause: Cause, factor: float, subject: str, key: str | None, value: str | None) -> str:
    if factor == 1 and cause in _MATTERS_LITTLE:
        return _MATTERS_LITTLE[cause]
    return _LEARNED[cause].format(subject=subject, change=_change(factor, "better", "worse"), key=key, value=value)


def of_prior(cause: Cause, factor: float, tag: str | None) -> str:
    """It speaks of an estimate, since a slot starts by guessing how far to trust each cause."""
    subject = _PRIOR[cause].format(tag=tag)
    if abs(factor - 1) < _LEAST_CHANGE:
        return f"{subject} little difference to the starting estimate"
    return f"{subject} the starting estimate {_change(factor, 'higher', 'lower')}"


def _change(factor: float, more: str, less: str) -> str:
    if factor >= _LEAST_IN_TIMES:
        return f"{float(f'{factor:.2g}'):,g} times {more}"
    return f"{min(abs(factor - 1), 0.99):.0%} {more if factor > 1 else less}"
