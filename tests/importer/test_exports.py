"""Exports of shops and CMSs, in their makers' column names."""

import json
from datetime import UTC, datetime

import pytest

from ennui.contract.imports import ImportOptions
from ennui.importer.reading import read_catalogue


def read(text, **options):
    items, report = read_catalogue(text.encode(), ImportOptions(**options))
    assert report.bad_rows == []
    return {item.id: item for item in items}, report.skipped


SHOPIFY = """
shirt,Shirt,"linen, summer",TRUE,S-1,shopify,0,deny,45,/shirt.png,active
shirt,,,,S-2,shopify,7,deny,49,/back.png,
shirt,,,,,,,,,/side.png,
gone,Gone,,TRUE,G-1,shopify,0,deny,9,/gone.png,active
gone,,,,G-2,shopify,-2,deny,9,,
gone,,,,,,,,,/gone-2.png,
soon,Soon,,TRUE,N-1,shopify,3,deny,9,,draft
soon,,,,N-2,shopify,3,deny,9,,
trade,Trade only,,FALSE,T-1,shopify,3,deny,9,,active
untracked,Untracked,,TRUE,U-1,,0,deny,9,,active
preorder,Preorder,,TRUE,P-1,shopify,0,continue,9,,active
"""


@pytest.mark.parametrize(
    "header",
    [
        "Handle,Title,Tags,Published,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,"
        "Variant Inventory Policy,Variant Price,Image Src,Status",
        "URL handle,Title,Tags,Published on online store,SKU,Inventory tracker,Inventory quantity,"
        "Continue selling when out of stock,Price,Product image URL,Status",
    ],
    ids=["older names", "newer names"],
)
def test_shopify_gives_one_item_for_each_product_on_sale(header):
    names = header.split(",")
    items, skipped = read(header + SHOPIFY, url=f"https://shop.example/products/{{{names[0]}}}")
    assert list(items) == ["shirt", "untracked", "preorder"]
    assert skipped == {"out of stock": 1, "draft": 1, "unpublished": 1}
    shirt = items["shirt"]
    assert (shirt.data["title"], shirt.data["image"], shirt.tags) == ("Shirt", "/shirt.png", ["linen", "summer"])
    assert (shirt.data["url"], shirt.data[names[8]]) == ("https://shop.example/products/shirt", "49")


def test_shopify_json_is_in_stock_while_any_variant_is():
    def product(number, *available):
        variants = [{"available": each} for each in available]
        return {"id": number, "title": "Hat", "images": [{"src": "/h.png"}], "variants": variants}

    items, skipped = read(json.dumps({"products": [product(1, False, True), product(2, False)]}))
    assert (list(items), items["1"].data["image"], skipped) == (["1"], "/h.png", {"out of stock": 1})


def test_woocommerce_gives_published_products_and_not_their_variations():
    items, skipped = read(
        "ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Stock,Categories,Images,Parent\n"
        '1,variable,v,Vest,1,visible,1,,"Wear > Tops, Salt\\, pepper","https://x.example/1.png, https://x.example/2.png",\n'
        "2,variation,v-red,Vest - Red,1,visible,1,,,,v\n"
        "3,simple,d,Draft,'-1,visible,1,,,,\n"
        "4,simple,p,Private,0,visible,1,,,,\n"
        "5,simple,h,Hidden,1,hidden,1,,,,\n"
        "6,simple,o,Out,1,visible,0,0,,,\n"
        "7,simple,b,Backordered,1,visible,backorder,0,,,\n"
    )
    assert list(items) == ["1", "7"]
    assert skipped == {"variation": 1, "draft": 1, "unpublished": 2, "out of stock": 1}
    assert (items["1"].tags, items["1"].data["image"]) == (["Wear", "Tops", "Salt, pepper"], "https://x.example/1.png")


def test_a_merchant_feed_groups_variants_and_ends_with_its_offer():
    def offer(number, availability, more=""):
        return f"<item><g:id>{number}</g:id><g:title>Hat {number}</g:title><g:availability>{availability}\
</g:availability><g:link>https://x.example/{number}</g:link><g:image_link>/{number}.png</g:image_link>{more}</item>"

    group, ends = "<g:item_group_id>G</g:item_group_id>", "<g:expiration_date>2030-07-11T11:07+0100</g:expiration_date>"
    offers = offer(1, "out_of_stock", group) + offer(2, "in_stock", group) + offer(3, "out of stock")
    offers += offer(4, "preorder", ends)
    items, skipped = read(f'<rss xmlns:g="http://base.google.com/ns/1.0"><channel>{offers}</channel></rss>')
    assert (list(items), skipped) == (["G", "4"], {"out of stock": 1})
    assert items["G"].data["url"] == "https://x.example/2"
    assert items["4"].ends_at == datetime(2030, 7, 11, 10, 7, tzinfo=UTC)


def test_a_wordpress_export_gives_public_posts_and_embargoes_scheduled_ones():
    def post(number, status, kind="post", more=""):
        return f"""<item><title>Post</title><link>https://x.example/{number}</link><guid>copied</guid>
        <wp:post_id>{number}</wp:post_id><wp:post_date>2030-01-01 10:00:00</wp:post_date>
        <wp:post_date_gmt>2030-01-01 09:00:00</wp:post_date_gmt>
        <wp:status>{status}</wp:status><wp:post_type>{kind}</wp:post_type>{more}</item>"""

    extras = """<wp:postmeta><wp:meta_key>_thumbnail_id</wp:meta_key><wp:meta_value>9</wp:meta_value></wp:postmeta>
        <wp:comment><wp:comment_author_email>reader@example.com</wp:comment_author_email></wp:comment>"""
    posts = [
        post(1, "publish", more=extras),
        post(2, "future"),
        post(3, "draft"),
        post(4, "publish", more="<wp:post_password>secret</wp:post_password>"),
        post(9, "inherit", "attachment", "<wp:attachment_url>https://x.example/9.png</wp:attachment_url>"),
    ]
    items, skipped = read(f'<rss xmlns:wp="http://wordpress.org/export/1.2/"><channel>{"".join(posts)}</channel></rss>')
    assert (list(items), skipped) == (["1", "2"], {"draft": 1, "private": 1, "not a post": 1})
    assert (items["1"].data["image"], items["1"].starts_at) == ("https://x.example/9.png", None)
    assert items["2"].starts_at == datetime(2030, 1, 1, 9, tzinfo=UTC)
    assert "reader@" not in str(items)


def test_wordpress_json_gives_titles_as_text():
    post = {"id": 1, "link": "/a", "status": "publish", "title": {"rendered": "Q&#038;A: <em>Dune</em>"}}
    locked = post | {"id": 2, "content": {"rendered": "", "protected": True}}
    items, skipped = read(json.dumps([post, locked]))
    assert (items["1"].data["title"], skipped) == ("Q&A: Dune", {"private": 1})
