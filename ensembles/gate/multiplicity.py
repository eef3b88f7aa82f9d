"""Allowing for several challengers and for repeated attempts."""


from ..errors import UserError


def attempt_cost(attempt: int) -> float:
    """The factor on this attempt's p-values."""
    if attempt < 1:
        raise UserError(f"The attempt is {attempt}. Count attempts from 1.")
    return float(attempt**2)
