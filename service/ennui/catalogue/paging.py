"""Sources that come a page at a time: what a page says of the others, and whether all have been read."""

from collections.abc import Iterator, Sequence
from typing import Any

import httpx

from ennui.catalogue.columns import plain
from ennui.catalogue.records import Entries, Paging, check_row_count

# Names in their plain form.
_HOLDERS = ("links", "meta", "pagination", "paging", "pageinfo")
_NEXT = ("nexturl", "next", "nextpageurl", "nextpage", "nextlink", "odatanextlink")
_PREVIOUS = ("previous", "prev", "prevpageurl", "haspreviouspage")
_MORE = ("hasmore", "hasnext", "hasnextpage", "nextcursor", "nextpagetoken", "nexttoken")
_TOTALS = ("total", "totalcount", "totalitems", "totalresults", "totaldocs", "count", "found")
_SHOPIFY_PAGE = "30"


def json_paging(document: Any, path: Sequence[str | int]) -> Paging:
    """`path` leads to the list of items. An API tells of its pages in one of the objects on the way."""
    paging = Paging()
    for step in path:
        for name, value in _facts(document):
            link = value.get("href") if isinstance(value, dict) else value
            if name in _NEXT and (type(link) is int or str(link).startswith(("http", "/", "?"))):
                paging.next = paging.next or link or None
            elif name in _TOTALS and type(value) is int:
                paging.total = max(paging.total, value)
            # Airtable's cursor is its `offset`; elsewhere that is a number.
            paging.has_more |= bool(value) and (
                name in (*_NEXT, *_MORE) or (name == "offset" and not str(value).isdigit())
            )
            paging.has_previous |= bool(value) and name in _PREVIOUS
        document = document[step]
    return paging


def _facts(holder: object, levels: int = 2) -> Iterator[tuple[str, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else ():
        if plain(key) not in _HOLDERS:
            yield plain(key), value
        elif levels:
            yield from _facts(value, levels - 1)


def add_http_paging(page: Entries, response: httpx.Response) -> None:
    """From `Link` (RFC 8288), from WordPress's headers, and for Shopify's storefront, which says nothing."""
    paging, url, links = page.paging, response.url, response.links
    number, last = _whole(url.params.get("page")) or 1, _whole(response.headers.get("X-WP-TotalPages"))
    is_full = url.path.endswith("/products.json") and len(page.records) == _whole(
        url.params.get("limit", _SHOPIFY_PAGE)
    )
    paging.next = (
        links.get("next", {}).get("url")
        or paging.next
        or (number + 1 if number < last or (is_full and not links) else None)
    )
    paging.has_previous |= number > 1 or "prev" in links or "previous" in links
    paging.total = max(paging.total, *(_whole(response.headers.get(name)) for name in ("X-WP-Total", "X-Total-Count")))


def _whole(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0


def joined(pages: Sequence[Entries], failure: str | None = None) -> Entries:
    """One source out of its pages. `failure` is why the reading stopped early."""
    whole, last = Entries([], [], pages=len(pages)), pages[-1].paging
    for number, page in enumerate(pages, 1):
        whole.records += page.records if number == 1 else [record._replace(page=number) for record in page.records]
        whole.bad_rows += [bad._replace(page=number) for bad in page.bad_rows]
    whole.columns = list(dict.fromkeys(name for page in pages for name in page.columns))
    whole.notes = list(dict.fromkeys(note for page in pages for note in page.notes))
    read, total = len(whole.records) + len(whole.bad_rows), max(page.paging.total for page in pages)
    check_row_count(read)
    if failure:
        whole.unread = failure
    elif pages[0].paging.has_previous:
        whole.unread = "this is not its first page"
    elif read < total:
        whole.unread = f"it has {total:,} entries, of which {read:,} were given"
    elif last.next or last.has_more:
        whole.unread = "it has further pages"
    return whole
