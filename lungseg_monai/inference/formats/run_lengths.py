"""The runs of a mask, from which both COCO's and CheXmask's codes are made."""

import numpy as np


def run_edges(inside: np.ndarray) -> np.ndarray:
    """Return where each run of True starts and where it has ended, counted from 0, row by row."""
    return np.flatnonzero(np.diff(inside.ravel(), prepend=False, append=False))
