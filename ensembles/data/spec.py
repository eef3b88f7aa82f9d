"""What a study says about its tables. No pandas here, so that a bad study fails at once."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _as_text(label: Any) -> Any:
    return str(label) if isinstance(label, bool) else label


# YAML reads the class `true` as a boolean.
Label = Annotated[str, BeforeValidator(_as_text)]
Task = Literal["regression", "classification"]


class Strict(BaseModel):
    """A section of a study: it refuses unknown keys, and takes a name such as 2024 as text."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class ReadOptions(Strict):
    """How to read one file. Whatever is left out is worked out from the file."""

    separator: str | None = Field(default=None, min_length=1, max_length=1)
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Literal[".", ",", " ", "'", ""] | None = None
    quote: str | None = Field(default=None, max_length=1)
    skip_rows: int | None = Field(default=None, ge=0)
    header: bool | None = None
    names: list[str] | None = None
    sheet: str | None = None
    missing: list[str] | None = None
    dates: dict[str, str] = {}
    text: list[str] = []


class Join(Strict):
    """Columns from another table, matched on a key that both tables have."""

    # With a query, the main table's database unless another is named.
    file: str | None = None
    query: str | None = None
    key: str
    columns: list[str] | None = None
    read: ReadOptions = ReadOptions()

    @model_validator(mode="after")
    def _names_a_table(self) -> Self:
        if not (self.file or self.query):
            raise ValueError("a join needs a `file` or a `query`")
        return self


class Derive(Strict):
    """A label that names the column with the highest value; ties go to the first alphabetically."""

    highest_of: list[str] = Field(min_length=2)


class DataSpec(Strict):
    """The tables of a study, and the part that each column plays."""

    file: str | None = None
    query: str | None = None
    read: ReadOptions = ReadOptions()
    join: list[Join] = []
    derive: dict[str, Derive] = {}
    target: str
    task: Task | None = None
    positive: Label | None = None
    features: list[str] | None = None
    drop: list[str] = []
    id: list[str] | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    accept: list[str] = []
    test: str | None = None
    test_query: str | None = None

    def with_locations(self, change: Callable[[str], str]) -> Self:
        """A copy in which `change` has been applied to the location of every table."""
        update: dict[str, object] = {
            key: change(location) for key in ("file", "test") if (location := getattr(self, key))
        }
        if self.join:
            update["join"] = [
                join.model_copy(update={"file": change(join.file)}) if join.file else join
                for join in self.join
            ]
        return self.model_copy(update=update)
