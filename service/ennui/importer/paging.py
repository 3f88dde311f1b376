"""Sources that come a page at a time: what a page says of the others, and whether all have been read."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import httpx

from ennui.importer.columns import plain
from ennui.importer.records import Entries, Paging

# Names in their plain form.
_HOLDERS = re.compile(r"links|meta|metadata|responsemetadata|pagination|paging|pageinfo|page|view|cursors")
_NEXT = re.compile(r"next(page)?(url|uri|link|href)?")
_PREVIOUS = re.compile(r"(has)?prev(ious)?(page)?(url|uri|link)?")
_MORE = re.compile(r"(has)?(more|next).*|cursor|after|continuation(token)?|scrollid|lastevaluatedkey")
_PAGES = re.compile(r"(total|nb|num)?pages|pagecount|lastpage")
_TOTAL = re.compile(r"total(count|items|results|docs|elements|entries|records|hits)?|count|(num)?found|nbhits")
_SHOPIFY_PAGE, _LARGEST_SHOPIFY_PAGE = 30, 250


def json_paging(document: Any, path: Sequence[str | int]) -> Paging:
    """`path` leads to the list of items. An API tells of its pages in one of the objects on the way."""
    paging = Paging()
    for step in path:
        for name, value in _facts(document):
            link = value.get("href") if isinstance(value, dict) else value
            if _NEXT.fullmatch(name) and (type(link) is int or str(link).startswith(("http", "/", "?"))):
                paging.next = paging.next or (link and {"page": link} if type(link) is int else link) or None
            elif _TOTAL.fullmatch(name):
                paging.total = max(paging.total, _whole(value))
            elif _PAGES.fullmatch(name):
                paging.pages = max(paging.pages, _whole(value))
            # Airtable's cursor is its `offset`; elsewhere that is a number.
            elif link and (_MORE.fullmatch(name) or (name == "offset" and not str(link).isdecimal())):
                paging.has_more = True
            elif link and _PREVIOUS.fullmatch(name):
                paging.has_previous = True
        document = document[step]
    return paging


def _facts(holder: object, levels: int = 2) -> Iterator[tuple[str, Any]]:
    if isinstance(holder, list):
        yield from ((str(link.get("rel")), link) for link in holder if isinstance(link, dict))
    for key, value in holder.items() if isinstance(holder, dict) else ():
        name = plain(re.split(r"[:.]", key)[-1])  # as in hydra:next and @odata.nextLink
        if not _HOLDERS.fullmatch(name):
            yield name, value
        elif levels:
            yield from _facts(value, levels - 1)


def add_http_paging(page: Entries, response: httpx.Response) -> None:
    """From `Link` (RFC 8288), from WordPress's headers, and for Shopify's storefront, which says nothing."""
    paging, url, links = page.paging, response.url, response.links
    number, last = _whole(url.params.get("page")) or 1, _whole(response.headers.get("X-WP-TotalPages"))
    if url.path.endswith("/products.json") and not links:
        size = min(_whole(url.params.get("limit")) or _SHOPIFY_PAGE, _LARGEST_SHOPIFY_PAGE)
        last = number + (len(page.records) == size)
    paging.next = links.get("next", {}).get("url") or paging.next or ({"page": number + 1} if number < last else None)
    paging.has_previous |= number > 1 or "prev" in links or "previous" in links
    paging.total = max(paging.total, *(_whole(response.headers.get(name)) for name in ("X-WP-Total", "X-Total-Count")))


def _whole(value: object) -> int:
    return int(value) if isinstance(value, int | str) and re.fullmatch(r"[0-9]{1,15}", str(value)) else 0


def joined(pages: Sequence[Entries], failure: str | None = None) -> Entries:
    """One source out of its pages. `failure` is why the reading stopped early."""
    whole, last = Entries([], [], layout=pages[0].layout, pages=len(pages)), pages[-1].paging
    for number, page in enumerate(pages, 1):
        whole.records += page.records if number == 1 else [record._replace(page=number) for record in page.records]
        whole.bad_rows += [bad._replace(page=number) for bad in page.bad_rows]
    whole.columns = list(dict.fromkeys(name for page in pages for name in page.columns))
    whole.notes = list(dict.fromkeys(note for page in pages for note in page.notes))
    read, total = len(whole.records) + len(whole.bad_rows), max(page.paging.total for page in pages)
    if failure := failure or next((page.unread for page in pages if page.unread), None):
        whole.unread = failure
    elif pages[0].paging.has_previous:
        whole.unread = "this is not its first page"
    elif read < total:
        whole.unread = f"it has {total:,} entries, of which {read:,} were given"
    elif last.next or last.has_more or len(pages) < last.pages:
        whole.unread = "it has further pages"
    return whole
