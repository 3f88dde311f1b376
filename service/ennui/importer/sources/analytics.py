"""Reports on pages, from Search Console, Google Analytics and their like, in any language."""

import re

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.columns import USUAL_NAMES, Columns, chosen_columns, is_usual_name, plain
from ennui.importer.links import Page
from ennui.importer.numbers import read_count
from ennui.importer.records import Entries, Layout, Record, listed
from ennui.importer.values import are_addresses, as_text, is_address

_NAMES = {
    "impressions": re.compile(
        r"impres|vertoning|weergaven in|wyświetlenia|exponering|показ|表示回数|展示|曝光|노출|gösterim"
    ),
    "clicks": re.compile(r"clic|cliqu|klick|klik|клик|クリック|点击|點擊|클릭|t.klama"),
}
# Rates, and the counts of the advertisements on a page.
_NO_COUNT = re.compile(r"ctr|rate|taux|tasa|taxa|percent|porcent|ratio|cost|per click|率|%|publisher")
_PAGES = re.compile(r"toppages|page(path|location).*|landingpage.*")
_HOSTS = re.compile(r"host(na.*)?|nom.*h[oô]ste?|nomdhôte|nazwahosta|ホスト名")
_NOT_SET = "(not set)"
_TITLES = re.compile(r"pagetitle.*|seitentitel.*|titredelapage.*|títulodepágina.*")


def adapt(entries: Entries, options: ImportOptions) -> None:
    names, top = entries.columns, entries.records[:100]
    link = next((name for name in names[:50] if are_addresses([row.fields.get(name) for row in top])), None)
    # A catalogue may have counts too, and is read as a catalogue.
    is_catalogue = (
        any(is_usual_name(name) for name in names if name != link) or plain(link or "") in USUAL_NAMES["image"]
    )
    if link is None or (is_catalogue and not entries.layout.by_link) or plain(options.id or link) != plain(link):
        return
    chosen = chosen_columns(Columns(names), options)
    counts = _count_columns(entries, link, chosen)
    if not (counts or entries.layout.by_link or _PAGES.fullmatch(plain(link))):
        return
    titles = chosen.get("title", [name for name in names if _TITLES.fullmatch(plain(name))][:1])
    if not counts:
        entries.notes.append(
            "No column is known to hold impressions and clicks, so no item gets a `past`. --column impressions=COLUMN"
            f" and --column clicks=COLUMN take them from any of {listed([name for name in names if name != link])}."
        )
    roles = {"id": [link], "url": [link], "title": titles, "published_at": [], "price": []}
    entries.layout = Layout(
        roles=roles | {field: [name] for field, name in counts.items()}, needs_title=False, by_link=True
    )
    _add_hosts(entries, link)
    entries.records = _by_page(entries.records, link, list(counts.values()), titles)


def _count_columns(entries: Entries, link: str, chosen: dict[str, list[str]]) -> dict[str, str]:
    names = [name for name in entries.columns if name != link and not _NO_COUNT.search(name.casefold())]
    found = {
        field: chosen.get(field, [name for name in names if pattern.search(name.casefold())])
        for field, pattern in _NAMES.items()
    }
    if not all(found.values()):
        return {} if chosen.keys() & _NAMES else _by_shape(entries, link)
    for field, choices in found.items():
        if len(choices) > 1:  # A rate's name may begin as its count's does.
            choices[:] = [name for name in choices if type(_sum(*entries.values(name)[:100])) is int] or choices
        if len(choices) > 1:  # as when two periods are compared
            raise InvalidError(
                f"the {field} could be {listed(choices)}; give --column impressions=COLUMN --column clicks=COLUMN"
            )
    return {field: name for field, (name,) in found.items()}


def _by_shape(entries: Entries, link: str) -> dict[str, str]:
    """In any language, Search Console has the page, clicks, impressions, their ratio, and perhaps the position."""
    if entries.layout.by_link or len(entries.columns) not in (4, 5) or entries.columns[0] != link:
        return {}
    clicks, impressions, rate = entries.columns[1:4]
    try:
        for fields in (row.fields for row in entries.records[:20]):
            ratio = float(str(fields[rate]).strip("% \xa0").replace(",", ".")) / (
                100 if "%" in str(fields[rate]) else 1
            )
            if not abs(read_count(fields[clicks]) / max(read_count(fields[impressions]), 1) - ratio) <= 0.0051:
                return {}
    except (KeyError, ValueError):
        return {}
    return {"impressions": impressions, "clicks": clicks}


def _add_hosts(entries: Entries, link: str) -> None:
    """One path on two of a property's hosts is two pages."""
    host = next((name for name in entries.columns if _HOSTS.fullmatch(plain(name))), None)
    if host and len(set(map(as_text, entries.values(host))) - {_NOT_SET}) > 1:
        for fields in (row.fields for row in entries.records if row.fields.get(host, _NOT_SET) != _NOT_SET):
            if as_text(fields.get(link)).startswith("/"):
                fields[link] = f"https://{fields[host]}{fields[link]}"


def _by_page(rows: list[Record], link: str, counts: list[str], titles: list[str]) -> list[Record]:
    """A page has a row for each campaign, country or day that a report is split by, and they add up."""
    addresses = [as_text(row.fields.get(link)) for row in rows]
    whole, pages, others = {address for address in addresses if "#" not in address}, dict[Page, Record](), []
    for row, address in zip(rows, addresses, strict=True):
        # A link to one of a page's headings is shown with the page, whose impressions it repeats.
        if not is_address(address) or ("#" in address and address.partition("#")[0] in whole):
            others.append(row._replace(skipped="not a page"))
            continue
        fields = {link: address} | {name: row.fields[name] for name in (*counts, *titles) if name in row.fields}
        fields = {name: value for name, value in fields.items() if value != _NOT_SET}
        first = pages.setdefault(Page.at(address), Record(row.line, fields, page=row.page)).fields
        if first is not fields:
            first[link] = min(first[link], address, key=len)
            for name in counts:
                first[name] = _sum(first.get(name, 0), fields.get(name, 0))
    return [*pages.values(), *others]


def _sum(*values: object) -> object:
    """One that is no count stands for them all, and is named later."""
    total = 0
    for value in values:
        try:
            total += read_count(value)
        except ValueError:
            return value
    return total
