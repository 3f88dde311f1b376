"""Sitemaps, with Google's news, image and video extensions, and indexes of them (sitemaps.org)."""

from collections.abc import Iterator

from ennui.contract.imports import ImportOptions
from ennui.importer.feed_elements import resolve
from ennui.importer.markup import Element, Markup, name_of
from ennui.importer.records import Entries, Fields, Layout, Record, collect
from ennui.importer.tables import Grid
from ennui.importer.values import is_address, without_entities

# By its parent's name and its own, the column that an element fills. Of several, the first stands.
_COLUMNS = {
    ("url", "loc"): "url",
    ("url", "lastmod"): "lastmod",  # which an edit moves, so it tells nothing of a page's age
    ("news", "title"): "title",
    ("news", "publication_date"): "published_at",
    ("news", "keywords"): "keywords",
    ("image", "loc"): "image",
    ("image", "title"): "image_title",
    ("image", "caption"): "image_caption",
    ("video", "title"): "video_title",
    ("video", "thumbnail_loc"): "thumbnail",
    ("video", "description"): "description",
}


def read(markup: Markup, options: ImportOptions) -> Entries | None:
    if name_of(markup.root) == "sitemapindex":
        entries = _of_pages(iter(()))
        maps = (
            (each.findtext("{*}loc") or "").strip() for _, each in markup.elements("sitemap", inside=("sitemapindex",))
        )
        entries.paging.listed = list(filter(None, maps))
        return entries
    if name_of(markup.root) == "urlset":
        pages = markup.elements("url", inside=("urlset",))
        return _of_pages(Record(line, _fields(page, markup.address)) for line, page in pages)
    return None


def read_list(grid: Grid, _: ImportOptions) -> Entries | None:
    """A text sitemap has an address on each line, and no header."""
    rows = grid.sheets.get("", [])
    if rows and all(len(cells) == 1 and is_address(cells[0].strip()) for _, cells in rows):
        return _of_pages(Record(line, {"url": cells[0].strip()}) for line, cells in rows)
    return None


def _of_pages(pages: Iterator[Record]) -> Entries:
    entries = collect(pages)
    entries.layout = Layout(needs_title=False, has_variants=True)  # A page may be listed twice, with two dates.
    if entries.records and "title" not in entries.columns:
        other = next((name for name in ("video_title", "image_title") if name in entries.columns), None)
        way_out = f"--column title={other} takes those instead" if other else "The site's feed has them"
        entries.notes.append(f"Only a news sitemap has pages' titles. {way_out}.")
    return entries


def _fields(page: Element, address: str) -> Fields:
    fields: Fields = {}
    for element in page.iterdescendants("*"):
        column = _COLUMNS.get((name_of(element.getparent()), name_of(element)))
        if column and (text := (element.text or "").strip()):
            fields.setdefault(column, resolve(text, address) if column in ("url", "image") else text)
    if "title" in fields:  # WordPress's plugins leave entities inside CDATA.
        fields["title"] = without_entities(fields["title"])
    return fields
