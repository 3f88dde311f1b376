"""`python -m loadtest.fuzz`: coverage-guided fuzzing of the token reader and the importer. Needs the `fuzz` group."""

import gzip
import io
import sys
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import atheris
import xlsxwriter

from ennui.errors import InvalidError, TooLargeError
from loadtest.harness.command import run

Harness = tuple[Callable[[bytes], None], list[bytes]]

_SECONDS_AN_INPUT = 20
_FILENAMES = ("", "a.csv", "a.tsv", "a.json", "a.jsonl", "a.xml", "a.xlsx", "a.txt")
_TABLE = (
    "id,title,url,tags,price,starts_at,ends_at,hidden\n"
    '1,"Tea, green",https://shop.example/1,"hot,drink","1,50",2027-01-02T03:04:05+01:00,13/02/2027,no\n'
    "2,Café,/2,,$2.00,1798761600,,yes\n"
)
_TEXTS = (
    _TABLE,
    _TABLE.replace(",", ";"),
    "Handle\tTitle\tVariant SKU\tVariant Inventory Qty\tStatus\tImage Src\n"
    "cup\tCup\tc1\t0\tactive\t/c.png\ncup\t\tc2\t3\t\t\n",
    '[{"id": 1, "data": {"title": "One"}, "tags": ["a"], "ends_at": "2030-01-01T00:00:00Z", "hidden": false}]',
    '{"id": "a", "title": "A", "offers": {"price": 1.5}}\n{"id": "b", "name": "B", "tags": "x, y"}\n',
    '{"version": "https://jsonfeed.org/version/1.1", "items": [{"id": "1", "title": "A", "url": "https://a.example"}]}',
    '<rss xmlns:g="http://base.google.com/ns/1.0"><channel><item><guid>1</guid><title>A &amp; B</title>'
    "<link>https://a.example/1</link><pubDate>Sat, 02 Jan 2027 10:00:00 GMT</pubDate><category>c</category>"
    "<g:availability>in stock</g:availability><description><![CDATA[<p>x</p>]]></description></item></channel></rss>",
    '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.example/"><entry><id>1</id>'
    '<title type="html">A</title><link href="1"/><updated>2027-01-02T10:00:00Z</updated></entry></feed>',
    '<rss xmlns:wp="urn:wp"><channel><item><wp:post_id>1</wp:post_id><wp:post_type>product</wp:post_type>'
    '<category domain="product_type">simple</category><wp:postmeta><wp:meta_key>_price</wp:meta_key>'
    "<wp:meta_value>1.5</wp:meta_value></wp:postmeta></item></channel></rss>",
    "<urlset><url><loc>https://a.example/1</loc><news><title>A</title></news><image><loc>/a</loc></image></url></urlset>",
    "<sitemapindex><sitemap><loc>https://a.example/1.xml</loc></sitemap></sitemapindex>",
    '{"db": [{"data": {"posts": [{"id": 1, "title": "A", "status": "published", "published_at": "2027-01-02"}],'
    ' "tags": [{"id": 2, "name": "B"}], "posts_tags": [{"post_id": 1, "tag_id": 2}]}}]}',
    '{"entries": [{"sys": {"id": "e", "contentType": {"sys": {"id": "post"}}}, "fields": {"title": {"en": "A"},'
    ' "hero": {"en": {"sys": {"linkType": "Asset", "id": "a"}}}}}], "locales": [{"code": "en", "default": true}],'
    ' "assets": [{"sys": {"type": "Asset", "id": "a"}, "fields": {"file": {"en": {"url": "//a.example/a"}}}}]}',
    "ID,Typ,SKU,Name,Veröffentlicht,Sichtbar,Vorrätig?,Regulärer Preis,Parent\n"
    '1,variable,k,A,1,visible,1,,\n2,variation,,B,1,visible,1,"1.299,50",k\n',
    "Top pages,Clicks,Impressions,CTR,Position\nhttps://a.example/1,3,1.200,0.25%,4\nhttps://a.example/1#b,0,9,0%,4\n",
    "# ------\n# Pages\nLanding page,Clicks,Impressions\n,4,9,Grand total\n/a?utm_source=b,3,8\n(not set),1,1\n",
)


class Target(StrEnum):
    tokens = "tokens"
    importer = "importer"


def _tokens() -> Harness:
    from ennui.serving.tokens import Keyring
    from ennui.store.meta import Secrets

    keyring = Keyring(Secrets("", b"viewers", {1: b"old", 2: b"new"}))
    issued = [
        keyring.sign(1, serial, 1, 7, 0, 0, 0, 0, 0, 1.8e9, 60, 5, b"a viewer", 9, b"url", tail=tail)
        for serial, tail in ((0, b""), (2**60, keyring.tail(2**60, 1, 2, b"hash")))
    ]

    def read(data: bytes) -> None:
        with suppress(InvalidError):
            keyring.read(data.decode(errors="surrogateescape"))
            assert data in issued, "a token that was never issued was accepted"

    return read, issued


def _importer() -> Harness:
    from ennui.contract.imports import ImportOptions
    from ennui.importer.reading import read_catalogue

    def read(data: bytes) -> None:
        """The first byte chooses the file's name."""
        with suppress(InvalidError, TooLargeError):
            items, report = read_catalogue(data[1:], ImportOptions(filename=_FILENAMES[sum(data[:1]) % 8]))
            for model in (*items, report):  # whatever is read must also be fit to send
                model.model_dump_json()

    workbook, archive = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(workbook, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "title"])
        sheet.write_row(1, 0, [1, "One"])
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("items.csv", _TABLE)
    files = [text.encode() for text in _TEXTS] + [_TABLE.encode(encoding) for encoding in ("utf-16", "cp1252")]
    files += [gzip.compress(_TABLE.encode()), workbook.getvalue(), archive.getvalue()]
    return read, [b"\0" + file for file in files]


def fuzz(target: Target, seconds: int = 300, seed: int = 1) -> None:
    """Fail on any exception but a refusal. The input that caused it is left in this folder."""
    with atheris.instrument_imports(include=["ennui"], exclude=["ennui.policies"]):  # Numba cannot read traced code
        read, seeds = _tokens() if target is Target.tokens else _importer()
    with tempfile.TemporaryDirectory(prefix="ennui-corpus-") as corpus:
        for number, data in enumerate(seeds):
            (Path(corpus) / str(number)).write_bytes(data)
        options = [f"-max_total_time={seconds}", f"-seed={seed}", f"-timeout={_SECONDS_AN_INPUT}"]
        atheris.Setup([sys.argv[0], corpus, *options], read)
        atheris.Fuzz()


if __name__ == "__main__":
    run(fuzz)
