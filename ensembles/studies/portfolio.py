"""placeholder"""

from ..models.sample import Sample
from .schema import Portfolio


def automatic_portfolio(sample: Sample, metric: str) -> Portfolio:
    c = sample.classes is not None
    l = {
        "constant": "constant",
        "linear": "logistic" if c else "ridge",
        "boosting": "boosting",
        "kernel": "kernel",
        "net": "net",
    }
    return Portfolio.model_validate(
        {"learners": l, "ensembles": {"selection": {"kind": "selection", "members": list(l)}}}
    )


SELECTION = "selection"
