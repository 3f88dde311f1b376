"""How a catalogue file is to be read, and what came of it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ennui import limits
from ennui.contract.items import ItemId, ItemsWritten, Tag

Text = Annotated[str, StringConstraints(max_length=limits.ID_LENGTH)]


class ImportOptions(BaseModel):
    """The options of `ennui import`, and the query of `POST /items/import`."""

    model_config = ConfigDict(extra="forbid")

    filename: Text = Field(default="", description="Names the source, and hints at the format.")
    id: Text | None = Field(default=None, description="The id column.")
    url: Text | None = Field(default=None, description="A template such as https://shop.example/products/{Handle}.")
    tag: list[Tag] = Field(default_factory=list, max_length=limits.ITEM_TAGS, description="Added to every item.")
    id_prefix: Text = ""
    column: list[Text] = Field(default_factory=list, max_length=64, description="FIELD=COLUMN, as in title=Headline.")
    dates: Literal["day-first", "month-first"] | None = Field(default=None, description="How to read 01/02/2027.")
    timezone: Text = Field(default="UTC", description="For dates that name none.")
    encoding: Text | None = None
    sheet: Text | None = None
    source: ItemId | None = Field(default=None, description="By default, the file's name and the id prefix.")
    remove_missing: bool = Field(default=False, description="Remove this source's items that it no longer offers.")
    dry_run: bool = Field(default=False, description="Read and report, but change nothing.")


class RejectedRow(BaseModel):
    line: int
    cause: str


class ImportReport(ItemsWritten):
    source: str | None = None
    items: int = Field(default=0, description="Good items in the file.")
    removed: int = 0
    skipped: dict[str, int] = Field(default_factory=dict, description="Rows left out on purpose, by reason.")
    bad_rows: list[RejectedRow] = Field(default_factory=list)
    columns: dict[str, list[str]] = Field(default_factory=dict, description="Where each field was read from.")
    notes: list[str] = Field(default_factory=list)

    def count(self, written: ItemsWritten) -> int:
        """Adds one call's counts, and returns how many items that was."""
        self.added += written.added
        self.changed += written.changed
        self.unchanged += written.unchanged
        return written.added + written.changed + written.unchanged
