"""When two addresses are one page."""

import re
from typing import NamedTuple, Self
from urllib.parse import unquote

_PARTS = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]*))?([^?#]*)\??([^#]*)", re.IGNORECASE)
_TRACKING = re.compile(r"(utm_\w+|gclid|gbraid|wbraid|gad_\w+|fbclid|msclkid|srsltid|mc_[ce]id|_ga|_gl)=")


class Page(NamedTuple):
    """An address without what differs between two ways of writing it."""

    host: str
    path: str

    @classmethod
    def at(cls, address: str) -> Self:
        host, path, query = _PARTS.match(address).groups("")  # type: ignore[union-attr]
        kept = sorted(part for part in query.split("&") if part and not _TRACKING.match(part))
        return cls(host.lower(), unquote(f"{path.rstrip('/')}?{'&'.join(kept)}"))
