"""Overlap and surface distance between two boolean masks of one size."""

import cv2
import numpy as np

OVERLAP_KEYS = ("dice", "jaccard", "mean_iou", "accuracy", "recall", "specificity", "precision")

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def count_pixels(predicted: np.ndarray, reference: np.ndarray) -> tuple[int, int, int, int]:
    """Return the true positives, false positives, false negatives and true negatives."""
    tp = int(np.count_nonzero(predicted & reference))
    fp = int(np.count_nonzero(predicted)) - tp
    fn = int(np.count_nonzero(reference)) - tp
    return tp, fp, fn, reference.size - tp - fp - fn


def overlap_scores(tp: float, fp: float, fn: float, tn: float) -> dict[str, float]:
    """Return both papers' ratios. 0/0 counts as 1 when the masks are equal, and as 0 otherwise."""

    def ratio(part: float, whole: float) -> float:
        return float(part / whole) if whole else float(fp + fn == 0)

    jaccard = ratio(tp, tp + fp + fn)
    return {
        "dice": ratio(2 * tp, 2 * tp + fp + fn),
        "jaccard": jaccard,
        "mean_iou": (jaccard + ratio(tn, tn + fp + fn)) / 2,
        "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        "recall": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        "precision": ratio(tp, tp + fp),
    }


def boundary_points(mask: np.ndarray) -> np.ndarray:
    """Return (row, column) of each pixel of the mask with background or the film's edge on a side."""
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    inner = cv2.erode(pixels, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    # Flat indices of booleans are found many times faster than np.argwhere's pairs.
    return np.column_stack(np.divmod(np.flatnonzero(pixels != inner), mask.shape[1]))


def surface_distances(
    predicted_points: np.ndarray, reference_points: np.ndarray, spacing: tuple[float, float]
) -> tuple[float, float]:
    """Return HD95 and the mean surface distance of two boundaries, as MONAI defines them."""
    from scipy.spatial import KDTree

    def nearest(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return KDTree(targets * spacing, leafsize=32, balanced_tree=False).query(sources * spacing)[0]

    both_ways = nearest(predicted_points, reference_points), nearest(reference_points, predicted_points)
    hd95 = max(np.percentile(distances, 95) for distances in both_ways)
    return float(hd95), float(np.concatenate(both_ways).mean())
