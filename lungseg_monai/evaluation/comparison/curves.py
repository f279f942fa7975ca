"""The second paper's curves, with all networks in each panel."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lungseg_monai.evaluation.comparison.runs import Network
from lungseg_monai.evaluation.comparison.tables import heading
from lungseg_monai.evaluation.comparison.training_tables import KEYS, second_paper_name
from lungseg_monai.evaluation.pictures import save_figure, style_curves


def plot_all_curves(networks: Sequence[Network], phase: str, out_png: Path) -> None:
    """Draw a panel for each metric of `phase`, train or val, with a line for each run."""
    figure = Figure(figsize=(16, 7.5))
    figure.subplots_adjust(left=0.04, right=0.985, bottom=0.07, top=0.95, wspace=0.2, hspace=0.3)
    *panels, legend = figure.subplots(2, 4).flat
    styles: list[dict[str, Any]] = [
        {"color": colormaps["tab10"](index % 10), "linestyle": ("-", "--", ":")[index // 10 % 3]}
        for index in range(len(networks))
    ]
    for axes, key in zip(panels, KEYS, strict=True):
        settled = []
        for network, style in zip(networks, styles, strict=True):
            for run in network.runs:
                if (values := run.history.get(f"{phase}_{key}")) is not None:
                    marker = "." if len(values) < 4 else ""
                    axes.plot(run.history["films_seen"], values, linewidth=1.2, marker=marker, **style)
                    settled += [value for value in values[len(values) // 4 :] if np.isfinite(value)]
        style_curves(axes, heading(second_paper_name(key)), "films seen")
        # The first epochs would squeeze the part where networks differ into a line.
        if key != "loss" and settled and (margin := 0.1 * np.ptp(settled)):
            axes.set_ylim(min(settled) - 3 * margin, max(settled) + margin)
    handles = [Line2D([], [], **style) for style in styles]
    labels = [network.name.replace("$", r"\$") for network in networks]
    title = "Training" if phase == "train" else "Validation"
    legend.legend(handles, labels, loc="center", frameon=False, title=f"{title}: a line for each seed")
    legend.set_axis_off()
    save_figure(figure, out_png)
