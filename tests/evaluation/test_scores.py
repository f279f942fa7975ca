import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter

from lungseg_monai.evaluation import OVERLAP_KEYS, Status, overlap_scores, score_film


def blobs(seed, shape=(60, 90)):
    return gaussian_filter(np.random.default_rng(seed).normal(size=shape), 5) > 0


def test_overlap_by_hand():
    assert overlap_scores(tp=6, fp=2, fn=4, tn=88) == pytest.approx(
        {
            "dice": 12 / 18,
            "jaccard": 6 / 12,
            "mean_iou": (6 / 12 + 88 / 94) / 2,
            "accuracy": 0.94,
            "recall": 0.6,
            "specificity": 88 / 90,
            "precision": 0.75,
        }
    )


def test_zero_over_zero_is_one_only_for_equal_masks():
    assert overlap_scores(0, 0, 0, 9) == overlap_scores(9, 0, 0, 0) == dict.fromkeys(OVERLAP_KEYS, 1)
    assert overlap_scores(0, 0, 3, 6)["precision"] == 0


def brute_force(predicted, reference, spacing):
    """Dice, HD95 and mean surface distance from sets of points, with no array code."""
    first, second = ({(r, c) for r, c in np.argwhere(mask).tolist()} for mask in (predicted, reference))

    def edge(points):
        inner = {(r, c) for r, c in points if {(r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)} <= points}
        return [(r * spacing[0], c * spacing[1]) for r, c in points - inner]

    def percentile_95(ordered):
        position = 0.95 * (len(ordered) - 1)
        low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
        return low + (high - low) * (position % 1)

    there, back = (
        sorted(min(math.dist(point, other) for other in edge(targets)) for point in edge(sources))
        for sources, targets in ((first, second), (second, first))
    )
    dice = 2 * len(first & second) / (len(first) + len(second))
    return dice, max(percentile_95(there), percentile_95(back)), sum(there + back) / len(there + back)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays(bool, st.tuples(st.just(2), st.integers(1, 9), st.integers(1, 9))),
    st.sampled_from([(0.2, 0.2), (0.1, 0.7), (3, 1)]),
)
def test_equals_brute_force(masks, spacing):
    assume(masks[0].any() and masks[1].any())
    score = score_film(*masks, spacing)
    assert (score.dice, score.hd95_px, score.surface_distance_px) == pytest.approx(
        brute_force(*masks, (1, 1))
    )
    assert (score.dice, score.hd95_mm, score.surface_distance_mm) == pytest.approx(
        brute_force(*masks, spacing)
    )


@pytest.mark.parametrize(("seed", "spacing"), [(0, (1.0, 1.0)), (1, (0.175, 0.175)), (2, (0.2, 0.55))])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_equals_monai(seed, spacing):
    import torch
    from monai import metrics

    predicted, reference = blobs(seed), blobs(seed + 10)
    score = score_film(predicted, reference, spacing)
    pair = [torch.from_numpy(mask)[None, None].float() for mask in (predicted, reference)]
    with_background = [torch.cat([1 - mask, mask], dim=1) for mask in pair]
    confusion = metrics.get_confusion_matrix(*pair)
    expected = {
        "dice": metrics.compute_dice(*pair),
        "jaccard": metrics.compute_iou(*pair),
        "mean_iou": metrics.compute_iou(*with_background).mean(),
        "hd95_mm": metrics.compute_hausdorff_distance(*pair, True, percentile=95, spacing=spacing),
        "surface_distance_mm": metrics.compute_average_surface_distance(*pair, True, True, spacing=spacing),
    }
    for key in ("accuracy", "recall", "specificity", "precision"):
        expected[key] = metrics.compute_confusion_matrix_metric(key, confusion)
    for key, value in expected.items():
        assert getattr(score, key) == pytest.approx(value.item(), rel=1e-5), key


@pytest.mark.parametrize(("predicted", "status"), [(None, "missing"), (np.zeros((30, 40), bool), "empty")])
def test_a_failure_has_dice_0_and_the_diagonal(predicted, status):
    score = score_film(predicted, blobs(0, (30, 40)), (0.2, 0.2))
    assert score.status == status
    assert (score.dice, score.jaccard, score.recall, score.precision) == (0, 0, 0, 0)
    assert (score.hd95_px, score.surface_distance_px, score.hd95_mm) == (50, 50, 10)


def test_millimetres_are_never_invented():
    score = score_film(blobs(0), blobs(1), None)
    assert (score.hd95_mm, score.surface_distance_mm) == (None, None)


def test_an_empty_reference_gives_no_score():
    score = score_film(np.zeros((4, 4), bool), np.zeros((4, 4), bool))
    assert (score.status, score.dice) == (Status.BAD_REFERENCE, None)


def test_a_small_prediction_is_enlarged_without_a_shift():
    small, reference = np.zeros((16, 16), bool), np.zeros((128, 64), bool)
    small[3:9], reference[24:72] = True, True
    score = score_film(small, reference)
    assert (score.dice, score.hd95_px) == (1, 0)
    assert "16×16 to 128×64" in score.message


def test_masks_of_0_and_255_and_transposed_views_score_as_booleans():
    predicted, reference = blobs(3), blobs(4)
    plain = score_film(predicted, reference, (0.2, 0.5))
    turned = score_film((predicted * np.uint8(255)).T, reference.T, (0.5, 0.2))
    assert (turned.dice, turned.hd95_mm) == pytest.approx((plain.dice, plain.hd95_mm))
