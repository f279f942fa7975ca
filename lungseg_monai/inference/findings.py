"""What a model finds about a film as a whole, and putting right a film that is turned or inverted."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from lungseg_monai.io import Radiograph, doubts
from lungseg_monai.io.layout import AS_STORED, NIFTI_LAYOUTS, Layout
from lungseg_monai.processing.anatomy import Logits
from lungseg_monai.processing.geometry import Box

NOT_A_CHEST = "the picture is not a frontal chest X-ray"
MAYBE_NO_CHEST = "the picture may not be a frontal chest X-ray"
POSE_UNCLEAR = "the film may be turned or inverted"
MIRRORED = "the heart seems to lie on the right: the film may be mirrored, which would swap the sides"

_NO_CHEST, _SURE_CHEST, _SURE_POSE, _LIKELY_MIRRORED = 0.2, 0.9, 0.8, 0.3
_TURNS_BACK = (AS_STORED, Layout(True, False, True), Layout(False, True, True), Layout(True, True, False))
_TURNED = (
    "",
    "lies with its head to the left",
    "is upside down",
    "lies with its head to the right",
)
_MIRROR = Layout(flip_columns=True)


class View(NamedTuple):
    """A film, and the network's square `image` of its part `box`."""

    film: Radiograph
    box: Box
    image: np.ndarray


class Findings(NamedTuple):
    """Probabilities. `heads` are of 0 to 3 quarter turns."""

    chest: float
    inverted: float
    mirrored: float
    heads: np.ndarray

    @classmethod
    def from_logits(cls, logits: np.ndarray) -> "Findings":
        chest, inverted, mirrored = ((1 + np.tanh(logits[:3] / 2)) / 2).tolist()
        heads = np.exp(logits[3:] - logits[3:].max())
        return cls(chest, inverted, mirrored, heads / heads.sum())

    @property
    def lies_right(self) -> float:
        return float(self.heads[0]) * (1 - self.inverted)


class Sighting(NamedTuple):
    """The logits of `view`, whose film's doubts are now the model's. `note` says what was put right."""

    view: View
    logits: Logits
    is_chest: bool = True
    note: str = ""
    has_findings: bool = False


Examine = Callable[[np.ndarray], tuple[Logits, Findings | None]]


def look_at(view: View, examine: Examine) -> Sighting:
    """Run a model once, or twice if it finds the film turned or inverted."""
    logits, found = examine(view.image)
    if found is None:
        return Sighting(view, logits)
    turns, inverted, note, chest = int(found.heads.argmax()), found.inverted > 0.5, "", found.chest
    if turns or inverted:
        corrected = _put_right(view, turns, inverted)
        new_logits, again = examine(corrected.image)
        assert again is not None
        if again.lies_right > found.lies_right:
            # Each look is a chance to take something else for a chest, so both count.
            view, logits, found, chest = corrected, new_logits, again, (chest + again.chest) / 2
            faults = " and ".join(filter(None, ["is inverted" * inverted, _TURNED[turns]]))
            note = f"the film {faults}, which was allowed for"
    view = view._replace(film=replace(view.film, doubts=_doubts(view.film, found, chest)))
    return Sighting(view, logits, chest >= _NO_CHEST, note, has_findings=True)


def _doubts(film: Radiograph, found: Findings, chest: float) -> tuple[str, ...]:
    settled = {doubts.POLARITY}
    if film.layout in NIFTI_LAYOUTS.values():
        settled.add(doubts.NIFTI_LAYOUT)
    raised = {
        MAYBE_NO_CHEST: chest < _SURE_CHEST,
        POSE_UNCLEAR: found.lies_right < _SURE_POSE,
        MIRRORED: found.mirrored > _LIKELY_MIRRORED,
    }
    return (*(d for d in film.doubts if d not in settled), *(d for d, holds in raised.items() if holds))


def _put_right(view: View, turns: int, inverted: bool) -> View:
    film, box, image = view
    step = _TURNS_BACK[turns]
    # The layouts in which programs write NIfTI differ by mirrorings, and the head tells them apart.
    if doubts.NIFTI_LAYOUT in film.doubts and film.layout.then(step).then(_MIRROR) in NIFTI_LAYOUTS.values():
        step = step.then(_MIRROR)
    pixels, image = step.to_upright(film.pixels), step.to_upright(image)
    if inverted:
        pixels, image = -pixels if pixels.dtype.kind == "f" else cv2.bitwise_not(pixels), 1 - image
    return View(replace(film, pixels=pixels, layout=film.layout.then(step)), step.box_to_upright(box), image)
