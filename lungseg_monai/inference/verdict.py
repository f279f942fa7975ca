"""Whether a mask can be used as it is."""

import math
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from lungseg_monai.inference.findings import MAYBE_NO_CHEST, NOT_A_CHEST, Sighting
from lungseg_monai.processing.anatomy import HEART, LEFT, LUNGS, RIGHT, Logits
from lungseg_monai.processing.geometry import Box

# The first lies just under the default model's validation films from hospitals. The papers' focal loss
# gives softer probabilities, and so a lower quality for as good a mask.
_LEAST_QUALITY, _LEAST_PAPERS_QUALITY = 0.93, 0.85
# Shares of the film inside its borders.
_NO_LUNG, _LEAST_LUNG, _MOST_LUNG = 0.01, 0.06, 0.7
_LEAST_BALANCE = 0.3  # the smaller lung's area, in the larger's
_MOST_CONTACT = 0.2  # of the lungs' height
_MOST_DROPPED = 0.05  # of the lungs' area, by cleaning
_MOST_CUT = 0.5  # of the lungs' width or height, along one edge
_MOST_TILT = 25  # degrees, of the line between the lungs' centres


class Status(StrEnum):
    OK = "ok"
    REVIEW = "review"
    REJECTED = "rejected"
    SKIPPED = "skipped"
    ERROR = "error"


class Verdict(NamedTuple):
    status: Status
    message: str
    quality: float


def judge(sighting: Sighting, cleaned: Logits, sides: np.ndarray) -> Verdict:
    """Judge a film by what the network gave, the same after cleaning, and the sides of that."""
    if not sighting.is_chest:
        return Verdict(Status.REJECTED, NOT_A_CHEST, 0.0)
    film, box, _ = sighting.view
    doubts = film.doubts
    masks = {name: logits > 0 for name, logits in cleaned.items() if name != HEART}
    quality = min(
        expected_dice(sighting.logits[name], mask, area_under_border(mask, box))
        for name, mask in masks.items()
    )
    sides = sides * masks.get(LUNGS, True)
    if np.count_nonzero(sides) < _NO_LUNG * sides.size:
        # A chest that was read inverted or turned may show no lung either.
        status = Status.REVIEW if doubts and MAYBE_NO_CHEST not in doubts else Status.REJECTED
        return Verdict(status, "; ".join([*doubts, "no lung was found"]), 0.0)
    reasons = [*doubts, *_implausible(sides), *_badly_framed(sides, box.aspect(film.upright_shape))]
    if LUNGS in cleaned and _share_dropped(sighting.logits[LUNGS], cleaned[LUNGS]) > _MOST_DROPPED:
        reasons.append("a separate piece of what may be lung was left out")
    if quality < (least := _LEAST_QUALITY if sighting.has_findings else _LEAST_PAPERS_QUALITY):
        reasons.append(f"the model is unsure: it expects a Dice below {least}")
    message = "; ".join(filter(None, [*reasons, sighting.note]))
    return Verdict(Status.REVIEW if reasons else Status.OK, message, quality)


def expected_dice(logits: np.ndarray, mask: np.ndarray, hidden: float = 0) -> float:
    """Return the Dice of a mask if each pixel is lung with the probability that the network gives it.

    `hidden` is the area of lung that the network did not see.
    """
    balance, area = np.tanh(logits / 2), int(np.count_nonzero(mask))  # from -1 to 1
    overlap = (area + float(balance[mask].sum())) / 2
    return 2 * overlap / ((balance.size + float(balance.sum())) / 2 + hidden + area) if area else 0.0


def area_under_border(mask: np.ndarray, box: Box) -> float:
    """Guess how many pixels of lung lie under the flat borders, which a shield or a shutter also makes.

    Where the mask meets one, it is taken to go on as a triangle, as deep as the border or twice its own base.
    """
    height, width = box.bottom - box.top, box.right - box.left
    depths = np.array(
        [box.top / height, (1 - box.bottom) / height, box.left / width, (1 - box.right) / width]
    )
    bases = np.array([np.count_nonzero(e) / len(e) for e in _edges(mask)])
    return mask.size * float(bases @ np.minimum(depths, 2 * bases)) / 2


def _edges(mask: np.ndarray) -> tuple[np.ndarray, ...]:
    return mask[0], mask[-1], mask[:, 0], mask[:, -1]


def _share_dropped(found: np.ndarray, kept: np.ndarray) -> float:
    """Only the box around the lungs counts: a patch on an arm is no loss."""
    x, y, width, height = cv2.boundingRect((kept > 0).view(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    return 1 - np.count_nonzero(kept[box] > 0) / max(1, int(np.count_nonzero(found[box] > 0)))


def _implausible(sides: np.ndarray) -> Iterator[str]:
    right, left = (np.count_nonzero(sides == side) for side in (RIGHT, LEFT))
    smaller, larger = ("right", "left") if right < left else ("left", "right")
    if not right or not left:
        yield f"the {smaller} lung was not found"
    elif min(right, left) < _LEAST_BALANCE * max(right, left):
        yield f"the {smaller} lung is much smaller than the {larger}"
    if right + left < _LEAST_LUNG * sides.size:
        yield "the lungs cover too little of the film"
    if right + left > _MOST_LUNG * sides.size:
        yield "the lungs cover too much of the film"
    contact = ((sides[:, :-1] == RIGHT) & (sides[:, 1:] == LEFT)).any(axis=1)
    if contact.sum() > _MOST_CONTACT * sides.any(axis=1).sum():
        yield "the lungs run into each other, so the line between them is a guess"


def _badly_framed(sides: np.ndarray, aspect: float) -> Iterator[str]:
    """The mask may be right for the picture, and its measurements still wrong for the patient."""
    _, _, width, height = cv2.boundingRect(sides)
    if (np.array([*map(np.count_nonzero, _edges(sides))]) / (width, width, height, height)).max() > _MOST_CUT:
        yield "the lungs are cut off, so their areas and the cardiothoracic ratio may be wrong"
    lungs = [
        cv2.moments((sides[::2, ::2] == side).view(np.uint8), binaryImage=True) for side in (RIGHT, LEFT)
    ]
    if all(lung["m00"] for lung in lungs):
        right, left = (np.array([aspect * lung["m10"], lung["m01"]]) / lung["m00"] for lung in lungs)
        across, down = np.abs(left - right)
        if math.degrees(math.atan2(down, across)) > _MOST_TILT:
            yield "one lung lies much higher than the other: if the film is askew, the ratio is wrong"
