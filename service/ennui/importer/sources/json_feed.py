"""JSON Feed (jsonfeed.org), in which a short post needs no title."""

from ennui.contract.imports import ImportOptions
from ennui.importer import documents
from ennui.importer.records import Entries


def read(document: documents.Document, options: ImportOptions) -> Entries | None:
    if not isinstance(document.value, dict) or "jsonfeed.org" not in str(document.value.get("version")):
        return None
    entries = documents.read(document, options.model_copy(update={"items": "items"}))
    entries.layout.needs_title = False
    return entries
