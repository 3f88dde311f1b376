"""Google Merchant feeds, as XML or as a table."""

from ennui.contract.imports import ImportOptions
from ennui.importer.columns import Columns
from ennui.importer.records import Entries


def adapt(entries: Entries, _: ImportOptions) -> None:
    """Each size and colour is an offer with an id of its own, and they share an item_group_id."""
    if groups := Columns(entries.columns).among(["itemgroupid"]):
        entries.layout.has_variants, entries.layout.groups_by = True, groups
