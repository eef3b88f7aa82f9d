"""Real tables in time order, and the ways in which a batch of their rows gets spoilt."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Stream:
    """`measure` is a column with units, and `leading` the one that matters most."""

    name: str
    frame: pd.DataFrame
    target: str
    time: str | None
    classify: bool
    measure: str
    leading: str

    @property
    def features(self):
        return [name for name in self.frame if name not in (self.target, self.time)]

    def periods(self, count):
        """The first row of each of `count` like periods, and the end. No time is cut in two."""
        edges = np.linspace(0, len(self.frame), count + 1).astype(int)
        if self.time:
            times = self.frame[self.time]
            edges[:-1] = times.searchsorted(times.iloc[edges[:-1]])
        return edges


COLUMNS = {
    "hour": ("temp", "hr"),
    "AirQualityUCI": ("T", "PT08.S2(NMHC)"),
    "electricity": ("nswdemand", "nswprice_previous"),
    "flight_delays": ("temp", "hour"),
    "hotel_rates": ("lead_time", "historical_adr"),
    "california_housing": ("HouseAge", "MedInc"),
    "card_default": ("LIMIT_BAL", "PAY_1"),
    "hpc_jobs": ("input_fields", "compounds"),
    "nebraska_rain": ("feat_1", "feat_4"),
    "diamonds": ("depth", "carat"),
    "dry-beans": ("Perimeter", "ShapeFactor1"),
}
IN_TIME = list(COLUMNS)[:5]


def load(data, name, most_rows=None):
    """A table in time order, or shuffled if it has no time; thinned at random to `most_rows`."""
    listed = [
        (data / folder / about["file"], about)
        for folder in ("tables", "pool")
        for about in json.loads((data / folder / f"{folder}.json").read_text())
    ]
    path, about = next((path, about) for path, about in listed if path.stem == name)
    csv = path.suffix == ".csv"
    frame = pd.read_csv(path, **about["read_kwargs"]) if csv else pd.read_parquet(path)
    frame = frame.drop(columns=about.get("drop", [])).dropna(subset=about["target"])
    frame = frame.sample(min(len(frame), most_rows or len(frame)), random_state=0)
    if about["time"]:
        frame = frame.sort_index().sort_values(about["time"], kind="stable")
    classify = about["task"] != "regression"
    frame = frame.reset_index(drop=True)
    return Stream(name, frame, about["target"], about["time"], classify, *COLUMNS[name])


def faults(stream):
    """For each kind of fault, the column that it spoils and what it does to that column."""
    target, labels = stream.target, np.unique(stream.frame[stream.target])
    kinds = {
        "shuffled labels": (target, lambda y: np.random.default_rng(len(y)).permutation(y)),
        "empty": (stream.leading, lambda x: np.nan),
        "constant": (stream.leading, lambda x: x.dropna().iloc[0]),
        "feature × 1000": (stream.measure, lambda x: x * 1000),
        "feature ÷ 10": (stream.measure, lambda x: x / 10),
        "feature × 2.2": (stream.measure, lambda x: x * 2.2),
        "feature × 2.2, rounded": (stream.measure, lambda x: converted(x, 2.2)),
        "feature ÷ 2.2, rounded": (stream.measure, lambda x: converted(x, 1 / 2.2)),
        "feature × 1.8 + 32": (stream.measure, lambda x: x * 1.8 + 32),
    }
    if stream.classify:
        turned = dict(zip(labels, np.roll(labels, 1), strict=True))
        return kinds | {"flipped labels": (target, lambda y: y.map(turned))}
    return kinds | {
        "target ÷ 1000": (target, lambda y: y / 1000),
        "target × 10": (target, lambda y: y * 10),
        "target × 2.2": (target, lambda y: y * 2.2),
        "target × 2.2, rounded": (target, lambda y: converted(y, 2.2)),
        "target ÷ 2.2, rounded": (target, lambda y: converted(y, 1 / 2.2)),
    }


def converted(values, factor):
    """The values times a factor, with no more decimals than before to give it away."""
    same = (n for n in range(7) if np.allclose(values.round(n), values, 0, 1e-9, equal_nan=True))
    return (values * factor).round(next(same, 9))


def spoilt(frame, start, stop, column, change):
    values = frame[column].astype(float if frame[column].dtype.kind in "iuf" else object)
    values.iloc[start:stop] = change(values.iloc[start:stop])
    return frame.assign(**{column: values})
