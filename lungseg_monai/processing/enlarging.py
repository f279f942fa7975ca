"""From the network's logits to masks at the film's own size."""

import cv2
import numpy as np

from lungseg_monai.processing.anatomy import LEFT, LUNGS, RIGHT, WHOLE_LUNGS, Logits
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.runs import Runs
from lungseg_monai.processing.sides import find_sides


def shared_sides(logits: Logits, shape: tuple[int, int], box: Box) -> np.ndarray:
    """Return the sides of the widest mask, by which both meanings of lung are labelled."""
    return find_sides(logits[WHOLE_LUNGS if WHOLE_LUNGS in logits else LUNGS], box.aspect(shape))


def restore(logits: np.ndarray, shape: tuple[int, int], box: Box, sides: np.ndarray | None = None) -> Runs:
    """Return the mask of a film of `shape`, from the logits of its part `box`.

    It is 1, or with `sides` 1 and 2, where the logits are positive after bilinear enlargement, which gives
    smooth edges at any size. Only the rows are enlarged: along each, the zero crossings are solved for.
    """
    rows, columns = box.slices(shape)
    cells, width = logits.shape[1], columns.stop - columns.start
    size = (cells, rows.stop - rows.start)
    tall = cv2.resize(logits.astype(np.float32, copy=False), size, interpolation=cv2.INTER_LINEAR)
    labels = (tall > 0).view(np.uint8)
    if sides is not None:
        labels <<= (cv2.resize(_leftness(sides), size, interpolation=cv2.INTER_LINEAR) > 127).view(np.uint8)
    coarse = Runs.of(labels)
    edges = np.stack([coarse.starts, coarse.stops])
    before, after = (
        tall[coarse.rows, np.maximum(edges - 1, 0)],
        tall[coarse.rows, np.minimum(edges, cells - 1)],
    )
    crosses = (before > 0) != (after > 0)
    share = np.divide(before, before - after, out=np.full(edges.shape, 0.5), where=crosses)
    starts, stops = columns.start + np.ceil((edges - 0.5 + share) * (width / cells) - 0.5).astype(np.intp)
    return Runs(shape, rows.start + coarse.rows, starts, stops, coarse.labels)


def _leftness(sides: np.ndarray) -> np.ndarray:
    """Each side votes one pixel beyond its edge, which is as far as enlarging can move that edge."""
    right, left = ((sides == side).view(np.uint8) for side in (RIGHT, LEFT))
    right, left = (63 * (side + cv2.dilate(side, np.ones((3, 3), np.uint8))) for side in (right, left))
    return 127 + left - right
