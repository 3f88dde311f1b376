"""How a catalogue file is to be read, and what came of it."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ennui import limits
from ennui.contract.items import Item, ItemId, ItemsWritten, Tag

ADDITIONS_NAMED = 100

Affirmation = Literal["in stock", "published", "dated"]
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
    timezone: Text | None = Field(default=None, description="For dates that name none. By default, UTC.")
    decimal: Literal["point", "comma"] | None = Field(default=None, description="How to read a price of 1.299.")
    show_if: list[Text] = Field(
        default_factory=list, max_length=64, description="COLUMN=VALUE. Rows with another value there are skipped."
    )
    encoding: Text | None = None
    sheet: Text | None = None
    items: Text | None = Field(default=None, description="The list, content type or zipped file that holds the items.")
    locale: Text | None = Field(default=None, description="Which of a Contentful space's languages to read.")
    source: ItemId | None = Field(default=None, description="By default, the file's name and the id prefix.")
    remove_missing: bool = Field(default=False, description="Remove this source's items that it no longer offers.")
    overwrite: bool = Field(
        default=False, description="Let a row replace another source's item, or an editor's corrections."
    )
    update_only: bool = Field(default=False, description="Skip rows that would add an item.")
    dry_run: bool = Field(default=False, description="Read and report, but change nothing.")


class Row(Item):
    """What a source says of one item: `clears` is applied to the stored item, and the rest is laid over it."""

    clears: list[str] = Field(
        default_factory=list, description="Names of fields, other than `id`, `hidden` and `source`; or `data.NAME`."
    )
    affirms: list[Affirmation] = Field(
        default_factory=list,
        description="These end a withholding for the opposite reason. `published` and `dated` end a schedule.",
    )
    skipped: Tag | None = Field(default=None, description="Why it is not offered. It only withholds a stored item.")
    by_count: bool | None = Field(
        default=None, description="Skipped for its quantity alone, which withholds nothing that sells without stock."
    )


class NamedItem(BaseModel):
    id: str
    title: str | None

    @classmethod
    def of(cls, item: Item, **more: object) -> Self:
        title = item.data.get("title")
        return cls(id=item.id, title=None if title is None else str(title)[:200], **more)


class Change(NamedItem):
    fields: list[str]


class Merged(ItemsWritten):
    refused: dict[str, str] = Field(default_factory=dict, description="The cause, by id.")
    absent: int = Field(default=0, description="Rows that `update_only` left out.")
    changes: list[Change] = Field(default_factory=list, description="Given in a dry run.")
    additions: list[NamedItem] = Field(default_factory=list, description=f"In a dry run, up to {ADDITIONS_NAMED}.")
    corrected: int = Field(default=0, description="Items that keep an editor's corrections.")
    withheld: list[NamedItem] = Field(
        default_factory=list, description="Items whose rows were skipped for the first time."
    )


class RejectedRow(BaseModel):
    line: int
    cause: str
    page: int = 1


class ImportReport(ItemsWritten):
    """In a dry run, the counts and lists tell what would be done."""

    source: str | None = None
    items: int = Field(default=0, description="Good items in the file.")
    pages: int = 1
    complete: bool = Field(default=True, description="False if the source has more than was read.")
    removed: int = 0
    removals: list[NamedItem] = Field(default_factory=list)
    changes: list[Change] = Field(default_factory=list, description="Given in a dry run.")
    additions: list[NamedItem] = Field(default_factory=list, description=f"In a dry run, up to {ADDITIONS_NAMED}.")
    corrected: int = Field(default=0, description="Items that keep an editor's corrections.")
    withheld: list[NamedItem] = Field(default_factory=list, description="No longer shown, as their rows are skipped.")
    skipped: dict[str, int] = Field(default_factory=dict, description="Rows left out on purpose, by reason.")
    bad_rows: list[RejectedRow] = Field(default_factory=list)
    warnings: list[RejectedRow] = Field(
        default_factory=list, description="Prices, counts and publication dates that were unclear. Their rows loaded."
    )
    columns: dict[str, list[str]] = Field(default_factory=dict, description="Where each field was read from.")
    available_columns: list[str] = Field(default_factory=list, description="Given in a dry run.")
    preview: list[Item] = Field(default_factory=list, description="In a dry run, the first items as they are read.")
    notes: list[str] = Field(default_factory=list)
