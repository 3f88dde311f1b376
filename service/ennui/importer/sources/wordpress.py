"""WordPress's export (WXR), with WooCommerce's products in it, and the posts of its REST API."""

from collections.abc import Iterator

from ennui.contract.imports import ImportOptions
from ennui.importer.availability import mark
from ennui.importer.columns import Columns
from ennui.importer.feed_elements import as_written, resolve, with_empty_cells
from ennui.importer.markup import Element, Markup
from ennui.importer.records import Entries, Record
from ennui.importer.values import without_markup

_PLUMBING = (
    *("attachment", "revision", "navmenuitem", "customcss", "customizechangeset", "oembedcache", "userrequest"),
    *("wpblock", "wptemplate", "wptemplatepart", "wpglobalstyles", "wpnavigation", "wpfontfamily", "wpfontface"),
    *(
        "shoporder",
        "shoporderrefund",
        "shopcoupon",
        "acffield",
        "acffieldgroup",
        "wpcf7contactform",
        "elementorlibrary",
    ),
)
_REASONS = dict.fromkeys(_PLUMBING, "not a post") | {"productvariation": "variation"}
_META = ("_thumbnail_id", "_stock_status", "_price")
_SETTINGS = ("product_type", "product_visibility", "product_shipping_class")  # stored as categories


def read(markup: Markup, _: ImportOptions) -> Entries | None:
    if b"post_id>" not in markup.body or b"post_type>" not in markup.body:
        return None
    posts = list(_posts(markup))
    files = {post.fields.get("post_id"): post.fields.get("attachment_url") for post in posts}
    for fields in (post.fields for post in posts):  # A featured image is another entry.
        if "thumbnail_id" in fields and (image := files.get(fields.pop("thumbnail_id"))):
            fields.setdefault("image", image)
    return with_empty_cells(posts)


def _posts(markup: Markup) -> Iterator[Record]:
    for line, item in markup.elements("item", inside=("channel",)):
        # Comments hold their writers' email and IP addresses.
        _take_out(item, "comment")
        metas = _take_out(item, "postmeta")
        settings = [term for term in item.findall("category") if term.get("domain") in _SETTINGS]
        for term in settings:
            item.remove(term)
        post = as_written(line, item, markup.given_address)
        for meta in metas:
            if (key := meta.findtext("{*}meta_key")) in _META and (value := meta.findtext("{*}meta_value")):
                post.fields.setdefault(key[1:], value.strip())
        if "post_id" in post.fields and "post_type" in post.fields:  # Guids repeat in copied posts.
            post.fields["id"] = post.fields["post_id"]
        if "link" in post.fields:
            post.fields["link"] = resolve(post.fields["link"], markup.address)
        is_hidden = any("exclude-from-catalog" in (term.get("nicename"), term.text) for term in settings)
        yield post._replace(skipped="unpublished" if is_hidden else None)


def _take_out(item: Element, name: str) -> list[Element]:
    children: list[Element] = item.findall(f"{{*}}{name}")
    for child in children:
        item.remove(child)
    return children


def adapt(entries: Entries, _: ImportOptions) -> None:
    columns, first = Columns(entries.columns), entries.records[0].fields if entries.records else {}
    types, passwords = columns.among(["posttype"]), columns.among(["postpassword"])
    if not (types or passwords or any(isinstance(value, dict) and "rendered" in value for value in first.values())):
        return
    for at, post in enumerate(entries.records):
        is_locked = _unwrap(post) or any(name in post.fields for name in passwords)
        reason = next(filter(None, (_REASONS.get(mark(post.fields.get(name))) for name in types)), None)
        if reason or is_locked:
            entries.records[at] = post._replace(skipped=reason or "private")


def _unwrap(post: Record) -> bool:
    """The API gives text as `{"rendered": …}`. Returns whether any is behind a password."""
    is_locked = False
    for name, value in post.fields.items():
        if isinstance(value, dict) and isinstance(value.get("rendered"), str):
            is_locked |= bool(value.get("protected"))
            post.fields[name] = without_markup(value["rendered"]) if name == "title" else value["rendered"]
    return is_locked
