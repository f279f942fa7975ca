"""What the masks show, one label at a time, and each one's outline in a few bytes."""

import base64
from collections.abc import Collection
from typing import NamedTuple

import cv2
import numpy as np

from lungseg_monai.inference.segmenter import Result
from lungseg_monai.processing.anatomy import HEART, LEFT, LUNGS, RIGHT, WHOLE_LUNGS

_GRID = 256  # so that a coordinate is one byte
_TOLERANCE = 0.8  # in cells of the grid


class Structure(NamedTuple):
    name: str
    mask: str
    label: int
    colour: tuple[int, int, int]


# COCO's category ids follow this order. Sides are the patient's. The colours are Okabe and Ito's.
STRUCTURES = (
    Structure("right lung", LUNGS, RIGHT, (230, 159, 0)),
    Structure("left lung", LUNGS, LEFT, (86, 180, 233)),
    Structure("heart", HEART, 1, (204, 121, 167)),
    Structure("whole right lung", WHOLE_LUNGS, RIGHT, (240, 228, 66)),
    Structure("whole left lung", WHOLE_LUNGS, LEFT, (0, 158, 115)),
)


def structures_in(result: Result, masks: Collection[str]) -> list[Structure]:
    """Return the structures of those masks that the result has."""
    return [
        structure for structure in STRUCTURES if structure.mask in masks and structure.mask in result.runs
    ]


def trace_outlines(result: Result, masks: Collection[str]) -> dict[str, list[str]]:
    """Return each structure's polygons, as base64 of x, y bytes on a 256 × 256 grid over the upright film."""
    outlines, wanted = {}, result.runs.keys() & masks
    grids = {mask: result.film.to_upright(result.runs[mask].sampled(_GRID)) for mask in wanted}
    for structure in structures_in(result, masks):
        inside = (grids[structure.mask] == structure.label).view(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        polygons = (cv2.approxPolyDP(contour, _TOLERANCE, True).astype(np.uint8) for contour in contours)
        outlines[structure.name] = [base64.b64encode(polygon.tobytes()).decode() for polygon in polygons]
    return outlines
