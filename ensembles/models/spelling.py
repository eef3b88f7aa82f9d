"""How one column of a training table was written, which settles how later cells are read.

Training works a spelling out from the whole column. From then on a cell's value depends on the
cell and the spelling alone, and never on the rows that come with it.
"""

from contextlib import suppress
from dataclasses import dataclass

NUMBER, DATE, DURATION, TEXT = "number", "date", "duration", "text"
ISO = "ISO8601"
# Missing in any column.
BLANKS = ("", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
# Missing among numbers, dates and booleans; among text they may be categories.
WORDS = (
    *dict.fromkeys(
        form
        for word in ("NA", "N/A", "n.a.", "NaN", "NaT", "<NA>", "null", "None", "missing")
        for form in (word, word.lower(), word.upper(), word.title())
    ),
    *("?", "-", "--", "–", "—", ".", r"\N"),
)
# pandas turns these into gaps, in a caller's program or in MLflow's server, before a model sees
# them. Stored fingerprints of rows depend on this set.
LOST_WORDS = frozenset(
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "NaT"]
)


@dataclass(frozen=True)
class Spelling:
    """What a column holds, and how its cells wrote it. Booleans are numbers."""

    kind: str
    # The table's own codes for a missing value, such as -999.
    missing: tuple[str, ...] = ()
    decimal: str = "."
    # The mark that makes a cell such as 1,234 over a thousand. Without one it is refused.
    thousands: str | None = None
    # The currency sign or unit beside the numbers: "" for none, and None if nobody recorded it.
    unit: str | None = ""
    # Whether the numbers were all between -1 and 1, so that 84% must be 0.84.
    fractions: bool = False
    # The strptime format of the dates. One without a time also covers dates that have one.
    layout: str = ISO
    # The column's name as the file wrote it, if that had spaces around it, as in `a, b, c`.
    heading: str | None = None

    @property
    def gaps(self) -> tuple[str, ...]:
        """The cells that stand for a missing value."""
        return BLANKS + self.missing + (() if self.kind == TEXT else WORDS)

    @property
    def looks_decimal(self) -> bool:
        """Whether the column has cells such as 8.883, which a CSV reader takes for floats."""
        return self.thousands == "." and not self.unit

    @property
    def missing_numbers(self) -> list[float]:
        """The missing-value codes that are numbers, so that -200 also covers -200,0."""
        numbers = []
        for code in self.missing:
            with suppress(ValueError):
                numbers.append(float(code.replace(",", ".")))
        return numbers


class Unreadable(ValueError):
    """A cell whose value is not certain. `problem` is the end of a sentence about the cell."""

    def __init__(self, cell: object, problem: str) -> None:
        super().__init__(cell, problem)
        self.cell, self.problem = cell, problem
