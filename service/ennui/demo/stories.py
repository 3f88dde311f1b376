"""The front page of a made-up seaside paper: each subject under each kind of headline, and a picture for it."""

import random
from datetime import UTC, datetime
from itertools import product

from ennui.contract.items import Item

SECTIONS = {
    "Leisure": [
        "the winter regatta", "the sailing school", "the kite festival", "the pier cinema",
        "the bandstand", "the lantern parade", "the beach huts", "the floating library",
    ],
    "History": [
        "the old lighthouse", "the harbour wall", "the rope works", "the ice house",
        "the sea fort", "the clock tower", "the cliff railway", "the glass works",
    ],
    "Nature": [
        "the tidal pool", "the salt marsh", "the seal colony", "the oyster beds",
        "the coast path", "the puffin count", "the sunken forest", "the wind farm",
    ],
    "Town": [
        "the night ferry", "the fish market", "the last boatyard", "the lifeboat station",
        "the island post office", "the swing bridge", "the dawn bakery", "the smokehouse",
    ],
}  # fmt: skip
HEADLINES = [
    "What nobody tells you about {}",
    "A year at {}, in twelve pictures",
    "Who really pays for {}?",
    "The quiet comeback of {}",
    "How the great storm changed {}",
    "Five reasons to visit {}",
    "The fight to save {}",
    "A short history of {}",
    "Why everyone is talking about {}",
    "Your memories of {}",
    "What the council plans for {}",
    "The secret life of {}",
    "Is this the end for {}?",
    "Ten things you never knew about {}",
    "Behind the scenes at {}",
    "Our readers rate {}",
]
SECTION_OF = {
    headline.format(subject): section
    for section, subjects in SECTIONS.items()
    for subject, headline in product(subjects, HEADLINES)
}
TITLES = list(SECTION_OF)
random.Random(0).shuffle(TITLES)


def story(number: int) -> Item:
    """Its id is its number in the audience's world."""
    data = {"title": TITLES[number], "url": f"/demo/stories/{number}", "image": f"/demo/pictures/{number}"}
    return Item(id=str(number), data=data, tags=[SECTION_OF[TITLES[number]]], starts_at=datetime.now(UTC))


def picture(number: int) -> str:
    """A seascape in SVG, different for each story."""
    draw = random.Random(number).randint
    sky, sea = draw(-25, 38), draw(165, 250)
    waves = "".join(
        f'<path d="M0 {level} C40 {level + draw(-22, 12)} 80 {level + draw(-12, 22)} 120 {level + draw(-10, 8)} V80 H0"'
        f' fill="hsl({sea} 42% {light}%)"/>'
        for level, light in ((46, 58), (57, 42), (68, 27))
    )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 120 80" width="120" height="80">'
        f'<rect width="120" height="80" fill="hsl({sky} 72% {draw(76, 88)}%)"/>'
        f'<circle cx="{draw(22, 98)}" cy="{draw(20, 40)}" r="{draw(9, 17)}" fill="hsl({sky + 12} 88% 62%)"/>'
        f"{waves}</svg>"
    )
