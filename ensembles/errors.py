"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the thing and the remedy, and is shown with no traceback."""


class Incomparable(UserError):
    """Two models cannot be compared on these rows. This alone becomes the verdict `blocked`."""


def suggest(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or else lists the first few."""
    by_folded = {str(option).casefold(): str(option) for option in valid}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    options = list(by_folded.values())
    more = f" and {len(options) - 20} more" if len(options) > 20 else ""
    return f"Choose from: {', '.join(options[:20])}{more}."
