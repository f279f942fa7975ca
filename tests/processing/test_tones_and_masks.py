import cv2
import numpy as np
import pytest

from lungseg_monai.inference.masks import stored_masks
from lungseg_monai.io.layout import AS_STORED
from lungseg_monai.processing.cleaning import clean, keep_largest
from lungseg_monai.processing.enlarging import shared_sides
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.intensity import normalise
from lungseg_monai.processing.measurements import Measurements, cardiothoracic_ratio, measure
from lungseg_monai.processing.runs import Runs

FILM = np.random.default_rng(0).uniform(size=(60, 60)).astype(np.float32)


def test_the_middle_of_the_film_sets_the_scale():
    labelled = FILM * 48_000 - 1000
    labelled[:5] = 1e6
    tones = normalise(labelled)
    assert np.percentile(tones[10:50, 10:50], (1, 99)) == pytest.approx([0.1, 0.9], abs=1e-5)
    assert tones[5:] == pytest.approx(normalise(FILM)[5:], abs=1e-5)
    assert (tones[:5] == 1).all()


def test_flat_films_stay_finite():
    film = np.zeros((60, 60), dtype=np.float32)
    assert normalise(film) == pytest.approx(0.1)
    film[0, 0] = 3
    assert np.unique(normalise(film)) == pytest.approx([0.1, 0.9])


def test_cleaning_drops_islands_fills_holes_and_keeps_the_rest():
    lungs = np.full((30, 30), -2, dtype=np.float32)
    lungs[:20, :10], lungs[5:25, 15:25] = 3, 1
    spoiled = lungs.copy()
    spoiled[8:10, 18:20], spoiled[27:29, 2:4] = -1, 9
    cleaned = keep_largest(spoiled, 2)
    assert np.array_equal(cleaned > 0, lungs > 0)
    assert np.array_equal(cleaned[spoiled == lungs], lungs[spoiled == lungs])
    assert not (keep_largest(-np.abs(lungs), 2) > 0).any()


@pytest.mark.parametrize("seed", range(20))
def test_the_three_masks_agree_at_any_size(seed):
    noise = np.random.default_rng(seed).standard_normal((3, 6, 6)).astype(np.float32)
    maps = [cv2.resize(part, (48, 48), interpolation=cv2.INTER_CUBIC) for part in noise]
    cleaned = clean(dict(zip(("lungs", "whole_lungs", "heart"), maps, strict=True)))
    masks = stored_masks(cleaned, shared_sides(cleaned, (1, 1), Box()), Box(), AS_STORED, (333, 517))
    lungs, whole, heart = (mask.pixels() for mask in masks.values())
    assert lungs.any()
    assert whole[lungs > 0].all()
    assert (whole == lungs)[lungs > 0].mean() > 0.99  # within half a cell of a seam, the sides may differ
    assert not heart[lungs > 0].any()


def test_measurements():
    lungs, heart = np.zeros((2, 50, 80), dtype=np.uint8)
    lungs[5:35, 10:30], lungs[10:40, 50:60], heart[25:35, 30:50] = 1, 2, 1
    chest = np.where(lungs, 1, -1).astype(np.float32)
    assert cardiothoracic_ratio(chest, heart - np.float32(0.5)) == pytest.approx(0.4, abs=1e-3)
    assert cardiothoracic_ratio(chest, heart - np.float32(2)) is None
    assert measure(Runs.of(lungs), (2.0, 0.5), 0.4) == Measurements(600, 300, 6.0, 3.0, 0.4, 5, 10, 40, 60)
    assert measure(Runs.of(lungs)).right_area_cm2 is None
    assert measure(Runs.of(lungs % 2), ratio=0.4).cardiothoracic_ratio is None
    assert measure(Runs.of(0 * lungs), (1.0, 1.0)) == Measurements(0, 0, 0, 0)
