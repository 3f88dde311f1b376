"""Bytes into text."""

import re

import chardet

from ennui.errors import InvalidError
from ennui.importer.records import quoted

# What spreadsheets save in. Offered every encoding it knows, chardet reads some plain ASCII as HZ or UTF-7.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp932", "cp949", "gb18030", "big5", "cp874"),
    *(f"cp{page}" for page in range(1250, 1258)),
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")


def decode(data: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note for the report when its encoding was a guess."""
    name = encoding or chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(name or "utf-8").removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InvalidError(f"the file is not text ({error}); save it as UTF-8, or give --encoding") from error
    return text, [] if encoding else notes_on_guess(name or "utf-8", text)


def notes_on_guess(encoding: str, text: str) -> list[str]:
    """With a piece of the text, since few can tell from an encoding's name whether it is the right one."""
    if encoding.lower().startswith("utf") or not (letter := _BEYOND_ASCII.search(text)):
        return []
    sample = quoted(text[max(letter.start() - 15, 0) : letter.end() + 25])
    return [f"The encoding was guessed to be {encoding}, which gives {sample}. If that is wrong, give --encoding."]
