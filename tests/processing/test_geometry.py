import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lungseg_monai.processing.enlarging import restore
from lungseg_monai.processing.geometry import Box, find_content, resize
from lungseg_monai.processing.intensity import percentiles


def textured(rows, columns):
    y, x = np.mgrid[:rows, :columns]
    return 0.5 + 0.15 * np.sin(40 * x / columns) + 0.15 * np.cos(30 * y / rows)


def centre(weights):
    return [(np.indices(weights.shape)[axis] * weights).sum() / weights.sum() + 0.5 for axis in (0, 1)]


def test_a_film_without_a_border_is_kept_whole():
    assert find_content(textured(700, 1100)) == Box()


@pytest.mark.parametrize("tone", [0, 0.5, 1, -30, 64])
@pytest.mark.parametrize("border", [((90, 90), (140, 140)), ((0, 700), (30, 0)), ((500, 400), (600, 700))])
def test_wide_borders_of_any_tone_are_found(tone, border):
    film = np.pad(textured(400, 500), border, constant_values=tone)
    rows, columns = find_content(film).slices(film.shape)
    (top, _), (left, _) = border
    edges = [rows.start, rows.stop, columns.start, columns.stop]
    assert edges == pytest.approx([top, top + 400, left, left + 500], abs=max(film.shape) / 200)


def test_nested_noisy_borders_with_a_label_are_found():
    film = np.pad(np.pad(textured(200, 200), 40), 60, constant_values=1)
    film += np.random.default_rng(0).uniform(-0.005, 0.005, film.shape)
    film[20:28, 30:38] = 0
    assert find_content(film) == Box(0.25, 0.25, 0.75, 0.75)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, bool])
@pytest.mark.parametrize("shape", [(700, 1100), (40, 1100), (40, 50)])
def test_resizing_shifts_nothing(shape, dtype):
    film = np.zeros(shape, dtype=dtype)
    film[shape[0] // 5 : shape[0] // 2, shape[1] // 2 : shape[1] * 4 // 5] = 200
    small = resize(film, 64)
    assert small.dtype == np.float32 and small.max() == pytest.approx(float(film.max()))
    assert centre(small) == pytest.approx(np.divide(centre(film), shape) * 64, abs=0.06)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.tuples(*[st.integers(65, 1500)] * 2))
def test_shrinking_by_halves_gives_the_means_of_areas(shape):
    y, x = np.mgrid[: shape[0], : shape[1]]
    film = (np.sin(9 * x / shape[1]) * np.cos(7 * y / shape[0])).astype(np.float32)
    assert resize(film, 32) == pytest.approx(
        cv2.resize(film, (32, 32), interpolation=cv2.INTER_AREA), abs=0.06
    )


@given(st.lists(st.integers(-1000, 1000), min_size=1, max_size=300), st.sampled_from([0, 0.5, 1, 30]))
@settings(derandomize=True, max_examples=40, deadline=None)
def test_percentiles_are_numpys(values, margin):
    assert percentiles(np.sort(values), margin) == pytest.approx(
        np.percentile(values, (margin, 100 - margin))
    )


def test_shrinking_averages_fine_lines():
    assert resize(np.tile(np.uint8([0, 200]), (512, 256)), 32) == pytest.approx(100)


@pytest.mark.parametrize("box", [Box(), Box(0.1, 0.25, 0.9, 0.8)])
def test_a_mask_comes_back_where_it_was(box):
    y, x = np.mgrid[:1400, :2200]
    mask = ((y - 600) / 350) ** 2 + ((x - 1300) / 260) ** 2 < 1
    back = restore(resize(mask[box.slices(mask.shape)], 128) - 0.5, mask.shape, box).pixels()
    assert centre(back) == pytest.approx(centre(mask), abs=0.3)
    assert (back != mask).sum() < 0.01 * mask.sum()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 99), st.tuples(*[st.integers(1, 24)] * 2), st.tuples(*[st.integers(1, 300)] * 2))
def test_restoring_equals_bilinear_enlargement(seed, cells, shape):
    logits = np.random.default_rng(seed).standard_normal(cells).astype(np.float32)
    plain = cv2.resize(logits, shape[::-1], interpolation=cv2.INTER_LINEAR)
    assert ((restore(logits, shape, Box()).pixels() == (plain > 0)) | (np.abs(plain) < 1e-4)).all()
