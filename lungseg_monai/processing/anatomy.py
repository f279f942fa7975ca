"""What a network can say about a film."""

import numpy as np

LUNGS, WHOLE_LUNGS, HEART = MASKS = ("lungs", "whole_lungs", "heart")
RIGHT, LEFT = 1, 2
UNKNOWN = -1  # fills a training mask that a film does not have

# The last four say where the head points: after 0 to 3 quarter turns of `numpy.rot90`.
FINDINGS = ("frontal_chest", "inverted", "mirrored", "head_up", "head_left", "head_down", "head_right")

Logits = dict[str, np.ndarray]
"""A map for each of a network's masks, positive inside it."""
