"""Ghost's export, which is its database's tables, and the posts of its Content and Admin APIs."""

import re
from collections import defaultdict
from typing import Any

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.documents import Document, Path, record
from ennui.importer.paging import json_paging
from ennui.importer.records import BadRow, Entries, Fields, Record, collect, quoted

_SITE = "__GHOST_URL__"  # An export does not say what it stands for, but `--url` may.
_ORIGIN = re.compile(r"https?://[^/{]+(?=/)")
_EDITORS_COPIES = ("mobiledoc", "lexical", "plaintext")  # of `html`, which could take a long post over the size limit


def read(document: Document, options: ImportOptions) -> Entries | None:
    if not (found := _tables(document.value)):
        return None
    path, tables = found
    if options.items not in (None, "posts", "pages"):
        raise InvalidError(f"--items names {quoted(options.items)}, but Ghost has 'posts' and 'pages'")
    tags, links = {str(tag.get("id")): tag for tag in _rows(tables, "tags")}, defaultdict[str, list[Fields]](list)
    for link in sorted(_rows(tables, "posts_tags"), key=lambda link: str(link.get("sort_order")).zfill(6)):
        links[str(link.get("post_id"))] += filter(None, [tags.get(str(link.get("tag_id")))])
    site = origin[0] if (origin := _ORIGIN.match(options.url or "")) else ""
    entries = collect(
        _post(line, post, links if "posts_tags" in tables else None, site, options.items == "pages")
        for line, post in document.members((*path, "posts"))
    )
    entries.layout.in_utc = True
    # Its `canonical_url` is where a post was first published, on another site.
    entries.layout.roles = {name: [name] * (name in entries.columns) for name in ("tags", "url")}
    entries.layout.meanings = {"visibility": "audience"}  # Whoever may read a post, its opening is public.
    entries.paging = json_paging(document.value, (*path, "posts"))
    return entries


def _tables(value: Any) -> tuple[Path, Fields] | None:
    """An export has them in `db[0].data`, a migration tool's in `data`, and an API at the top."""
    path: Path = ()
    if databases := isinstance(value, dict) and isinstance(value.get("db"), list) and value["db"]:
        path, value = ("db", 0), databases[0]
    if isinstance(value, dict) and "data" in value:
        path, value = (*path, "data"), value["data"]
    if not isinstance(value, dict) or not isinstance(value.get("posts"), list):
        return None
    marks = ("feature_image", "mobiledoc", "lexical", "comment_id")
    is_ghost = "db" in path or "posts_tags" in value or any(post.keys() & marks for post in _rows(value, "posts")[:1])
    return (path, value) if is_ghost else None


def _rows(tables: Fields, name: str) -> list[Fields]:
    table = tables.get(name)
    return [row for row in table if isinstance(row, dict)] if isinstance(table, list) else []


def _post(line: int, post: Any, links: dict[str, list[Fields]] | None, site: str, wants_pages: bool) -> Record | BadRow:
    if not isinstance(post, dict):
        return record(line, post)
    fields = {
        name: value.replace(_SITE, site) if isinstance(value, str) else value
        for name, value in post.items()
        if name not in _EDITORS_COPIES
    }
    if links is not None:
        fields["tags"] = links[str(post.get("id"))] or post.get("tags") or []
    if isinstance(fields.get("tags"), list):
        fields["tags"] = [tag for tag in fields["tags"] if not _is_internal(tag)]
    row = record(line, fields)
    if isinstance(row, BadRow):
        return row
    if (post.get("type") == "page" or post.get("page") in (1, True)) != wants_pages:
        return row._replace(skipped="not a page" if wants_pages else "not a post")
    return row._replace(skipped="unpublished") if post.get("status") == "sent" else row  # by email only


def _is_internal(tag: Any) -> bool:
    return isinstance(tag, dict) and (tag.get("visibility") == "internal" or str(tag.get("name")).startswith("#"))
