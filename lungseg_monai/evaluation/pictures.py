"""Training curves, and films with outlines. Figures are made without pyplot, which holds global state."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lungseg_monai.evaluation.history import best_index, kl_columns, read_history
from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.processing.geometry import resize

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Sky blue and orange stay apart for colour-blind readers, and on grey.
_OUTLINE_COLOURS = {"reference": "#35c3ff", "prediction": "#ff8c1a"}
_DPI = 100
_PANEL_PIXELS = 256


class Overlay(NamedTuple):
    """A film and its masks, as 2D arrays of any sizes that cover the same field."""

    film: np.ndarray
    reference: np.ndarray | None
    predicted: np.ndarray | None
    caption: str = ""


def plot_curves(metrics_csv: Path, out_png: Path) -> None:
    """Draw one run's loss, Dice and, if it has latents, the KL of each level."""
    from matplotlib.figure import Figure

    history = read_history(Path(metrics_csv))
    panels = {
        "Loss": {"training": "train_loss", "validation": "val_loss"},
        "Dice": {"training": "train_dice", "validation": "val_dice"},
    }
    if levels := kl_columns(history):
        panels["KL"] = {column.replace("kl_", "level "): column for column in levels}
    figure = Figure(figsize=(4.4 * len(panels), 3.6))
    # A fixed layout: training draws this after every epoch, and automatic ones draw everything twice.
    figure.subplots_adjust(left=0.15 / len(panels), right=0.985, bottom=0.14, top=0.9, wspace=0.22)
    epochs, best = history["epoch"], best_index(history)
    for axes, (title, lines) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for label, column in lines.items():
            if column in history:
                axes.plot(epochs, history[column], label=label, marker="." if len(epochs) < 30 else "")
        if title == "Dice":
            dice = history["val_dice"][best]
            axes.plot(epochs[best], dice, "k*", label=f"best: {dice:.4f}, epoch {epochs[best]:.0f}")
        style_curves(axes, title, "epoch")
        axes.legend(loc="lower right" if title == "Dice" else "upper right", fontsize=9)
    save_figure(figure, out_png)


def style_curves(axes: Axes, title: str, x_label: str) -> None:
    """Label a panel. Values that fall over several powers of ten get a log scale."""
    from matplotlib.ticker import MaxNLocator, NullLocator

    values = np.concatenate(
        [np.asarray(line.get_ydata(), dtype=float) for line in axes.lines] or [np.empty(0)]
    )
    positive = values[values > 0]
    if title in ("Loss", "KL") and len(positive) and positive.max() > 30 * positive.min():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="y", useOffset=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set_title(title, y=1)
    axes.set_xlabel(x_label)
    axes.grid(alpha=0.3)


def save_overlays(rows: Sequence[Sequence[Overlay]], out_png: Path) -> None:
    """Draw a sheet of films with both outlines. `rows` is the grid; a caption may have two lines."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    gap, caption_height, legend_height = 6, 38, 34
    width = max(map(len, rows)) * (_PANEL_PIXELS + gap) + gap
    height = len(rows) * (_PANEL_PIXELS + caption_height) + legend_height
    figure = Figure(figsize=(width / _DPI, height / _DPI))
    for row, overlays in enumerate(rows):
        for column, overlay in enumerate(overlays):
            left = gap + column * (_PANEL_PIXELS + gap)
            bottom = height - (row + 1) * (_PANEL_PIXELS + caption_height)
            box = left / width, bottom / height, _PANEL_PIXELS / width, _PANEL_PIXELS / height
            _draw_overlay(figure.add_axes(box), overlay)
    handles = [Line2D([], [], color=colour, label=name) for name, colour in _OUTLINE_COLOURS.items()]
    figure.legend(handles=handles, loc="lower center", ncols=2, frameon=False, fontsize=9)
    save_figure(figure, out_png)


def _draw_overlay(axes: Axes, overlay: Overlay) -> None:
    height, width = overlay.film.shape
    film = resize(np.asarray(overlay.film), _PANEL_PIXELS)
    low, high = np.percentile(film, (0.5, 99.5))
    axes.imshow(film, cmap="gray", vmin=low, vmax=high, extent=(0, width, height, 0))
    centres = (np.arange(_PANEL_PIXELS) + 0.5) / _PANEL_PIXELS
    for mask, colour in zip((overlay.reference, overlay.predicted), _OUTLINE_COLOURS.values(), strict=True):
        if mask is not None:
            share = resize(np.asarray(mask, dtype=bool), _PANEL_PIXELS)
            if share.min() < 0.5 < share.max():
                axes.contour(centres * width, centres * height, share, [0.5], colors=colour, linewidths=1)
    longest = 34  # characters that fit above a panel; a name's end tells most
    lines = (
        line if len(line) <= longest else "…" + line[1 - longest :] for line in overlay.caption.split("\n")
    )
    printable = "\n".join(lines).encode(errors="replace").decode()
    axes.set_title(printable, fontsize=9, y=1, pad=3, parse_math=False)
    axes.set_axis_off()


def save_figure(figure: Figure, out_png: Path) -> None:
    with atomic_path(Path(out_png)) as partial:
        figure.savefig(partial, format="png", dpi=_DPI)
