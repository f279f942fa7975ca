"""Scores of masks against references, with their statistics, tables and pictures."""

from lungseg_monai.evaluation.metrics import OVERLAP_KEYS, overlap_scores
from lungseg_monai.evaluation.pictures import Overlay, plot_curves, save_overlays
from lungseg_monai.evaluation.report import (
    ALL_SETS,
    find_row,
    format_summary,
    read_scores,
    read_summary,
    write_report,
)
from lungseg_monai.evaluation.scores import SEEN_IN_TRAINING, FilmScore, Status, score_film

__all__ = [
    "ALL_SETS",
    "OVERLAP_KEYS",
    "SEEN_IN_TRAINING",
    "FilmScore",
    "Overlay",
    "Status",
    "find_row",
    "format_summary",
    "overlap_scores",
    "plot_curves",
    "read_scores",
    "read_summary",
    "save_overlays",
    "score_film",
    "write_report",
]
