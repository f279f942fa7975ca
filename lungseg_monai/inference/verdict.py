"""Whether a mask can be used as it is."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from lungseg_monai.processing.measurements import side_areas
from lungseg_monai.processing.sides import LEFT, RIGHT, find_sides

_LEAST_QUALITY = 0.85
# Shares of the film inside its borders.
_NO_LUNG, _LEAST_LUNG, _MOST_LUNG = 0.01, 0.06, 0.7
_LEAST_BALANCE = 0.3  # the smaller lung's area, in the larger's
_MOST_CONTACT = 1 / 3  # of the lungs' height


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


def judge(logits: np.ndarray, cleaned: np.ndarray, doubts: Sequence[str] = ()) -> Verdict:
    """Judge the lungs by the network's logits, the same after cleaning, and what the reader left open."""
    sides = find_sides(cleaned)
    quality = expected_dice(logits, sides > 0)
    if np.count_nonzero(sides) < _NO_LUNG * sides.size:
        # A chest that was read inverted or turned may show no lung either.
        status = Status.REVIEW if doubts else Status.REJECTED
        return Verdict(status, "; ".join([*doubts, "no lung was found"]), quality)
    reasons = [*doubts, *_implausible(sides)]
    if quality < _LEAST_QUALITY:
        reasons.append(f"the model is unsure: it expects a Dice below {_LEAST_QUALITY}")
    return Verdict(Status.REVIEW if reasons else Status.OK, "; ".join(reasons), quality)


def expected_dice(logits: np.ndarray, mask: np.ndarray) -> float:
    """Return the Dice of a mask if each pixel is lung with the probability that the network gives it."""
    chance = (1 + np.tanh(logits / 2)) / 2
    overlap = chance[mask].sum(dtype=float)
    return float(2 * overlap / (chance.sum(dtype=float) + np.count_nonzero(mask))) if overlap else 0.0


def _implausible(sides: np.ndarray) -> Iterator[str]:
    right, left = side_areas(sides)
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
