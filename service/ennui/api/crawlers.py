"""Whether a User-Agent names a crawler, by the list in the crawler-user-agents package."""

import re
from functools import lru_cache

from crawleruseragents import CRAWLER_USER_AGENTS_DATA

_LONGEST = 512
_TOOLS = {"http-library", "browser-automation"}  # sites' own servers and tests use them
# The list has these too, but readers are behind them.
_READERS = re.compile(
    r"GoogleImageProxy|YahooMailProxy|FastmailUA|Shortwave Image Fetcher"  # they fetch an email's pixel as it is opened
    r"|^WordPress/|^AppEngine-Google|Google-Apps-Script|^SFDC-Callout/|^Stape/"  # a site's own server
    r"|^Klaviyo/|^Zapier|^Make/|^Integromat/"  # services that build a site's emails
    r"|^(?!.*compatible).*(; wv\)| Electron/)|MetaIAB|Sogou\w*Browser"  # apps, whose name or phone the list matches
)
# Those too new or too small for the list, and the crawlers that it files among the libraries.
_SELF_NAMED = (
    r"(?i)(?<!cu)bot\b|crawl|spider|scrap(er|y)|httrack|^colly|trafilatura"  # Cubot makes phones
    r"|link.?check|^lychee|^muffet|linkinator|html.?proofer"
)
_PATTERNS = [
    re.compile(_SELF_NAMED),
    *(re.compile(entry["pattern"]) for entry in CRAWLER_USER_AGENTS_DATA if _TOOLS.isdisjoint(entry.get("tags", ()))),
]


def is_crawler(user_agent: bytes) -> bool:
    return _matches(user_agent[:_LONGEST])


@lru_cache(maxsize=8192)
def _matches(user_agent: bytes) -> bool:
    text = user_agent.decode("latin-1")
    return not _READERS.search(text) and any(pattern.search(text) for pattern in _PATTERNS)
