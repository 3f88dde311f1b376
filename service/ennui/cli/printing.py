"""Users' text and figures in a terminal."""


def plain(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def amount(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")
