"""A picture of the upright film with its masks drawn on it."""

from collections.abc import Collection

import cv2
import numpy as np

from lungseg_monai.inference.pictures import grey_picture
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.inference.structures import structures_in
from lungseg_monai.inference.verdict import Status

_LONGEST_SIDE = 1024
_TINT = 0.12
_BLUR = 1.5  # in pixels of the picture or, if they are larger, of the film
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_overlay(result: Result, masks: Collection[str]) -> np.ndarray:
    """Return an RGB picture. It holds no name: only the sides, and the status if that is not `ok`."""
    film = result.film
    grey = grey_picture(film.pixels, film.upright_shape, _LONGEST_SIDE)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    # The lungs come last, so that they show where whole lungs share their edge.
    for structure in reversed(structures_in(result, masks)):
        inside = _fit(film.to_upright(getattr(result, structure.mask) == structure.label), grey.shape)
        tinted = cv2.transform(
            picture, np.column_stack([np.eye(3) * (1 - _TINT), _TINT * np.array(structure.colour)])
        )
        cv2.copyTo(tinted, inside, picture)
        contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
        cv2.drawContours(picture, contours, -1, structure.colour, 2, cv2.LINE_AA)
    rows, columns = grey.shape
    _write(picture, "R", (14, rows // 2))
    _write(picture, "L", (columns - 32, rows // 2))
    if result.status != Status.OK:
        _write(picture, result.status.upper(), (14, rows - 16))
    return picture


def _fit(inside: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize a mask, without the steps that a small film's pixels would leave."""
    share = cv2.resize(inside.view(np.uint8) * np.uint8(255), shape[::-1], interpolation=cv2.INTER_LINEAR)
    sigma = _BLUR * max(1, shape[0] / inside.shape[0] / 2)
    return (cv2.GaussianBlur(share, (0, 0), sigma) > 127).view(np.uint8)


def _write(picture: np.ndarray, text: str, corner: tuple[int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.9, 2)
    x, y = corner
    cv2.rectangle(picture, (x - 6, y - height - 4), (x + width + 6, y + 8), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, corner, _FONT, 0.9, (255, 255, 255), 2, cv2.LINE_AA)
