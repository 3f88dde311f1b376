"""Bytes into text."""

import chardet

from ennui.errors import InvalidError

# What spreadsheets save in. Offered every encoding it knows, chardet reads some plain ASCII as HZ or UTF-7.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp932", "cp949", "gb18030", "big5", "cp874"),
    *(f"cp{page}" for page in range(1250, 1258)),
)


def decode(data: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note for the report when its encoding was a guess."""
    name = encoding or chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(name or "utf-8").removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InvalidError(f"the file is not text ({error}); save it as UTF-8, or give --encoding") from error
    guessed = name and not encoding and not name.lower().startswith(("utf", "ascii"))
    return text, [
        f"The file is not UTF-8 and was read as {name}. If that is wrong, give --encoding."
    ] if guessed else []
