"""What the audit has to say about a table."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """One thing that the audit noticed, and the columns that it is about."""

    kind: str
    message: str
    columns: list[str] = field(default_factory=list)


def rows(number: int) -> str:
    return f"{number:,} row{'' if number == 1 else 's'}"
