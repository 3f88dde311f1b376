"""Sources that need particular knowledge: a file each, and a line here.

A reader takes a parsed file, and answers None unless it is its own. The first to answer is used. A dialect is shown the
entries of all pages, whatever their format, and changes those that it recognises.
"""

from ennui.importer import exported
from ennui.importer.sources import (
    analytics,
    contentful,
    ga4,
    ghost,
    json_feed,
    merchant,
    shopify,
    sitemaps,
    woocommerce,
    wordpress,
)

JSON = (
    contentful.read,
    ghost.read,
    json_feed.read,
)
XML = (
    sitemaps.read,
    wordpress.read,
)
TABLES = (
    exported.read_table,
    ga4.read,
    sitemaps.read_list,
)
DIALECTS = (
    analytics.adapt,
    contentful.adapt,
    merchant.adapt,
    shopify.adapt,
    woocommerce.adapt,
    wordpress.adapt,
)
