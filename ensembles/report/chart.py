"""The leaderboard as a bar chart."""

import io
import warnings

from .records import Board
from .standings import leaders, mean_cell, typical_score
from .text import SYNTHETIC, design_label, finite, metric_label, shorten

ROLE_COLOURS = {"challenger": "#2f6db3", "champion": "#c47f17", "learner": "#a3adb8"}
ROLE_COLOURS["opponent"] = "#5b6673"
_MOST_BARS = 30
_INK = "#1f2933"


def leaderboard_png(board: Board) -> bytes:
    """Cross-validated means with one standard deviation, and a line at the champion's mean."""
    # Importing matplotlib takes longer than drawing, and most commands never draw.
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    entries = leaders(board, _MOST_BARS)
    names = [shorten(entry.name, 30) for entry in entries]
    # Fixed margins, in inches: a layout engine would draw everything twice.
    left, top, bottom = 0.4 + 0.09 * max(map(len, names), default=0), 1.0, 0.65
    width, height = 9, top + bottom + 0.3 * max(len(entries), 2)
    figure = Figure(figsize=(width, height), dpi=110)
    figure.subplots_adjust(left / width, bottom / height, 0.87, 1 - top / height)
    axes = figure.add_subplot()

    like = typical_score(board)
    beside = axes.get_yaxis_transform()
    for place, entry in enumerate(entries):
        axes.text(1.02, place, mean_cell(entry, like), transform=beside, va="center", color=_INK)
    bars = {place: entry for place, entry in enumerate(entries) if entry.scored}
    axes.barh(
        list(bars),
        [entry.mean for entry in bars.values()],
        xerr=[entry.std if finite(entry.std) else 0 for entry in bars.values()],
        color=[ROLE_COLOURS[entry.role] for entry in bars.values()],
        height=0.66,
        error_kw={"ecolor": _INK, "elinewidth": 1},
    )
    if board.opponent and board.opponent.scored:
        axes.axvline(board.opponent.mean, color=ROLE_COLOURS[board.opponent.role], linestyle="--")

    axes.set_yticks(range(len(entries)), names, parse_math=False)
    axes.set_ylim(max(len(entries), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#e4e8ec")
    axes.set_xlabel(f"{metric_label(board)}: mean ± sd over the folds", parse_math=False)
    roles = {entry.role for entry in bars.values()}
    figure.legend(
        handles=[Patch(color=ROLE_COLOURS[role], label=role) for role in sorted(roles)],
        loc="lower right",
        bbox_to_anchor=(0.88, 1 - top / height),
        ncols=4,
        frameon=False,
    )
    cut = f"; {len(entries)} of {len(board.entries)} models" * (len(entries) < len(board.entries))
    subtitle = f"{design_label(board)}{cut}. {SYNTHETIC if board.synthetic else ''}"
    title = shorten(board.model, 60)
    figure.text(0.02, 1 - 0.32 / height, title, size=13, weight="bold", parse_math=False)
    figure.text(0.02, 1 - 0.56 / height, subtitle, color="#5b6673", parse_math=False)

    image = io.BytesIO()
    with warnings.catch_warnings():
        # The bundled font lacks some scripts. The page and the CSV show those names in full.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(image, format="png")
    return image.getvalue()
