"""Remove what cannot be anatomy from a network's output."""

import cv2
import numpy as np

from lungseg_monai.processing.anatomy import HEART, LUNGS, WHOLE_LUNGS, Logits

_SURE = 8.0  # a logit that no neighbour outweighs when the map is enlarged
_LEAST_SHARE = 0.03  # of the largest region; anything smaller is an island


def clean(logits: Logits) -> Logits:
    """Return maps without islands or holes, in which the lungs lie in the whole lungs and beside the heart.

    The rules hold between the logits themselves, and so survive any enlargement.
    """
    lungs, cleaned = logits.get(LUNGS), {}
    if WHOLE_LUNGS in logits:
        whole = logits[WHOLE_LUNGS]
        cleaned[WHOLE_LUNGS] = keep_largest(whole if lungs is None else np.maximum(whole, lungs), 2)
    if lungs is not None:
        cleaned[LUNGS] = keep_largest(lungs, 2, within=cleaned.get(WHOLE_LUNGS))
    if HEART in logits:
        cleaned[HEART] = keep_largest(logits[HEART], 1, within=None if lungs is None else -cleaned[LUNGS])
    return {name: cleaned[name] for name in logits}


def keep_largest(logits: np.ndarray, count: int, within: np.ndarray | None = None) -> np.ndarray:
    """Return logits in which only the `count` largest regions are positive, with their holes filled."""
    if within is not None:
        return np.minimum(keep_largest(np.minimum(logits, within), count), within)
    found = (logits > 0).view(np.uint8)
    outlines, _ = cv2.findContours(found, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(outlines, key=cv2.contourArea, reverse=True)[:count]
    kept = [line for line in largest if cv2.contourArea(line) >= _LEAST_SHARE * cv2.contourArea(largest[0])]
    filled = cv2.drawContours(np.zeros(found.shape, np.uint8), kept, -1, 1, cv2.FILLED)
    cleaned, changed = logits.astype(np.float32), filled != found
    cleaned[changed] = np.where(filled[changed], _SURE, -_SURE)
    return cleaned
