"""Remove what cannot be lung from a network's output."""

import cv2
import numpy as np

_SURE = 8.0  # a logit that no neighbour outweighs when the map is enlarged


def keep_lungs(logits: np.ndarray, count: int = 2) -> np.ndarray:
    """Return logits in which only the `count` largest regions are positive, with their holes filled."""
    found = logits > 0
    _, regions, stats, _ = cv2.connectedComponentsWithStats(found.astype(np.uint8), connectivity=8)
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:count]
    kept = np.isin(regions, largest)
    _, gaps = cv2.connectedComponents(np.pad(~kept, 1, constant_values=True).astype(np.uint8), connectivity=4)
    filled = gaps[1:-1, 1:-1] != gaps[0, 0]
    return np.where(filled == found, logits, np.where(filled, _SURE, -_SURE)).astype(np.float32)
