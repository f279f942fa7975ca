"""From an upright film's logits to masks in the layout of its file."""

import numpy as np

from lungseg_monai.io.layout import Layout
from lungseg_monai.processing.anatomy import HEART, Logits
from lungseg_monai.processing.enlarging import restore
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.runs import Runs


def stored_masks(
    logits: Logits, sides: np.ndarray | None, box: Box, layout: Layout, shape: tuple[int, int]
) -> dict[str, Runs]:
    """Return masks of the file's `shape`. The maps are turned while they are still small."""
    box, sides = layout.inverse().box_to_upright(box), None if sides is None else layout.to_stored(sides)
    return {
        name: restore(layout.to_stored(values), shape, box, None if name == HEART else sides)
        for name, values in logits.items()
    }
